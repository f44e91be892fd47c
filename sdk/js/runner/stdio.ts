/** The standard streams, which are always pipes, and the console. */

import { view } from "../src/node/buffer.ts";
import { attempt } from "../src/node/errors.ts";
import { Readable, Writable } from "../src/node/stream.ts";
import { Console } from "./builtins/console.ts";
import { phases, runTask } from "./loop.ts";
import { defineHidden, native } from "./native.ts";
import { print } from "./output.ts";
import { process } from "./process.ts";

let isReading = false;
let isReferenced = true;

const stdin = Object.assign(new Readable({ highWaterMark: 64 << 10, read: () => void (isReading = true) }), {
  fd: 0,
  ref: () => ((isReferenced = true), stdin),
  unref: () => ((isReferenced = false), stdin),
});

/** As in Node, a server that has paused its input may end. */
const wantsInput = () =>
  isReading && !stdin.destroyed && (stdin.readableFlowing !== false || stdin.listenerCount("readable") > 0);

phases.io.push({
  isAlive: () => isReferenced && wantsInput(),
  wantsInput,
  turn() {
    if (!wantsInput()) return;
    const chunk = native.readInput();
    if (chunk?.length === 0) return;
    isReading = false;
    runTask(() => stdin.push(chunk ? view(chunk) : null));
  },
});

function output(fd: 1 | 2): NodeJS.WritableStream {
  const stream = new Writable({
    highWaterMark: 64 << 10,
    write(chunk: Buffer, _, callback) {
      try {
        attempt(() => print(fd, chunk), "write");
      } catch (error) {
        return callback(error as Error);
      }
      callback();
    },
  });
  return Object.assign(stream, { fd, _isStdio: true, ref: () => stream, unref: () => stream });
}

const [stdout, stderr] = [output(1), output(2)];

Object.assign(process, { stdin, stdout, stderr });
defineHidden(globalThis, { console: Object.assign(new Console(stdout, stderr), { Console }) });
