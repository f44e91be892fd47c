/** The manifest's `[settings]`, with the owner's changes. */

import * as settings from "cordon:ext/settings@0.1.1";

import type { Json } from "../schema.ts";
import { callHost, text } from "./host.ts";

export function get<T = Json>(key: string): T {
  const json = callHost("`settings`", () => settings.get(text(key, "a setting's name")));
  if (json === undefined) throw new Error(`the manifest has no setting \`${key}\``);
  return JSON.parse(json) as T;
}

export function all<T = Record<string, Json>>(): T {
  return JSON.parse(callHost("`settings`", settings.all)) as T;
}
