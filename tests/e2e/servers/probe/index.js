// An MCP server whose tools are the modules in cases/. Each gives a line for every case that it exports, which a test
// compares between Node and WASM. With arguments, it prints one module's lines: node index.js NAME [URL]

import { readdirSync } from "node:fs";
import { createInterface } from "node:readline";
import { inspect } from "node:util";

import "./fixtures/cycle-a.js";
import "./early.js";

async function linesOf(name, input) {
  const lines = [];
  for (const [title, run] of Object.entries(await import(`./cases/${name}.js`))) {
    const outcome = await (async () => run(input))().catch(({ name, code, message }) => ({
      name,
      code,
      message,
    }));
    lines.push(`${title}: ${inspect(outcome, { depth: 6, breakLength: Infinity, compact: true })}`);
  }
  return lines.join("\n");
}

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "probe", version: "1" },
  }),
  "tools/list": () => ({
    tools: readdirSync(new URL("cases", import.meta.url)).map((file) => ({
      name: file.replace(".js", ""),
      description: "Runs these cases.",
      inputSchema: { type: "object", properties: { input: { type: "string" } } },
    })),
  }),
  "tools/call": async ({ name, arguments: args }) => ({
    content: [{ type: "text", text: await linesOf(name, args?.input) }],
  }),
};

if (process.argv[2]) {
  console.log(await linesOf(process.argv[2], process.argv[3]));
} else {
  createInterface({ input: process.stdin }).on("line", async (line) => {
    const { id, method, params } = JSON.parse(line);
    if (id !== undefined)
      console.log(JSON.stringify({ jsonrpc: "2.0", id, result: (await methods[method]?.(params)) ?? {} }));
  });
}
