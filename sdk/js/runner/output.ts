/** Standard output and error. What a run ahead prints is held, and each run begins by printing it. */

import { native } from "./native.ts";

let held: [1 | 2, Uint8Array][] | undefined = [];

export function print(descriptor: 1 | 2, bytes: Uint8Array): void {
  if (held) held.push([descriptor, new Uint8Array(bytes)]);
  else native.print(descriptor, bytes);
}

export function releaseOutput(): void {
  const chunks = held ?? [];
  held = undefined;
  for (const chunk of chunks) native.print(...chunk);
}
