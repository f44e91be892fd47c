/** `node:string_decoder`. */

import library from "string_decoder/lib/string_decoder.js";

import { view } from "./buffer.ts";

export const { StringDecoder } = library as typeof import("node:string_decoder");

// The package takes only a `Buffer`, and would turn other bytes into a list of numbers.
const { write } = StringDecoder.prototype;
StringDecoder.prototype.write = function (chunk) {
  return typeof chunk === "string" ? chunk : write.call(this, view(chunk));
};

export default { StringDecoder };
