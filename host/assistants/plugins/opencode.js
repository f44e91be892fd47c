// Connects opencode to Cordon. `cordon init` writes this file, and replaces any changes to it.

import { randomUUID } from "node:crypto";
import { StringDecoder } from "node:string_decoder";

import { judge, notify, paragraphs, server, textOnly } from "./common.js";

// opencode has no event for the end of a session, and may stay open for days.
const IDLE_MS = 10 * 60_000;

// Marks the text with which a hook has opencode go on, which is no prompt of the user's.
const GOES_ON = "cordonGoesOn";

const ASKING = ["permission.asked", "permission.replied", "question.asked"];

/**
 * @typedef {object} Session
 * @property {Promise<{ context?: string } | undefined>} started Gives nothing for a subagent's.
 * @property {NodeJS.Timeout} [idle]
 * @property {boolean} [isInTurn]
 * @property {Promise<unknown>} [stopping] The hooks that decide whether its turn ends.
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
  const { type, tool, callID, state } = part;
  const { input } = state;
  if (state.status === "completed" && state.metadata?.exit) {
    return [{ type, tool, callID, state: { input, output: state.output, metadata: { exit: state.metadata.exit } } }];
  }
  return [{ type, tool, callID, state: { input, error: state.status === "error" ? state.error : undefined } }];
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

const IS_HEADLESS = process.argv.slice(2).includes("run");

/** @typedef {Awaited<ReturnType<typeof notify>>} Answered */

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

  /** @param {string | undefined} message */
  function show(message) {
    if (!message) return;
    if (IS_HEADLESS) console.error(message);
    else client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {});
  }

  /**
   * Does the part of an answer that is the same for every event.
   * @type {(answer: Answered, id: string | undefined) => Answered}
   */
  function heed(answer, id) {
    show(paragraphs(answer.notice, answer.halt));
    // This would wait for the very hook that calls it.
    if (answer.halt && id) client.session.abort({ path: { id } }).catch(() => {});
    return answer;
  }

  /** @type {(hook: string, ...args: [{ sessionID?: string, [field: string]: unknown }?, unknown?]) => Promise<Answered>} */
  const tell = async (hook, ...args) => heed(await notify({ hook, args, directory }, directory), args[0]?.sessionID);

  /** @param {string} sessionID */
  async function start(sessionID) {
    const found = await client.session.get({ path: { id: sessionID } }).catch(() => undefined);
    const reason = created.delete(sessionID) ? "startup" : "resume";
    return found?.data?.parentID ? undefined : tell("session.start", { sessionID, reason });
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

  /**
   * Shows hooks the end of a turn, and starts another if one objects. Gives whether the turn has ended.
   * @param {string} sessionID
   */
  async function endTurn(sessionID) {
    const path = { id: sessionID };
    const messages = (await client.session.messages({ path }).catch(() => undefined))?.data ?? [];
    const [last, prompt] = [messages.at(-1), messages.findLast(({ info }) => info.role === "user")?.info];
    // The user has interrupted it, or it has failed.
    if (last?.info.role !== "assistant" || last.info.error || prompt?.role !== "user") return true;
    const message = paragraphs(...last.parts.map((part) => (part.type === "text" ? part.text : undefined)));
    const { deny } = await tell("turn.end", { sessionID, message }, { messages: abridged(messages) });
    if (!deny) return true;
    if (IS_HEADLESS || IN_CHAT) {
      show(paragraphs("A hook asked opencode to go on, which it can do only in a session that stays open.", deny));
      return true;
    }
    const parts = [{ type: /** @type {const} */ ("text"), text: deny, metadata: { [GOES_ON]: true } }];
    const body = { agent: prompt.agent, model: prompt.model, parts };
    return client.session.promptAsync({ path, body }).then(({ error }) => Boolean(error), () => true);
  }

  /** @type {(sessionID: string, reason: string) => void} */
  function end(sessionID, reason) {
    const session = sessions.get(sessionID);
    if (!session) return;
    sessions.delete(sessionID);
    clearTimeout(session.idle);
    const ready = Promise.all([session.started, session.stopping]);
    const told = ready.then(([topLevel]) => topLevel && report(sessionID, reason));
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
        if (session?.isInTurn && status.type === "idle") {
          session.isInTurn = false;
          session.stopping = endTurn(sessionID);
          publish("session.idle", session.stopping);
        }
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
      // A subagent's task is no prompt, and its end is not the end of the turn.
      if (!(await started(sessionID))) return;
      const goesOn = parts.some((part) => part.type === "text" && part.metadata?.[GOES_ON]);
      const answer = goesOn ? {} : await tell("chat.message", input, { message, parts: textOnly(parts) });
      const { context: text, deny, halt } = answer;
      // opencode doesn't show why a plugin has thrown.
      show(deny);
      if (deny || halt) throw new Error(deny ?? halt);
      const session = sessions.get(sessionID);
      if (session) session.isInTurn = true;
      // Parts are ordered by id, and this one goes last.
      const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}cordon`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },

    async "tool.execute.before"(input, output) {
      const payload = { hook: "tool.execute.before", args: [input, output], directory, inChat: IN_CHAT };
      const answer = heed(await judge(payload, directory), input.sessionID);
      if (answer.deny || answer.halt) throw new Error(answer.deny ?? answer.halt);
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
      const text = paragraphs(note, (await tell("tool.execute.after", input, shown)).context);
      if (text && content) content.push({ type: "text", text });
      else if (text && result) result.output = paragraphs(result.output, text);
    },
  };
};
