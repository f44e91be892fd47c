// Connects opencode to Cordon. `cordon init` writes this file, and replaces any changes to it.

import { randomUUID } from "node:crypto";
import { StringDecoder } from "node:string_decoder";

import { judge, notify, paragraphs, server, textOnly } from "./common.js";

// opencode has no event for the end of a session, and may stay open for days.
const IDLE_MS = 10 * 60_000;

const ASKING = ["permission.asked", "permission.replied", "question.asked"];

/**
 * @typedef {object} Session
 * @property {Promise<{ context?: string } | undefined>} started Gives nothing for a subagent's.
 * @property {NodeJS.Timeout} [idle]
 */

// Cordon keeps less than this of one text, and of a conversation's start and end.
const MAX_TEXT = 10_000;
const MAX_START = 500_000;
const MAX_END = 2_000_000;

/** @typedef {import("@opencode-ai/sdk").Part} Part */

/**
 * Keeps text, and calls with their output only if a command failed.
 * @param {Part} part
 * @returns {object[]}
 */
function essence(part) {
  if (part.type === "text") return [{ type: part.type, text: part.text, synthetic: part.synthetic }];
  if (part.type !== "tool") return [];
  const { type, tool, state } = part;
  const { input } = state;
  if (state.status === "completed" && state.metadata?.exit) {
    return [{ type, tool, state: { input, output: state.output, metadata: { exit: state.metadata.exit } } }];
  }
  return [{ type, tool, state: { input, error: state.status === "error" ? state.error : undefined } }];
}

/**
 * A conversation without its middle, if it is long.
 * @param {{ info: { role: string }, parts: Part[] }[]} messages
 */
function abridged(messages) {
  /** @type {(key: string, value: unknown) => unknown} */
  const short = (key, value) => {
    if (typeof value !== "string") return value;
    return (key === "patchText" ? value.replace(/^[-+ ].*\n/gm, "") : value).slice(0, MAX_TEXT);
  };
  const texts = messages.map(({ info: { role }, parts }) =>
    JSON.stringify({ info: { role }, parts: parts.flatMap(essence) }, short),
  );
  let [before, after] = [0, texts.reduce((size, text) => size + text.length, 0)];
  const kept = texts.filter(({ length }) => {
    [before, after] = [before + length, after - length];
    return before <= MAX_START || after + length <= MAX_END;
  });
  return kept.map((text) => JSON.parse(text));
}

// An opencode that the chat's own starts inherits the variable.
const IN_CHAT = Boolean(process.env.CORDON_CHAT) && process.argv[2] === "acp";

/** @typedef {{ answers: string[][] | null, refusal: string | null }} Ruling */

/** @type {Map<string, (ruling: Ruling) => void> | undefined} */
let awaited;

/** @type {(method: string, params: object, id?: string) => void} */
function tellChat(method, params, id) {
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, method: `_cordon/${method}`, params })}\n`);
}

/** Not before the first question: until opencode reads its input, a listener would take its messages away. */
function listenToChat() {
  /** @type {NonNullable<typeof awaited>} */
  const waiting = new Map();
  const decoder = new StringDecoder();
  let partial = "";
  process.stdin.on("data", (chunk) => {
    const lines = (partial + decoder.write(chunk)).split("\n");
    partial = lines.pop() ?? "";
    for (const line of lines) {
      const { id, result } = JSON.parse(line);
      waiting.get(id)?.(result ?? { answers: null, refusal: "The chat gave no answer." });
      waiting.delete(id);
    }
  });
  return waiting;
}

/** @type {(id: string, question: object) => Promise<Ruling>} */
function askChat(id, question) {
  return new Promise((resolve) => {
    (awaited ??= listenToChat()).set(id, resolve);
    tellChat("ask", question, id);
  });
}

/**
 * Puts to the chat what `opencode acp` would leave unanswered. The client has neither these events' types nor a
 * method for questions.
 * @param {any} client
 * @param {{ type: string, properties: any }} event
 */
async function relay(client, { type, properties }) {
  const { id, requestID, sessionID, tool } = properties;
  if (type === "question.asked") {
    const { answers } = await askChat(id, { about: "questions", input: properties.questions });
    await client._client.post({ url: `/question/${id}/${answers ? "reply" : "reject"}`, body: { answers } });
  } else if (type === "permission.asked") {
    if (!(await client.session.get({ path: { id: sessionID } })).data?.parentID) return;
    const { permission, patterns, metadata } = properties;
    const question = { about: "permission", call: tool?.callID, tool: permission, input: { patterns, ...metadata } };
    const { answers } = await askChat(id, question);
    await client._client.post({ url: `/permission/${id}/reply`, body: { reply: answers ? "once" : "reject" } });
  } else if (awaited?.delete(requestID)) {
    tellChat("withdraw", { id: requestID });
  }
}

/** @type {import("@opencode-ai/plugin").Plugin} */
export const Cordon = async ({ client, directory }) => {
  /** @type {Map<string, Session>} */
  const sessions = new Map();
  /** @type {Set<string>} Sessions that are new, and not resumed. */
  const created = new Set();
  /** @type {Set<Promise<unknown>>} */
  const ending = new Set();
  /** @type {Map<string, string>} Context that waits for its call's result. */
  const notes = new Map();

  /** @type {(hook: string, ...args: unknown[]) => Promise<string | undefined>} */
  const tell = (hook, ...args) => notify({ hook, args, directory }, directory);

  /** @param {string} sessionID */
  async function start(sessionID) {
    const found = await client.session.get({ path: { id: sessionID } }).catch(() => undefined);
    const reason = created.delete(sessionID) ? "startup" : "resume";
    return found?.data?.parentID ? undefined : { context: await tell("session.start", { sessionID, reason }) };
  }

  /** @param {string} sessionID */
  function started(sessionID) {
    const session = sessions.get(sessionID) ?? { started: start(sessionID) };
    sessions.set(sessionID, session);
    return session.started;
  }

  /** @type {(sessionID: string, reason: string) => Promise<unknown>} */
  async function report(sessionID, reason) {
    const found = await client.session.messages({ path: { id: sessionID } }).catch(() => undefined);
    return tell("session.end", { sessionID, reason }, { messages: abridged(found?.data ?? []) });
  }

  /** @type {(sessionID: string, reason: string) => void} */
  function end(sessionID, reason) {
    const session = sessions.get(sessionID);
    if (!session) return;
    sessions.delete(sessionID);
    clearTimeout(session.idle);
    const told = session.started.then((topLevel) => topLevel && report(sessionID, reason));
    ending.add(told);
    told.then(() => ending.delete(told));
  }

  /** @type {Promise<unknown>} */
  let published = Promise.resolve();

  /**
   * Says what opencode is doing, in order, for whoever waits on its tmux pane.
   * @type {(hook: string, counts: Promise<unknown>) => void}
   */
  function publish(hook, counts) {
    if (process.env.TMUX_PANE) published = published.then(async () => (await counts) && tell(hook));
  }

  if (IN_CHAT) tellChat("ready", {});

  return {
    async config(config) {
      config.mcp ??= {};
      config.mcp.cordon ??= { type: "local", command: server.command, environment: server.env };
    },

    async event({ event }) {
      if (event.type === "session.created") created.add(event.properties.info.id);
      if (event.type === "session.deleted") end(event.properties.info.id, "deleted");
      if (event.type === "session.status") {
        const { sessionID, status } = event.properties;
        const session = sessions.get(sessionID);
        clearTimeout(session?.idle);
        if (session && status.type === "idle") session.idle = setTimeout(end, IDLE_MS, sessionID, "idle").unref();
        // A subagent's end is not the end of the turn.
        if (session && status.type === "idle") publish("session.idle", session.started);
      }
      if (ASKING.includes(event.type)) publish(event.type, Promise.resolve(true));
      if (IN_CHAT && /^(permission|question)\./.test(event.type)) await relay(client, event);
    },

    async dispose() {
      for (const sessionID of sessions.keys()) end(sessionID, "exit");
      await Promise.all([...ending, published]);
    },

    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      const context = sessionID && (await started(sessionID))?.context;
      if (context) system.push(context);
    },

    async "chat.message"(input, { message, parts }) {
      const { sessionID } = input;
      if (!(await started(sessionID))) return;
      const text = await tell("chat.message", input, { message, parts: textOnly(parts) });
      // Parts are ordered by id, and this one goes last.
      const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}cordon`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },

    async "tool.execute.before"(input, output) {
      const payload = { hook: "tool.execute.before", args: [input, output], directory, inChat: IN_CHAT };
      const answer = await judge(payload, directory);
      if (answer.deny) throw new Error(answer.deny);
      const { callID: call, sessionID: session, tool } = input;
      const question = { about: "call", call, session, tool, input: output.args, held: answer.ask };
      const refusal = IN_CHAT ? (await askChat(randomUUID(), question)).refusal : answer.ask;
      if (refusal) throw new Error(refusal);
      if (answer.context) notes.set(input.sessionID + input.callID, answer.context);
    },

    /** @param {{ output?: string, content?: { type: string, text?: string }[] } | undefined} result */
    async "tool.execute.after"(input, result) {
      const note = notes.get(input.sessionID + input.callID);
      notes.delete(input.sessionID + input.callID);
      // An MCP tool gives `content`, the others give `output`, and a subtask that failed gives nothing.
      const content = Array.isArray(result?.content) ? result.content : undefined;
      const shown = { ...result, attachments: undefined, content: content && textOnly(content) };
      const text = paragraphs(note, await tell("tool.execute.after", input, shown));
      if (text && content) content.push({ type: "text", text });
      else if (text && result) result.output = paragraphs(result.output, text);
    },
  };
};
