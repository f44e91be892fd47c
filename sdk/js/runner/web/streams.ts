/** Web streams, from the reference implementation's polyfill. */

import * as polyfill from "web-streams-polyfill";

import { defineHidden } from "../native.ts";

/** The polyfill's own fields. */
interface Internals {
  _disturbed: boolean;
  _state: string;
  _storedError: unknown;
}

const endings = new WeakMap<Internals, { promise: Promise<void> }>();

/** The polyfill tells only a stream's reader that it has ended, so this watches its state. */
function watchForEnd(stream: Internals): Promise<void> {
  return new Promise((resolve, reject) => {
    let state = stream._state;
    const check = () => {
      if (state === "closed") resolve();
      // The error is stored after the state.
      else if (state === "errored") queueMicrotask(() => reject(stream._storedError));
    };
    Object.defineProperty(stream, "_state", { get: () => state, set: (next) => ((state = next), check()) });
    check();
  });
}

// Node's `finished` waits for this.
for (const { prototype } of [polyfill.ReadableStream, polyfill.WritableStream]) {
  Object.defineProperty(prototype, Symbol.for("nodejs.webstream.isClosedPromise"), {
    get(this: Internals) {
      if (!endings.has(this)) endings.set(this, { promise: watchForEnd(this) });
      return endings.get(this);
    },
  });
}

// Node's `isDisturbed` and its like ask a web stream through these, and `fetch` relies on them.
const QUESTIONS: Record<string, (stream: Internals) => boolean> = {
  disturbed: (stream) => stream._disturbed,
  errored: (stream) => stream._state === "errored",
  readable: (stream) => stream._state === "readable",
};
for (const [name, answer] of Object.entries(QUESTIONS)) {
  Object.defineProperty(polyfill.ReadableStream.prototype, Symbol.for(`nodejs.stream.${name}`), {
    get(this: Internals) {
      return answer(this);
    },
  });
}

class TextDecoderStream extends polyfill.TransformStream<Uint8Array, string> {
  constructor(...args: ConstructorParameters<typeof TextDecoder>) {
    const decoder = new TextDecoder(...args);
    const give = (text: string, to: polyfill.TransformStreamDefaultController<string>) =>
      void (text && to.enqueue(text));
    super({
      transform: (chunk, controller) => give(decoder.decode(chunk, { stream: true }), controller),
      flush: (controller) => give(decoder.decode(), controller),
    });
  }
}

class TextEncoderStream extends polyfill.TransformStream<string, Uint8Array> {
  constructor() {
    const encoder = new TextEncoder();
    // A chunk may end in the first half of a character.
    let half = "";
    super({
      transform(chunk, controller) {
        const text = half + chunk;
        half = /[\ud800-\udbff]$/.exec(text)?.[0] ?? "";
        if (text.length > half.length)
          controller.enqueue(encoder.encode(text.slice(0, text.length - half.length)));
      },
      flush: (controller) => void (half && controller.enqueue(encoder.encode(half))),
    });
  }
}

export const webStreams = { ...polyfill, TextDecoderStream, TextEncoderStream };

defineHidden(globalThis, webStreams);
