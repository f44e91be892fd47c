// The client that the suite's client scenarios run: it installs the scenario's server, logs in when asked to, and calls every tool.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";

import { Home, program } from "../support/home.js";

// A server that is never satisfied would otherwise have its user log in for ever.
const MAX_LOGINS = 3;

const url = process.argv.at(-1);
const { MCP_CONFORMANCE_SCENARIO: scenario, MCP_CONFORMANCE_PROTOCOL_VERSION: revision } = process.env;
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const home = new Home();
const options = { cwd: home.project, env: home.env };
let logins = 0;

// Stands in for the user and the browser. The suite's login page redirects at once.
async function logIn() {
  const client = context.client_id ? ["--client-id", context.client_id, "--client-secret"] : [];
  const login = spawn(program, ["ext", "login", "far", ...client], options);
  login.stdin.end(context.client_secret ?? "");
  const exited = once(login, "exit");
  for await (const line of createInterface(login.stderr)) {
    if (line.startsWith("http")) await fetch(line);
    else console.error(line);
  }
  const [code] = await exited;
  return code === 0;
}

async function withLogin(attempt) {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      console.error(error.message);
      const asksForLogin = error.message.includes("cordon ext login");
      if (!asksForLogin || logins++ === MAX_LOGINS || !(await logIn())) throw error;
    }
  }
}

async function listTools() {
  const inspect = async () => (await home.json("ext", "inspect", "far")).tools;
  if ((await inspect()).length === 0) await home.cordon("ext", "tools", "far");
  return inspect();
}

function call(name, args) {
  const called = promisify(execFile)(program, ["tool", name], options);
  called.child.stdin.end(JSON.stringify(args));
  return called;
}

function callsOf(tool) {
  const given = context.toolCalls?.filter(({ name }) => tool.name === `far_${name}`);
  const examples = { number: 2, integer: 2, string: "text", boolean: true };
  const properties = Object.entries(tool.inputSchema.properties ?? {});
  const made = Object.fromEntries(properties.map(([name, { type }]) => [name, examples[type]]));
  return given?.map((call) => call.arguments) ?? [made];
}

// Cordon tries `initialize` first, and the servers of the stateless scenarios accept it. This front refuses it for them.
async function withoutInitialize() {
  const front = createServer(async (incoming, outgoing) => {
    const body = await text(incoming);
    if (body.includes('"method":"initialize"')) return outgoing.writeHead(400).end('{"error":{"code":-32022}}');
    const headers = { ...incoming.headers, host: new URL(url).host };
    request(url, { method: incoming.method, headers }, (reply) => {
      reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers));
    }).end(body);
  });
  await once(front.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${front.address().port}/mcp`;
}

try {
  const isStateless = revision >= "2026-07-28" && !scenario.startsWith("auth/");
  await home.install(`mcp:${isStateless ? await withoutInitialize() : url}`, "--name", "far");
  for (const tool of await withLogin(listTools)) {
    for (const args of callsOf(tool)) {
      await withLogin(() => call(tool.name, args));
    }
  }
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  await home.remove();
}
