import assert from "node:assert";
import { EventEmitter, once } from "node:events";
import { createReadStream, createWriteStream } from "node:fs";
import { stringify } from "node:querystring";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { setTimeout } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { format } from "node:util";

export const lines = {
  name: "lines",
  description: "Uses the built-ins that extensions share with servers.",
  async execute() {
    await pipeline(Readable.from(["é\nb", "c\n"]), createWriteStream("a.txt"));
    const read = [];
    for await (const line of createInterface({ input: createReadStream("a.txt") })) read.push(line);
    const emitter = new EventEmitter();
    const heard = once(emitter, "done");
    emitter.emit("done", await setTimeout(1, "waited"));
    assert.deepStrictEqual(await heard, ["waited"]);
    return format(
      "%s %s",
      stringify({ a: "b c" }),
      pathToFileURL("/a b").href,
      new Set(read),
      Buffer.from("??>").toString("base64url"),
    );
  },
};
