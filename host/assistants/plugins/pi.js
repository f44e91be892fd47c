// Connects Pi to Cordon. `cordon init` writes this file, and replaces any changes to it.

import { judge, notify, paragraphs, server, textOnly } from "./common.js";

/** @typedef {import("@earendil-works/pi-coding-agent").ExtensionContext} Context */
/** @typedef {Awaited<ReturnType<typeof notify>>} Answered */

/**
 * @param {object} event
 * @param {Context} ctx
 */
function payload(event, { cwd, hasUI, sessionManager }) {
  const [sessionId, sessionFile] = [sessionManager.getSessionId(), sessionManager.getSessionFile()];
  return { event, ctx: { cwd, hasUI, sessionId, sessionFile } };
}

/** @type {(text: string | undefined, ctx: Context) => void} */
function show(text, ctx) {
  if (text && ctx.hasUI) ctx.ui.notify(text, "warning");
  else if (text) console.error(text);
}

/**
 * Does the part of an answer that is the same for every event.
 * @type {(answer: Answered, ctx: Context) => Answered}
 */
function heed(answer, ctx) {
  show(paragraphs(answer.notice, answer.halt), ctx);
  if (answer.halt) ctx.abort();
  return answer;
}

/** @type {(event: object, ctx: Context) => Promise<Answered>} */
async function tell(event, ctx) {
  return heed(await notify(payload(event, ctx), ctx.cwd), ctx);
}

/** @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi */
export default function cordon(pi) {
  /** @type {string | undefined} */
  let startContext;
  /** @type {string | undefined} Context that waits for its prompt's run. */
  let promptContext;
  /** @type {Map<string, string>} Context that waits for its call's result. */
  const notes = new Map();

  const [command, ...args] = server.command;
  // Pi expands variables in these values, and `$$` is a dollar sign.
  const env = Object.entries(server.env).map(([name, value]) => [name, value.replaceAll("$", () => "$$")]);
  // Before 0.99, Pi had no MCP. The guard still works there.
  pi.registerMcpServer?.("cordon", { command, args, env: Object.fromEntries(env), exposure: "direct" });

  pi.registerFlag?.("cordon-chat", { type: "boolean", description: "Lets Cordon's chat rule on each call" });

  pi.on("session_start", async (event, ctx) => {
    startContext = (await tell(event, ctx)).context;
  });

  // No later event can keep a prompt from the model, and only this one sees those that are typed during a run.
  pi.on("input", async ({ type, text, streamingBehavior: deliverAs }, ctx) => {
    const { context, deny, halt } = await tell({ type, text }, ctx);
    show(deny, ctx);
    if (deny || halt) return { action: "handled" };
    if (!deliverAs) promptContext = context;
    else if (context) pi.sendMessage({ customType: "cordon", content: context, display: false }, { deliverAs });
  });

  pi.on("before_agent_start", (event) => {
    if (startContext) event.systemPromptOptions.sections.cordon = startContext;
    const content = promptContext;
    promptContext = undefined;
    if (content) return { message: { customType: "cordon", content, display: false } };
  });

  pi.on("tool_call", async (event, ctx) => {
    const { context, ask, deny, halt } = heed(await judge(payload(event, ctx), ctx.cwd), ctx);
    if (deny || halt) return { block: true, reason: deny ?? halt };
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
    const text = paragraphs(notes.get(toolCallId), (await tell(shown, ctx)).context);
    notes.delete(toolCallId);
    if (!text) return;
    if (!parentToolCallId) return { content: [...content, { type: "text", text }], structuredContent };
    // A script made this call, and the model sees only the script's result.
    notes.set(parentToolCallId, paragraphs(notes.get(parentToolCallId), text));
  });

  pi.on("agent_before_settle", async ({ type, outcome, context, entries }, ctx) => {
    if (outcome !== "completed") return;
    const said = context.contextMessages.findLast((message) => message.role === "assistant")?.content ?? [];
    const message = paragraphs(...said.map((block) => (block.type === "text" ? block.text : undefined)));
    const { deny: content } = await tell({ type, message }, ctx);
    if (!content) return;
    return {
      entries: [...entries, { type: "custom_message", customType: "cordon", content, display: true }],
      continue: true,
    };
  });

  pi.on("agent_settled", async ({ type }, ctx) => {
    if (process.env.TMUX_PANE) await notify(payload({ type }, ctx), ctx.cwd);
  });

  pi.on("session_shutdown", async (event, ctx) => {
    await tell(event, ctx);
  });
}
