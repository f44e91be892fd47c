/**
 * What the user's assistants have learned. Needs `memory:read`, `memory:read-all` or `memory:write`.
 *
 * What an extension writes is marked with its name. A read-only tool can't write.
 */

import * as memory from "cordon:ext/memory@0.1.1";

import { callHost, type Case, optionalText, requireOptions, text } from "./host.ts";

const MAX_LIMIT = 2 ** 32 - 1;

export type Category = "correction" | "preference" | "pattern" | "fact";

export type Note = {
  /** `session`, `learning`, `archived`, `knowledge` or `rollup`. More may be added. */
  kind: string;
  title: string;
  /** From `search`, the part around the match. */
  text: string;
  /** As in `2026-03-04`, or empty. */
  date: string;
  /** Of a learning. */
  category?: string;
  /** The folders that it is about. `*` is all of them. */
  directories: string[];
  /** The file that holds it. */
  file: string;
  /** The third-party extension that wrote it. */
  source?: string;
};

export type SearchOptions = {
  /** Needs `memory:read-all`. */
  allProjects?: boolean;
  /** `learning` finds archived ones too. */
  kind?: "session" | "learning" | "archived" | "knowledge";
  /** Only learnings of this category. */
  category?: Category;
  /** Only notes about a folder whose path holds this text. */
  directory?: string;
  /** At most 100. The default is the user's setting. */
  limit?: number;
};

export type Summary = {
  title: string;
  /** Markdown, with sections that start with `##`. */
  body: string;
  tags?: readonly string[];
  /** It was made without a model, and so never takes the place of one that was made with one. */
  plain?: boolean;
};

export class MemoryError extends Error {
  readonly code: "denied" | "other";

  constructor(code: MemoryError["code"], message?: string) {
    // Cordon adds the cause of a refusal, and the line that mends it, to the result.
    super(code === "denied" ? "the use of memory was refused" : message);
    this.code = code;
  }
}

function call<T>(operation: () => T): T {
  return callHost("`memory`", operation, ({ tag, val }: Case<MemoryError["code"]>) => new MemoryError(tag, val));
}

function notes(operation: () => Note[]): Note[] {
  return Array.from(call(operation), (note) => ({ ...note, directories: [...note.directories] }));
}

/** The best match comes first. Words in double quotes must stand together. */
export function search(words: string, options: SearchOptions = {}): Note[] {
  requireOptions(options, "search takes a text and options, as in { limit: 3 }");
  const { allProjects, kind, category, directory, limit } = options;
  if (limit != null && !(limit >= 0)) throw new RangeError("limit must be 0 or more");
  const query = {
    text: text(words, "a query"),
    allProjects: Boolean(allProjects),
    kind: optionalText(kind, "a kind"),
    category: optionalText(category, "a category"),
    directory: optionalText(directory, "a directory"),
    limit: limit == null ? undefined : Math.min(Math.floor(limit), MAX_LIMIT),
  };
  return notes(() => memory.search(query));
}

/** What a new conversation in the project should know, within the user's budgets. */
export function recall(): Note[] {
  return notes(memory.recall);
}

/** Adds a learning to the project, or reinforces the extension's own of that title. */
export function learn(category: Category, title: string, body: string): void {
  call(() => memory.learn(text(category, "a category"), text(title, "a title"), text(body, "a body")));
}

/** Keeps a summary of the conversation that is ending. It fails outside a `session.end` hook. */
export function saveSummary(summary: Summary): void {
  requireOptions(summary, "saveSummary takes an object, as in { title, body }");
  const { title, body, tags = [], plain } = summary;
  if (!Array.isArray(tags)) throw new TypeError("tags must be a list of strings");
  const checked = {
    title: text(title, "a title"),
    tags: Array.from(tags, (tag) => text(tag, "a tag")),
    body: text(body, "a body"),
    plain: Boolean(plain),
  };
  call(() => memory.saveSummary(checked));
}
