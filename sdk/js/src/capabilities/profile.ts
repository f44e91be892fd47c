/** The user's context files. Needs the `profile` capability. */

import * as profile from "cordon:ext/profile@0.1.1";

import type { Json } from "../schema.ts";
import { callHost, text } from "./host.ts";

/** A file in `user/`, `customizations/` or `system/`, by its path in Cordon's home. */
export function read(path: string): string | undefined {
  return callHost("`profile`", () => profile.read(text(path, "a path")));
}

/** The user's copy of a file in `system/`, else that file. */
export function readCustomized(path: string): string | undefined {
  return read(`customizations/${path}`) ?? read(`system/${path}`);
}

/** The names of the files directly in a folder, in order. */
export function listFiles(folder: string): string[] {
  return [...callHost("`profile`", () => profile.listFiles(text(folder, "a folder")))];
}

/** The settings of `config.json` that are in force, defaults too. */
export function config(): Record<string, Json> {
  return JSON.parse(callHost("`profile`", profile.getConfig)) as Record<string, Json>;
}

/** The time on the user's clock, as in `2026-03-04T09:30:00+01:00`. */
export function localTime(): string {
  return callHost("`profile`", profile.localTime);
}

/** Cordon's home, and where its tokens and secrets are. No capability opens the second. */
export function folders(): { home: string; state: string } {
  return callHost("`profile`", profile.getFolders);
}
