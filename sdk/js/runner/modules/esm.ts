/** `import`. The engine asks here where an import leads, and for the module's source. */

import { parse } from "cjs-module-lexer";

import { dirname } from "../../src/node/path.ts";
import { builtIn, builtInName } from "../builtins/index.ts";
import { forgetRejectionsWith } from "../loop.ts";
import { lack, native } from "../native.ts";
import { argv } from "../surroundings.ts";
import { Module } from "./commonjs.ts";
import { formatOf, pathOf, readText, realPath, urlOf } from "./files.ts";
import { resolve } from "./resolve.ts";

/** What each module imports, in the order of its statements. */
export const imports = new Map<string, string[]>();

export function resolveUrl(specifier: string, importer: string): string {
  if (specifier.startsWith("data:")) lack("imported a `data:` URL");
  // Code that was made from a string has no file.
  const from = importer.startsWith("file:")
    ? pathOf(importer)
    : importer.startsWith("/")
      ? importer
      : (argv[1] ?? "/");
  const isUrl = /^(?:file:|\.{0,2}\/)/.test(specifier) && /^file:|[%?#]/.test(specifier);
  const url = isUrl ? new URL(specifier, urlOf(from)) : undefined;
  const found = resolve(url ? pathOf(url.href) : specifier, from, "import");
  return found.startsWith("node:") ? found : urlOf(found) + (url ? url.search + url.hash : "");
}

export function resolveImport(specifier: string, importer: string): string {
  const url = resolveUrl(specifier, importer);
  const earlier = imports.get(importer);
  if (earlier && !earlier.includes(url)) earlier.push(url);
  return url;
}

/** The names that Node finds in a CommonJS module without running it. */
function exportsOf(path: string, seen = new Set<string>()): string[] {
  if (seen.has(path) || path.startsWith("node:") || formatOf(path) !== "commonjs") return [];
  seen.add(path);
  try {
    const { exports, reexports } = parse(readText(path));
    return [...exports, ...reexports.flatMap((specifier) => reexportsOf(specifier, path, seen))];
  } catch {
    return [];
  }
}

function reexportsOf(specifier: string, importer: string, seen: Set<string>): string[] {
  try {
    return exportsOf(resolve(specifier, importer, "require"), seen);
  } catch {
    return [];
  }
}

/** The source of a module that passes on what `require` gives. */
function facade(names: string[]): string {
  const named = [...new Set(names)].filter((name) => name !== "default" && name.isWellFormed());
  const lines = named.map((name, index) => {
    const quoted = JSON.stringify(name);
    return `const _${index} = import.meta.pick(all, ${quoted}); export { _${index} as ${quoted} };`;
  });
  return ["const all = import.meta.load(); export default all;", ...lines].join("\n");
}

export function sourceOf(url: string): string {
  imports.set(url, []);
  const name = builtInName(url);
  if (name) return facade(Object.keys(builtIn(name)));
  const path = pathOf(url);
  return formatOf(path) === "module" ? readText(path) : facade(exportsOf(path));
}

function pick(exported: Record<string, unknown> | undefined, name: string): unknown {
  try {
    return exported?.[name];
  } catch {
    return undefined;
  }
}

export function fillMeta(url: string, meta: object): void {
  const path = url.startsWith("node:") ? url : pathOf(url);
  if (path === url || formatOf(path) !== "module") {
    Object.assign(meta, { load: () => Module._load(path, undefined), pick });
    return;
  }
  Object.assign(meta, {
    dirname: dirname(path),
    filename: path,
    resolve: (specifier: string) => locate(specifier, url),
    url,
  });
  Object.defineProperty(meta, "main", { get: () => realPath(argv[1] ?? "/") === path, enumerable: true });
}

/** Unlike an import, this gives the URL of a file that isn't there. */
function locate(specifier: string, importer: string): string {
  return /^\.{0,2}\//.test(specifier) ? new URL(specifier, importer).href : resolveUrl(specifier, importer);
}

export function evaluate(url: string): ReturnType<typeof native.evaluateModule> {
  try {
    return native.evaluateModule(url);
  } catch (thrown) {
    forgetRejectionsWith(thrown);
    throw thrown;
  }
}

/** Gives modules that, evaluated one at a time, run everything in the order in which evaluating the entry would. */
export function orderOfEvaluation(entry: string): string[] {
  const order: string[] = [];
  const depths = new Map<string, number>();
  const finished = new Set<string>();
  // A cycle is evaluated as a whole, by its first module. This is the depth of the outermost one that has begun.
  let cycle = Infinity;
  const visit = (url: string, depth: number): void => {
    depths.set(url, depth);
    for (const imported of imports.get(url) ?? []) {
      const known = depths.get(imported);
      if (known === undefined) visit(imported, depth + 1);
      else if (!finished.has(imported)) cycle = Math.min(cycle, known);
    }
    finished.add(url);
    if (cycle < depth) return;
    cycle = Infinity;
    order.push(url);
  };
  visit(entry, 0);
  return order;
}
