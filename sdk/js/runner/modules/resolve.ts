/** Node's rules for finding what an `import` or a `require` names. */

import * as maps from "resolve.exports";

import { withCode } from "../../src/node/errors.ts";
import { basename, dirname, join, resolve as resolvePath } from "../../src/node/path.ts";
import { builtInName } from "../builtins/index.ts";
import { foldersFrom, isInstalled, kindOf, packageIn, realPath, scopeOf } from "./files.ts";

export type Kind = "import" | "require";

const EXTENSIONS = [".js", ".json", ".node"];
const RELATIVE = /^(?:\/|\.\.?(?:\/|$))/;

const known = new Map<string, string>();

/** Gives a file's real path, or `node:` and a built-in's name. */
export function resolve(specifier: string, importer: string, kind: Kind): string {
  const folder = dirname(importer);
  const key = `${kind} ${folder} ${specifier}`;
  const found = known.get(key) ?? find(specifier, folder, kind);
  if (found === undefined) {
    if (kind === "require") {
      const error = new Error(`Cannot find module '${specifier}'\nRequire stack:\n- ${importer}`);
      throw Object.assign(withCode("MODULE_NOT_FOUND", error), { requireStack: [importer] });
    }
    const missing = RELATIVE.test(specifier)
      ? `module '${resolvePath(folder, specifier)}'`
      : `package '${specifier}'`;
    throw withCode("ERR_MODULE_NOT_FOUND", new Error(`Cannot find ${missing} imported from ${importer}`));
  }
  if (isInstalled(folder)) known.set(key, found);
  return found;
}

function find(specifier: string, folder: string, kind: Kind): string | undefined {
  const name = builtInName(specifier);
  if (name) return `node:${name.replace("node:", "")}`;
  if (specifier.startsWith("node:")) {
    throw withCode("ERR_UNKNOWN_BUILTIN_MODULE", new Error(`No such built-in module: ${specifier}`));
  }
  if (specifier.startsWith("#")) return findImport(specifier, folder, kind);
  if (!RELATIVE.test(specifier)) return findInPackages(specifier, folder, kind);
  const path = resolvePath(folder, specifier);
  if (kind === "import") return asFile(path);
  return /(?:^|\/)\.{0,2}$/.test(specifier) ? asFolder(path) : (withExtension(path) ?? asFolder(path));
}

function asFile(path: string): string | undefined {
  return kindOf(path) === "file" ? realPath(path) : undefined;
}

function withExtension(path: string, endings = ["", ...EXTENSIONS]): string | undefined {
  const ending = endings.find((ending) => kindOf(path + ending) === "file");
  return ending === undefined ? undefined : realPath(path + ending);
}

function asFolder(folder: string): string | undefined {
  if (kindOf(folder) !== "folder") return undefined;
  const index = (at: string) => withExtension(join(at, "index"), EXTENSIONS);
  const main = packageIn(folder)?.main;
  const named = main && typeof main === "string" ? resolvePath(folder, main) : undefined;
  return (named && (withExtension(named) ?? index(named))) || index(folder);
}

const optionsFor = (kind: Kind) => ({
  require: kind === "require",
  conditions: ["module-sync", "node-addons"],
});

function findImport(specifier: string, folder: string, kind: Kind): string | undefined {
  const scope = scopeOf(folder);
  if (scope === undefined) return undefined;
  try {
    const [target] = maps.imports({ name: "", ...packageIn(scope) }, specifier, optionsFor(kind)) || [];
    return target && find(target, scope, kind);
  } catch {
    const message = `Package import specifier "${specifier}" is not defined in package ${scope}/package.json`;
    throw withCode("ERR_PACKAGE_IMPORT_NOT_DEFINED", new TypeError(message));
  }
}

function findExport(folder: string, subpath: string, kind: Kind): string | undefined {
  let target;
  try {
    [target] =
      maps.exports({ name: "\0", exports: packageIn(folder)?.exports }, `.${subpath}`, optionsFor(kind)) ||
      [];
  } catch {
    const message = `Package subpath '.${subpath}' is not defined by "exports" in ${folder}/package.json`;
    throw withCode("ERR_PACKAGE_PATH_NOT_EXPORTED", new Error(message));
  }
  return target && asFile(join(folder, target));
}

function findInPackages(specifier: string, folder: string, kind: Kind): string | undefined {
  const [, name, subpath = ""] = /^((?:@[^/]+\/)?[^/]+)(.*)$/.exec(specifier) ?? [];
  if (!name) return undefined;
  const scope = scopeOf(folder);
  const own = scope === undefined ? undefined : packageIn(scope);
  if (scope !== undefined && own?.name === name && own.exports != null)
    return findExport(scope, subpath, kind);

  for (const modules of lookupFolders(folder).filter((modules) => kindOf(modules) === "folder")) {
    const root = join(modules, name);
    const isThere = kindOf(root) === "folder";
    if (isThere && packageIn(root)?.exports != null) return findExport(root, subpath, kind);
    if (kind === "import" && isThere) return subpath ? asFile(root + subpath) : asFolder(root);
    const found = kind === "require" && find(join(modules, specifier), modules, kind);
    if (found) return found;
  }
  return undefined;
}

export function lookupFolders(folder: string): string[] {
  const above = foldersFrom(folder).filter((at) => basename(at) !== "node_modules");
  return above.map((at) => join(at, "node_modules"));
}
