/** `#system` for a server. */

export { later } from "./loop.ts";
export { lack } from "./native.ts";
export { print } from "./output.ts";

import { native } from "./native.ts";

export const hasModes = true;
export const { files, isProxy } = native;
