/** `console`. */

import { formatWithOptions, inspect } from "../../src/node/util.ts";
import { lackingFunction } from "../lacking.ts";
import { native } from "../native.ts";

type Output = NodeJS.WritableStream;

/** Its methods are its own properties, since programs pass them around unbound. */
export class Console {
  constructor(first: Output | { stdout: Output; stderr?: Output }, second?: Output) {
    const { stdout, stderr = stdout } = "write" in first ? { stdout: first, stderr: second } : first;
    const counts = new Map<string, number>();
    const starts = new Map<string, number>();
    let indent = "";
    const printer =
      (stream: Output) =>
      (...values: unknown[]): void => {
        const text = formatWithOptions({}, ...values);
        stream.write(`${indent ? text.replace(/^/gm, indent) : text}\n`);
      };
    const log = printer(stdout);
    const error = printer(stderr);
    const group = (...labels: unknown[]) => {
      if (labels.length > 0) log(...labels);
      indent += "  ";
    };
    const timeLog = (label = "default", ...values: unknown[]) =>
      log("%s: %sms", label, (native.monotonicMs() - (starts.get(label) ?? NaN)).toFixed(3), ...values);
    Object.assign(this, {
      log,
      info: log,
      debug: log,
      dirxml: log,
      error,
      warn: error,
      dir: (value: unknown, options?: object) => log("%s", inspect(value, options)),
      trace: (...values: unknown[]) =>
        error(new Error(formatWithOptions({}, ...values)).stack?.replace("Error", "Trace")),
      assert: (holds: unknown, ...values: unknown[]) =>
        void (
          holds || error(["Assertion failed", formatWithOptions({}, ...values)].filter(Boolean).join(": "))
        ),
      group,
      groupCollapsed: group,
      groupEnd: () => void (indent = indent.slice(2)),
      count: (label = "default") =>
        log("%s: %d", label, counts.set(label, (counts.get(label) ?? 0) + 1).get(label)),
      countReset: (label = "default") => void counts.delete(label),
      time: (label = "default") => void starts.set(label, native.monotonicMs()),
      timeLog,
      timeEnd: (label = "default") => timeLog(label),
      table: lackingFunction("console.table"),
      clear() {},
    });
  }
}
