/** `require`, and `node:module`. */

import { withCode } from "../../src/node/errors.ts";
import { dirname } from "../../src/node/path.ts";
import { BUILT_IN_NAMES, builtIn, builtInName, provide } from "../builtins/index.ts";
import { lack } from "../native.ts";
import { evaluate } from "./esm.ts";
import {
  compileCommonJs,
  compileSource,
  type CommonJsFunction,
  formatOf,
  pathOf,
  readText,
  urlOf,
} from "./files.ts";
import { lookupFolders, resolve } from "./resolve.ts";

let main: Module | undefined;

/** Packages that watch `require` replace the members whose names begin with `_`, so loading goes through those. */
export class Module {
  static readonly Module = Module;
  static readonly builtinModules = BUILT_IN_NAMES;
  static readonly _cache: Record<string, Module> = Object.create(null);
  /** A loader for another kind of file is lacking. */
  static readonly _extensions = new Proxy(
    { ".js": loadFile, ".json": loadFile, ".node": loadFile },
    { set: () => lack("changed `require.extensions`") },
  );

  id: string;
  filename: string;
  path: string;
  paths: string[];
  exports: unknown = {};
  loaded = false;
  readonly children: Module[] = [];
  readonly parent: Module | null;

  constructor(filename = "", parent?: Module) {
    this.id = this.filename = filename;
    this.path = dirname(filename);
    this.paths = filename.startsWith("/") ? lookupFolders(this.path) : [];
    this.parent = parent ?? null;
  }

  static readonly isBuiltin = (specifier: string): boolean => builtInName(specifier) !== undefined;
  static readonly _nodeModulePaths = lookupFolders;

  static readonly createRequire = (from: string | URL) => {
    const path = String(from).startsWith("file:") ? pathOf(String(from)) : String(from);
    return requireFor(new Module(path.endsWith("/") ? `${path}noop.js` : path));
  };

  /** There is nothing to keep, since all was compiled at install. */
  static readonly enableCompileCache = () => ({ status: 3 });

  static _resolveFilename(specifier: string, parent: Module | undefined): string {
    const found = resolve(specifier, parent?.filename ?? "/", "require");
    return found.startsWith("node:") ? specifier : found;
  }

  static _load(specifier: string, parent: Module | undefined, isMain = false): unknown {
    const filename = parent ? Module._resolveFilename(specifier, parent) : specifier;
    const name = builtInName(filename);
    if (name) return builtIn(name);
    const cached = Module._cache[filename];
    if (cached) return cached.exports;

    const module = (Module._cache[filename] = new Module(filename, parent));
    if (isMain) main = Object.assign(module, { id: "." });
    parent?.children.push(module);
    try {
      loadFile(module, filename);
    } catch (error) {
      delete Module._cache[filename];
      throw error;
    }
    module.loaded = true;
    return module.exports;
  }

  require(specifier: string): unknown {
    return Module._load(specifier, this);
  }

  _compile(source: string, filename: string): void {
    run(this, compileSource(source, filename), filename);
  }
}

function run(module: Module, compiled: CommonJsFunction, filename: string): void {
  compiled.call(module.exports, module.exports, requireFor(module), module, filename, dirname(filename));
}

function loadFile(module: Module, filename: string): void {
  switch (formatOf(filename)) {
    case "commonjs":
      return run(module, compileCommonJs(filename), filename);
    case "json":
      module.exports = JSON.parse(readText(filename));
      return;
    case "module":
      module.exports = requireModule(filename);
      return;
    case "addon":
      return lack("loaded a native addon");
    case "typescript":
      return lack("loaded TypeScript");
  }
}

function requireModule(filename: string): unknown {
  const { namespace } = evaluate(urlOf(filename));
  if (!namespace) {
    const message = "require() cannot be used on an ESM graph with top-level await. Use import() instead.";
    throw withCode("ERR_REQUIRE_ASYNC_MODULE", new Error(message));
  }
  if ("module.exports" in namespace) return namespace["module.exports"];
  if (!("default" in namespace) || "__esModule" in namespace) return namespace;
  // Compilers' helpers look for this mark before they take the default export.
  const marked = { __esModule: true };
  for (const name of Object.keys(namespace)) {
    Object.defineProperty(marked, name, { get: () => namespace[name], enumerable: true });
  }
  return marked;
}

function requireFor(module: Module) {
  const resolveFrom = (specifier: string, options?: { paths?: string[] }): string => {
    const [first, ...others] = options?.paths ?? [];
    if (first === undefined) return Module._resolveFilename(specifier, module);
    try {
      return Module._resolveFilename(specifier, new Module(`${first}/noop.js`));
    } catch (error) {
      if (others.length === 0) throw error;
      return resolveFrom(specifier, { paths: others });
    }
  };
  return Object.assign((specifier: string) => module.require(specifier), {
    resolve: Object.assign(resolveFrom, { paths: () => module.paths }),
    main,
    cache: Module._cache,
    extensions: Module._extensions,
  });
}

provide("module", Module);
