/** The `hooks` interface. */

import type * as wit from "cordon:ext/hooks@0.1.1";

import * as log from "../capabilities/log.ts";
import type { Action, Answer, Events, Hook, Session, ToolCall } from "../hook.ts";
import type { Json } from "../schema.ts";
import { runCall } from "./calls.ts";
import { messageOf, trace } from "./stack.ts";

export function serveHooks(hooks: Hook[]) {
  const subscriptions = hooks.map(({ event, matcher }) => ({ event, matcher }));
  const routes = hooks.map((hook) => {
    // Cordon has matched the event already, so this only tells apart the hooks that share one.
    const isShared = hooks.some((other) => other !== hook && other.event === hook.event);
    const pattern = isShared && hook.matcher !== undefined ? new RegExp(`^(?:${hook.matcher})$`) : undefined;
    return { hook, pattern };
  });

  async function handle(session: Session, event: wit.Event): Promise<wit.Answer> {
    const answers: Answer[] = [];
    const name = event.tag === "other" ? event.val.kind : event.tag.replace("-", ".");
    for (const { hook, pattern } of routes) {
      if (hook.event !== name) continue;
      const fields = toFields(event);
      const isOthers = pattern && "action" in fields && !matches(pattern, fields);
      if (!isOthers) answers.push(checkAnswer(await hook.handle(fields, session)));
    }
    return strictest(answers);
  }

  return {
    subscriptions: () => subscriptions,
    handle: (session: Session, event: wit.Event) => runCall(() => handle(session, event)).catch(crash),
  };
}

function matches(pattern: RegExp, { name, action }: ToolCall): boolean {
  return pattern.test(action.kind) || pattern.test(name);
}

function toFields(event: wit.Event): Events[keyof Events] {
  switch (event.tag) {
    case "tool-before":
      return toCall(event.val);
    case "tool-after":
      return { ...toCall(event.val.call), output: event.val.output, failed: event.val.failed };
    case "prompt-submit":
      return { prompt: event.val };
    case "other":
      return JSON.parse(event.val.fields) as Events["turn.end"];
    default:
      return { reason: event.val };
  }
}

function toCall({ name, action }: wit.ToolCall): ToolCall {
  return { name, action: toAction(action) };
}

function toAction({ tag, val }: wit.Action): Action {
  if (tag === "shell") return { kind: tag, ...val };
  return tag === "other" ? { kind: tag, fields: JSON.parse(val.fields) as Json } : { kind: tag, path: val };
}

/** A `false` or a `"deny"` must not pass for having no opinion. */
function checkAnswer(answer: Answer | void): Answer {
  if (answer === undefined || answer?.kind === "pass") return { kind: "pass" };
  if (["context", "ask", "deny"].includes(answer?.kind) && typeof answer.text === "string") return answer;
  throw new TypeError("a hook must return pass(), context(text), ask(reason), deny(reason) or nothing");
}

function strictest(answers: Answer[]): wit.Answer {
  for (const tag of ["deny", "ask", "context"] as const) {
    const texts = answers.flatMap((answer) => (answer.kind === tag ? [answer.text] : []));
    const [first] = texts;
    if (first !== undefined) return { tag, val: tag === "context" ? texts.join("\n\n") : first };
  }
  return { tag: "pass" };
}

/** A rejection traps, and Cordon then fails closed. The engine prints no stack of its own for a string. */
function crash(thrown: unknown): never {
  log.error(trace(thrown));
  throw messageOf(thrown);
}
