// Connects Pi to Cordon. `cordon init` writes this file, and replaces any changes to it.

import { judge, notify, paragraphs, server, textOnly } from "./common.js";

/**
 * @param {object} event
 * @param {import("@earendil-works/pi-coding-agent").ExtensionContext} ctx
 */
function payload(event, { cwd, hasUI, sessionManager }) {
  const [sessionId, sessionFile] = [sessionManager.getSessionId(), sessionManager.getSessionFile()];
  return { event, ctx: { cwd, hasUI, sessionId, sessionFile } };
}

/** @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi */
export default function cordon(pi) {
  /** @type {string | undefined} */
  let startContext;
  /** @type {Map<string, string>} Context that waits for its call's result. */
  const notes = new Map();

  const [command, ...args] = server.command;
  // Pi expands variables in these values, and `$$` is a dollar sign.
  const env = Object.entries(server.env).map(([name, value]) => [name, value.replaceAll("$", () => "$$")]);
  // Before 0.99, Pi had no MCP. The guard still works there.
  pi.registerMcpServer?.("cordon", { command, args, env: Object.fromEntries(env), exposure: "direct" });

  pi.registerFlag?.("cordon-chat", { type: "boolean", description: "Lets Cordon's chat rule on each call" });

  pi.on("session_start", async (event, ctx) => {
    startContext = await notify(payload(event, ctx), ctx.cwd);
  });

  pi.on("before_agent_start", async (event, ctx) => {
    if (startContext) event.systemPromptOptions.sections.cordon = startContext;
    // Another extension may start a run without a prompt.
    if (!("prompt" in event)) return;
    const content = await notify(payload({ type: event.type, prompt: event.prompt }, ctx), ctx.cwd);
    if (content) return { message: { customType: "cordon", content, display: false } };
  });

  pi.on("tool_call", async (event, ctx) => {
    const { context, ask, deny } = await judge(payload(event, ctx), ctx.cwd);
    if (deny) return { block: true, reason: deny };
    if (pi.getFlag?.("cordon-chat")) {
      const call = JSON.stringify({ tool: event.toolName, input: event.input, held: ask });
      const ruling = await ctx.ui.input("cordon:call", call);
      if (ruling !== "allow") return { block: true, reason: ruling ?? "The user did not allow this call." };
    } else if (ask && !(await ctx.ui.confirm("Allow this call?", ask))) {
      return { block: true, reason: paragraphs("The user did not allow this call.", ask) };
    }
    if (context) notes.set(event.toolCallId, context);
  });

  pi.on("tool_result", async (event, ctx) => {
    const { type, toolName, toolCallId, parentToolCallId, input, content, isError, structuredContent } = event;
    const shown = { type, toolName, toolCallId, parentToolCallId, input, content: textOnly(content), isError };
    const text = paragraphs(notes.get(toolCallId), await notify(payload(shown, ctx), ctx.cwd));
    notes.delete(toolCallId);
    if (!text) return;
    if (!parentToolCallId) return { content: [...content, { type: "text", text }], structuredContent };
    // A script made this call, and the model sees only the script's result.
    notes.set(parentToolCallId, paragraphs(notes.get(parentToolCallId), text));
  });

  pi.on("agent_settled", async ({ type }, ctx) => {
    if (process.env.TMUX_PANE) await notify(payload({ type }, ctx), ctx.cwd);
  });

  pi.on("session_shutdown", async (event, ctx) => {
    await notify(payload(event, ctx), ctx.cwd);
  });
}
