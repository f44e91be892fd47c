/** What loading modules asks of the disk. Answers about the installed tree are kept, since it never changes. */

import { readFileSync } from "../../src/node/fs/content.ts";
import { realpathSync } from "../../src/node/fs/status.ts";
import { basename, dirname, extname, join } from "../../src/node/path.ts";
import { fileURLToPath, pathToFileURL } from "../../src/node/url.ts";
import { native } from "../native.ts";

export type Format = "module" | "commonjs" | "json" | "addon" | "typescript";
export type CommonJsFunction = (this: unknown, ...args: unknown[]) => void;

export interface Package {
  name?: string;
  type?: string;
  main?: string;
  exports?: unknown;
  imports?: unknown;
}

const BY_EXTENSION: Record<string, Format> = {
  ".mjs": "module",
  ".cjs": "commonjs",
  ".json": "json",
  ".node": "addon",
  ".ts": "typescript",
  ".mts": "typescript",
  ".cts": "typescript",
};

let tree = "/";

export function setTree(path: string): void {
  tree = path;
}

export function isInstalled(path: string): boolean {
  return path === tree || path.startsWith(`${tree}/`);
}

function remembering<T>(find: (path: string) => T): (path: string) => T {
  const known = new Map<string, T>();
  return (path) => {
    if (known.has(path)) return known.get(path) as T;
    const found = find(path);
    if (isInstalled(path)) known.set(path, found);
    return found;
  };
}

/** Gives the folder and those above it. From an installed file, a search ends at the tree's top. */
export function foldersFrom(folder: string): string[] {
  const folders = [folder];
  for (let at = folder; at !== tree && at !== "/";) folders.push((at = dirname(at)));
  return folders;
}

const entryAt = remembering((path): "file" | "folder" | "link" | undefined => {
  try {
    const kind = native.files.status(path, false).mode & 0o170000;
    return kind === 0o040000 ? "folder" : kind === 0o120000 ? "link" : "file";
  } catch {
    return undefined;
  }
});

export const realPath: (path: string) => string = remembering((path) => {
  if (path === tree || path === "/") return path;
  return entryAt(path) === "link" ? realpathSync(path) : join(realPath(dirname(path)), basename(path));
});

export function kindOf(path: string): string | undefined {
  try {
    return entryAt(entryAt(path) === "link" ? realPath(path) : path);
  } catch {
    return undefined;
  }
}

export function readText(path: string): string {
  const text = readFileSync(path, "utf8") as string;
  return text.startsWith("\ufeff") ? text.slice(1) : text;
}

export const packageIn = remembering((folder): Package | undefined => {
  const path = join(folder, "package.json");
  return kindOf(path) === "file" ? JSON.parse(readText(path)) : undefined;
});

/** The folder of the nearest `package.json`. */
export const scopeOf: (folder: string) => string | undefined = remembering((folder) => {
  if (basename(folder) === "node_modules") return undefined;
  if (packageIn(folder)) return folder;
  return folder === tree || folder === "/" ? undefined : scopeOf(dirname(folder));
});

export function compileSource(source: string, path: string): CommonJsFunction {
  const body = source.startsWith("#!") ? `//${source.slice(2)}` : source;
  return native.compile(
    `(function (exports, require, module, __filename, __dirname) { ${body}\n})`,
    path,
  ) as CommonJsFunction;
}

export const compileCommonJs = remembering((path) => compileSource(readText(path), path));

export const formatOf = remembering((path): Format => {
  const scope = scopeOf(dirname(path));
  const type = scope === undefined ? undefined : packageIn(scope)?.type;
  const stated = BY_EXTENSION[extname(path)] ?? (type === "module" || type === "commonjs" ? type : undefined);
  if (stated) return stated;
  // As Node does, a file that says nothing is a module if it can't be CommonJS.
  try {
    compileCommonJs(path);
    return "commonjs";
  } catch (error) {
    return error instanceof SyntaxError && /\b(?:import|export|await)\b/.test(readText(path))
      ? "module"
      : "commonjs";
  }
});

/** Most paths need no escapes, and parsing a URL for each of thousands of files takes long. */
const PLAIN = /^[\w/@.+-]+$/;

export function urlOf(path: string): string {
  return PLAIN.test(path) ? `file://${path}` : pathToFileURL(path).href;
}

export function pathOf(url: string): string {
  const path = url.slice("file://".length);
  return path.startsWith("/") && PLAIN.test(path) ? path : fileURLToPath(url);
}
