/** The user's cheap model, which has no tools. Needs the `inference` capability. */

import * as inference from "cordon:ext/inference@0.1.1";

import type { Json } from "../schema.ts";
import { callHost, type Case, optionalText, requireOptions, text } from "./host.ts";

/** Each try may read the rest of the answer. */
const MAX_STARTS = 20;

export class InferenceError extends Error {
  /** `unavailable` is no model, or no calls left today: asking again soon won't help. */
  readonly code: "denied" | "unavailable" | "failed";

  constructor(code: InferenceError["code"], message?: string) {
    // Cordon adds the cause of a refusal, and the line that mends it, to the result.
    super(code === "denied" ? "the use of a model was refused" : message);
    this.code = code;
  }
}

/** The two texts may have 512 KiB together. What looks like a secret is taken out of them. */
export function ask(prompt: string, options: { system?: string } = {}): string {
  requireOptions(options, 'ask takes a prompt and options, as in { system: "Be brief." }');
  return callHost(
    "`inference`",
    () => inference.ask(text(prompt, "a prompt"), optionalText(options.system, "`system`")),
    ({ tag, val }: Case<InferenceError["code"]>) => new InferenceError(tag, val),
  );
}

/**
 * Gives the first JSON in the answer, whatever stands around it. The prompt must ask for it. With `parse`, such as
 * a Zod schema's, it gives the result for the first JSON at which that doesn't throw.
 */
export function askJson<T = Json>(prompt: string, options: { system?: string; parse?: (value: Json) => T } = {}): T {
  const { parse = (value: Json) => value as T } = options;
  if (typeof parse !== "function") throw new TypeError("`parse` must be a function, as in { parse: schema.parse }");
  for (const candidate of candidates(ask(prompt, options))) {
    try {
      return parse(JSON.parse(candidate) as Json);
    } catch {
      // A later one may do.
    }
  }
  throw new InferenceError("failed", "the model's answer is not the JSON that was asked for");
}

function* candidates(answer: string): Generator<string> {
  if (!/^[{[]/.test(answer)) yield answer;
  const opening = /[{[]/g;
  for (let tries = 0; tries < MAX_STARTS && opening.test(answer); tries++) {
    const start = opening.lastIndex - 1;
    const end = endOf(answer, start);
    // A part of a torn value is no answer.
    if (end === undefined && /^(\{\s*"|\[\s*["{[])/.test(answer.slice(start))) return;
    yield answer.slice(start, end);
  }
}

/** Just past the bracket that closes the one at `start`. */
function endOf(answer: string, start: number): number | undefined {
  let [depth, isInString] = [0, false];
  const sign = /\\.|["{}[\]]/g;
  sign.lastIndex = start;
  for (let found; (found = sign.exec(answer)?.[0]); ) {
    if (found === '"') isInString = !isInString;
    else if (isInString) continue;
    else if (found === "{" || found === "[") depth++;
    else if (--depth === 0) return sign.lastIndex;
  }
  return undefined;
}
