/** At install: compiles all that a server imports without running it, and judges whether it can run here. */

import { native } from "../native.ts";
import { imports } from "./esm.ts";
import { compileCommonJs, formatOf, isInstalled, pathOf, readText, urlOf } from "./files.ts";
import { resolve } from "./resolve.ts";

export interface Obstacle {
  kind: "missing-module" | "native-addon" | "unreadable";
  /** Completes "it …". */
  description: string;
}

/** Built-ins that the layer has next to nothing of. Whoever imports one most likely means to use it. */
const MISSING =
  /^node:(?:child_process|cluster|dgram|dns|http2|inspector|net|repl|sqlite|tls|v8|vm|wasi|worker_threads)\b/;

/** Packages known to import those only for what a server on stdio seldom does: to listen, or to use a proxy. */
const HARMLESS_IMPORTERS = new Set([
  "@hono/node-server",
  "agent-base",
  "axios",
  "commander",
  "express",
  "express-rate-limit",
  "follow-redirects",
  "http-proxy-agent",
  "https-proxy-agent",
  "mcp-proxy",
  "node-domexception",
  "node-fetch",
  "undici",
]);

/** This file of MCP's SDK imports `tls` only to tell what kind of socket a request came on. */
const HARMLESS_FILE = /\/@modelcontextprotocol\/sdk\/dist\/\w+\/server\/sse\.js$/;

/** Native packages load their binary by its name, or through one of these. */
const ADDON_LOADER =
  /\.node$|^(?:bindings|node-gyp-build(?:-optional-packages)?|(?:@mapbox\/)?node-pre-gyp)$/;

/** Bundlers rename `require`, as to `__require`. */
const REQUIRE = /require\d*\(\s*["'`]([^"'`$\s]+)["'`]\s*\)/g;

function requiredBy(source: string): string[] {
  const isInComment = (at: number) =>
    /^\s*(?:\/?\*|\/\/)/.test(source.slice(source.lastIndexOf("\n", at) + 1, at).slice(0, 80));
  return [...source.matchAll(REQUIRE)]
    .filter((match) => !isInComment(match.index))
    .map((match) => match[1] as string);
}

function packageOf(path: string): string | undefined {
  return /.*\/node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1];
}

class Survey {
  readonly obstacles: Obstacle[] = [];
  readonly #entry: string;
  readonly #seen = new Set<string>();

  constructor(entry: string) {
    this.#entry = entry;
    const waiting = [entry];
    for (const path of waiting) {
      if (this.#seen.has(path) || !isInstalled(path)) continue;
      this.#seen.add(path);
      const isHarmless = HARMLESS_IMPORTERS.has(packageOf(path) ?? "") || HARMLESS_FILE.test(path);
      for (const target of this.#targetsOf(path)) {
        if (MISSING.test(target) && !isHarmless) {
          this.#note("missing-module", `imports ${target}`, path);
        }
        waiting.push(target);
      }
    }
  }

  #note(kind: Obstacle["kind"], what: string, importer: string): void {
    const name = packageOf(importer);
    const through = name && name !== packageOf(this.#entry) ? ` through ${name}` : "";
    this.obstacles.push({ kind, description: what + through });
  }

  #targetsOf(path: string): string[] {
    const format = formatOf(path);
    if (format !== "module" && format !== "commonjs") return [];
    const imported = (imports.get(urlOf(path)) ?? []).map((url) =>
      url.startsWith("node:") ? url : pathOf(url),
    );
    const specifiers = requiredBy(readText(path));
    if (specifiers.some((specifier) => ADDON_LOADER.test(specifier)))
      this.#note("native-addon", "loads a native addon", path);
    // A `require` may be in a `try`, or on a path that is never taken, so one that fails is left for the run.
    const required = specifiers.flatMap((specifier) =>
      unlessItFails(() => resolve(specifier, path, "require")),
    );
    if (format === "commonjs") unlessItFails(() => compileCommonJs(path));
    return [...imported, ...required];
  }
}

function unlessItFails<T>(attempt: () => T): T[] {
  try {
    return [attempt()];
  } catch {
    return [];
  }
}

/** Gives the entry's real path, or why it can't run. */
export function prepare(path: string, isVouched: boolean): string | Obstacle {
  try {
    const entry = resolve(path, path, "require");
    const format = formatOf(entry);
    if (format === "module") native.declareModule(urlOf(entry));
    else if (format === "commonjs") compileCommonJs(entry);
    else return { kind: "unreadable", description: "is not JavaScript" };
    const [obstacle] = new Survey(entry).obstacles;
    return obstacle && !isVouched ? obstacle : entry;
  } catch (error) {
    return { kind: "unreadable", description: `could not be loaded: ${error}` };
  }
}
