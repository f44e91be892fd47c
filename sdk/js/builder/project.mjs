// What a project's folder says: where its code starts, and which packages it needs.

import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join, normalize } from "node:path";

import semver from "semver";

import { BuildError, lineOf } from "./failure.mjs";

/** @typedef {{ root: string, entry: string }} Project The entry is relative to the root. */
/** @typedef {{ main?: string, dependencies?: Record<string, string> }} Package */

const SOURCE = /\.(?:[cm]?[jt]s|[jt]sx)$/;
const NOT_AN_ENTRY = /^\.|\.(?:d|test|spec|config)\.\w+$/;

/**
 * @param {string} root
 * @returns {Package}
 */
export function readPackage(root) {
  const path = join(root, "package.json");
  if (!existsSync(path)) return {};
  // Like npm, `TextDecoder` accepts a byte-order mark.
  const text = new TextDecoder().decode(readFileSync(path));
  try {
    return JSON.parse(text) ?? {};
  } catch (error) {
    const { message } = /** @type {Error} */ (error);
    const line = text.slice(0, Number(/at position (\d+)/.exec(message)?.[1] ?? 0)).split("\n").length;
    throw new BuildError(`package.json:${line}: ${message.replace(/ in JSON at .*/, "")}`);
  }
}

/**
 * @param {string} root
 * @param {Package} description
 */
export function findEntry(root, { main }) {
  const isFile = (/** @type {string} */ path) =>
    statSync(join(root, path), { throwIfNoEntry: false })?.isFile();
  if (typeof main === "string" && isFile(main)) return normalize(main);

  const sources = [".", "src"]
    .filter((folder) => existsSync(join(root, folder)) && !isFile(folder))
    .flatMap((folder) => sourcesIn(join(root, folder)).map((name) => join(folder, name)));
  if (main !== undefined) {
    const line = lineOf(join(root, "package.json"), '"main"');
    throw new BuildError(
      `package.json:${line}: \`main\` is ${main}, which is no file\n` +
        `  set it to the source file that exports your tools, such as ${sources[0] ?? "index.js"}`,
    );
  }
  for (const stem of ["index", "main", "src/index", "src/main"]) {
    const named = sources.filter((path) => path.replace(SOURCE, "") === stem);
    if (named.length > 0) return theOnly(named);
  }
  return theOnly(sources);
}

/** @param {string} folder */
function sourcesIn(folder) {
  return readdirSync(folder)
    .filter((name) => SOURCE.test(name) && !NOT_AN_ENTRY.test(name))
    .sort();
}

/** @param {string[]} candidates */
function theOnly(candidates) {
  const [first, second] = candidates;
  if (!first) throw new BuildError("there is no JavaScript or TypeScript file\n  write index.js or index.ts");
  if (!second) return first;
  throw new BuildError(
    `any of ${candidates.join(", ")} could be the entry\n  name one in package.json: { "main": "${first}" }`,
  );
}

/**
 * @param {string} root
 * @param {Package} description
 */
export function installDependencies(root, { dependencies }) {
  const wanted = Object.entries(dependencies ?? {});
  const place = (/** @type {string} */ name) =>
    `package.json:${lineOf(join(root, "package.json"), `"${name}":`, `"${name}"`)}`;
  // npm would look for it in the registry, where anyone may have taken the name.
  if (wanted.some(([name]) => name === "@cordon/sdk")) {
    throw new BuildError(`${place("@cordon/sdk")}: @cordon/sdk comes with Cordon\n  remove this line`);
  }
  const missing = wanted.filter(([name, range]) => !isInstalled(root, name, range)).map(([name]) => name);
  if (missing.length === 0) return;

  const flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
  const npm = spawnSync("npm", ["install", ...flags], { cwd: root, encoding: "utf8" });
  if (npm.status === 0) return;
  const said = npm.error ? ["npm can't be run: install it"] : npmReasons(npm.stderr);
  const culprit = missing.find((name) => said.some((line) => line.includes(name))) ?? "dependencies";
  const lines = [`${place(culprit)}: can't install ${missing.join(", ")}`, ...said];
  throw new BuildError([...lines, "mend that, or run `npm install` yourself"].join("\n  "));
}

/** @param {string} stderr */
function npmReasons(stderr) {
  return stderr
    .split("\n")
    .map((line) => line.replace(/^npm (?:error|ERR!)/, "").trim())
    .filter((line) => /[a-z]/.test(line) && !/^code |complete log/.test(line))
    .slice(0, 2);
}

/**
 * @param {string} folder
 * @param {string} name
 * @param {string} range
 * @returns {boolean}
 */
function isInstalled(folder, name, range) {
  const path = join(folder, "node_modules", name, "package.json");
  if (!existsSync(path)) return dirname(folder) !== folder && isInstalled(dirname(folder), name, range);
  const { version } = JSON.parse(readFileSync(path, "utf8"));
  return !semver.validRange(range) || semver.satisfies(version, range, { includePrerelease: true });
}
