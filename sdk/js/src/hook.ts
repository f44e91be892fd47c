import type { Json } from "./schema.ts";

/** The conversation in which an event happened. */
export interface Session {
  assistant: string;
  id: string;
  /** The assistant's working folder. */
  directory: string;
  /** The checkout that holds it, if it is in a project. */
  project?: string;
  /** The user's home folder, for reading `~` in a command. */
  home: string;
  /** How much context the assistant takes for one event, from all hooks together, as a string's length. */
  contextLimit: number;
}

/** What a tool call does. Paths are absolute. */
export type Action =
  | { kind: "shell"; command: string; directory: string }
  | { kind: "read" | "write" | "delete"; path: string }
  | { kind: "other"; fields: Json };

export interface ToolCall {
  /** The assistant's name for the tool. */
  name: string;
  action: Action;
}

/** What `handle` gets for each event. */
export interface Events {
  "session.start": { reason: string };
  "session.end": { reason: string };
  "prompt.submit": { prompt: string };
  "tool.before": ToolCall;
  "tool.after": ToolCall & { output: string; failed: boolean };
  /** The assistant is about to stop. `continued` is how many times hooks have had it go on since the prompt. */
  "turn.end": { message: string; continued: number };
}

export type Answer = { kind: "pass" } | { kind: "context" | "ask" | "deny"; text: string };

export interface Hook<E extends keyof Events = keyof Events> {
  event: E;
  /** For the tool events: a regular expression for the whole of the action's kind or the tool's name. */
  matcher?: string;
  /** Returning nothing is `pass()`. */
  handle(event: Events[E], session: Session): Answer | void | Promise<Answer | void>;
}

const EVENTS = ["session.start", "session.end", "prompt.submit", "tool.before", "tool.after", "turn.end"];

/** Gives `handle` the type of its event, and reports a mistake at this line when you build. */
export function defineHook<E extends keyof Events>(hook: Hook<E>): Hook<E> {
  checkHook(hook);
  return hook;
}

/** Checks what the types promise, since plain JavaScript can break it. */
export function checkHook(hook: Partial<Hook> | undefined): void {
  const { event, matcher, handle } = hook ?? {};
  if (!event || !EVENTS.includes(event)) throw new Error(`a hook needs an \`event\`: ${EVENTS.join(", ")}`);
  const fault = (what: string) => new Error(`the hook for \`${event}\` ${what}`);
  if (typeof handle !== "function") throw fault("needs a `handle` function");
  if (matcher === undefined) return;
  if (typeof matcher !== "string") throw fault('needs a string for `matcher`, such as "shell|write"');
  if (!event.startsWith("tool.")) throw fault("can't have a `matcher`, which is for the tool events");
}

/** Has no opinion. */
export function pass(): Answer {
  return { kind: "pass" };
}

/** Gives text to the model. */
export function context(text: string): Answer {
  return { kind: "context", text };
}

/** Holds the call for the user. A reason may start with `[rule-name] `, which Cordon shows as the rule. */
export function ask(reason: string): Answer {
  return { kind: "ask", text: reason };
}

/** Stops the call, or keeps the prompt from the model. At `turn.end` it has the assistant go on. */
export function deny(reason: string): Answer {
  return { kind: "deny", text: reason };
}
