/** Top-level code runs once, in the build, and each instance starts from a snapshot of the memory it left. */

import { frames, isInPackage } from "./stack.ts";

let building = true;

export function isBuilding(): boolean {
  return building;
}

export function finishBuilding(): void {
  building = false;
}

export function requireCall(what: string): void {
  if (building) {
    throw new Error(
      `${what} can't be used at the top level, which runs once, at build time\n` +
        "  move it into `execute` or `handle`",
    );
  }
}

/** For what would be frozen unnoticed. Many packages ask as they load, and do well with a default. */
export function refuseAuthor(what: string): void {
  const [caller] = frames(new Error());
  if (caller && !isInPackage(caller)) requireCall(what);
}
