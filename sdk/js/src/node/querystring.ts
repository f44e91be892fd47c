/** `node:querystring`: Node's own code, as `unenv` publishes it. */

import library from "unenv/node/querystring";

export const { decode, encode, escape, parse, stringify, unescape } =
  library as typeof import("node:querystring");

export default library;
