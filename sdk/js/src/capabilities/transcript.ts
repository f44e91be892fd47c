/** The conversation that is ending, in one form for every assistant. Needs the `transcript` capability. */

import * as transcript from "cordon:ext/transcript@0.1.1";

import { callHost } from "./host.ts";

export type Entry = {
  /**
   * `user` or `assistant` for what was said, `shell` for a command, `read`, `write` or `delete` for a path, `tool`
   * for another call, and `failure` for why the call before it failed. More may be added.
   */
  kind: string;
  text: string;
};

export type Conversation = {
  /** At most 100,000 bytes of it, from its start and its end. What looks like a secret is taken out. */
  entries: Entry[];
  /** How many entries are left out. */
  omitted: number;
};

/** It fails outside a `session.end` hook. A transcript that is missing or in an unknown format has no entries. */
export function read(): Conversation {
  const { entries, omitted } = callHost("`transcript`", transcript.read);
  return { entries: Array.from(entries, (entry) => ({ ...entry })), omitted };
}
