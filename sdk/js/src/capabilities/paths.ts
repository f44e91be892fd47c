/** Where a path leads. Needs the `paths` capability. */

import * as paths from "cordon:ext/paths@0.1.1";

import { callHost, text } from "./host.ts";

/** An absolute path with its links followed. Its end need not exist. */
export function resolve(path: string): string {
  return callHost("`paths`", () => paths.resolve(text(path, "a path")));
}

/** Whether anything is at an absolute path. */
export function exists(path: string): boolean {
  return callHost("`paths`", () => paths.exists(text(path, "a path")));
}

/** Whether a file is in a git checkout that neither tracks nor ignores it. */
export function isNewToGit(path: string): boolean {
  return callHost("`paths`", () => paths.isNewToGit(text(path, "a path")));
}
