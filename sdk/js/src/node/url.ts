/** `node:url`. Its older functions are Node's own code, as `unenv` publishes it. */

import library from "unenv/node/url";

export const { URL, URLSearchParams } = globalThis;
export const { format, parse, resolve, fileURLToPath, pathToFileURL, urlToHttpOptions } =
  library as typeof import("node:url");
export const { Url, resolveObject } = library;

export default {
  URL,
  URLSearchParams,
  Url,
  format,
  parse,
  resolve,
  resolveObject,
  fileURLToPath,
  pathToFileURL,
  urlToHttpOptions,
};
