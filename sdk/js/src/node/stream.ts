/** `node:stream`: Node's own code as `readable-stream` publishes it, which leaves out the bridges to web streams. */

import type NodeStream from "node:stream";

import library from "readable-stream/lib/stream.js";

import { view } from "./buffer.ts";

export const Stream = library as typeof NodeStream;
export const { Readable, Writable, Duplex, Transform, PassThrough } = Stream;
export const { addAbortSignal, finished, pipeline, promises, isErrored, isReadable } = Stream;

const done = (callback: (error?: Error | null) => void) => [() => callback(), callback] as const;

Object.assign(Readable, {
  fromWeb(source: ReadableStream, options: NodeStream.ReadableOptions = {}): NodeStream.Readable {
    const reader = source.getReader();
    return new Readable({
      ...options,
      read() {
        reader.read().then(
          (next) => this.push(next.done ? null : next.value),
          (error) => this.destroy(error),
        );
      },
      destroy(error, callback) {
        const finish = () => callback(error);
        reader.cancel(error).then(finish, finish);
      },
    });
  },
  toWeb(source: NodeStream.Readable): ReadableStream {
    const chunks = source[Symbol.asyncIterator]();
    return new ReadableStream({
      async pull(controller) {
        const { done, value } = await chunks.next();
        if (done) controller.close();
        else controller.enqueue(value instanceof Uint8Array ? new Uint8Array(value) : value);
      },
      cancel: (reason) => void source.destroy(reason),
    });
  },
});

Object.assign(Writable, {
  fromWeb(sink: WritableStream, options: NodeStream.WritableOptions = {}): NodeStream.Writable {
    const writer = sink.getWriter();
    return new Writable({
      ...options,
      write: (chunk, _, callback) => void writer.write(chunk).then(...done(callback)),
      final: (callback) => void writer.close().then(...done(callback)),
      destroy(error, callback) {
        const finish = () => callback(error);
        writer.abort(error).then(finish, finish);
      },
    });
  },
  toWeb(sink: NodeStream.Writable): WritableStream {
    return new WritableStream({
      start: (controller) => void sink.on("error", (error) => controller.error(error)),
      write: (chunk) =>
        new Promise((resolve, reject) => {
          sink.write(chunk instanceof Uint8Array ? view(chunk) : chunk, (error) =>
            error ? reject(error) : resolve(),
          );
        }),
      close: () => promises.finished(sink.end(), { readable: false }),
      abort: (reason) => void sink.destroy(reason),
    });
  },
});

// The package has these, without the module that they call.
for (const name of ["fromWeb", "toWeb"]) Reflect.deleteProperty(Duplex, name);
Object.setPrototypeOf(Duplex, Stream);

export default Stream;
