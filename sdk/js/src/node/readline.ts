/** `node:readline`, for input that is no terminal. */

import { EventEmitter, on } from "./events.ts";
import { StringDecoder } from "./string-decoder.ts";

type Input = NodeJS.ReadableStream;
type Output = NodeJS.WritableStream;

export class Interface extends EventEmitter {
  readonly input: Input;
  readonly output: Output | undefined;
  readonly terminal = false;
  closed = false;
  readonly #decoder = new StringDecoder();
  #unfinished = "";
  #hasSeenReturn = false;
  #answer: ((line: string) => void) | undefined;

  constructor(options: Input | { input: Input; output?: Output; signal?: AbortSignal }, output?: Output) {
    super();
    const given = "input" in options ? options : { input: options, output, signal: undefined };
    this.input = given.input;
    this.output = given.output;
    this.input.on("data", this.#take).on("end", this.#end).on("error", this.#fail).resume();
    given.signal?.addEventListener("abort", () => this.close(), { once: true });
  }

  question(query: string, answer: (line: string) => void): void {
    this.output?.write(query);
    this.#answer = answer;
  }

  pause(): this {
    this.input.pause();
    return this;
  }

  resume(): this {
    this.input.resume();
    return this;
  }

  close(): void {
    if (this.closed) return;
    this.closed = true;
    this.input.off("data", this.#take).off("end", this.#end).off("error", this.#fail).pause();
    this.emit("close");
  }

  [Symbol.asyncIterator](): AsyncGenerator<unknown> {
    const lines = on(this, "line", { close: ["close"] });
    return (async function* () {
      for await (const [line] of lines) yield line;
    })();
  }

  readonly #take = (chunk: string | Buffer): void => {
    let text = this.#decoder.write(chunk);
    // A line's end may be split between two chunks.
    if (this.#hasSeenReturn && text.startsWith("\n")) text = text.slice(1);
    this.#hasSeenReturn = text.endsWith("\r");
    const lines = text.split(/\r\n|[\n\r\u2028\u2029]/);
    lines[0] = this.#unfinished + lines[0];
    this.#unfinished = lines.pop() ?? "";
    for (const line of lines) this.#give(line);
  };

  readonly #end = (): void => {
    if (this.#unfinished) this.emit("line", this.#unfinished);
    this.close();
  };

  readonly #fail = (error: Error): void => void this.emit("error", error);

  #give(line: string): void {
    const answer = this.#answer;
    this.#answer = undefined;
    if (answer) answer(line);
    else this.emit("line", line);
  }
}

export function createInterface(...args: ConstructorParameters<typeof Interface>): Interface {
  return new Interface(...args);
}

export default { Interface, createInterface };
