/** The `tools` interface. */

import type { Content } from "cordon:ext/tools@0.1.1";

import * as log from "../capabilities/log.ts";
import { toContent } from "../output.ts";
import { isStandard, parse } from "../schema.ts";
import { runCall } from "./calls.ts";
import type { Definitions } from "./definitions.ts";
import { messageOf, trace } from "./stack.ts";

export function serveTools(tools: Definitions["tools"]) {
  const listings = [...tools.values()].map(({ listing }) => listing);

  async function call(name: string, json: string): Promise<Content[]> {
    const tool = tools.get(name)?.tool;
    if (!tool) throw new Error("there is no such tool");
    const given: unknown = JSON.parse(json);
    const args = isStandard(tool.inputSchema) ? await parse(tool.inputSchema, given) : given;
    return toContent(await tool.execute(args));
  }

  return {
    listTools: () => listings,
    callTool: (name: string, json: string) => runCall(() => call(name, json)).catch(fail),
  };
}

/** The bindings make a thrown string the `result`'s error. */
function fail(thrown: unknown): never {
  log.error(trace(thrown));
  throw messageOf(thrown);
}
