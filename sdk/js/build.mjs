// Builds a project into a component: node build.mjs PROJECT WIT_DIR WORK_DIR OUT.wasm

import { mkdirSync, realpathSync } from "node:fs";
import { resolve } from "node:path";

import { BuildError } from "./builder/failure.mjs";

const OLDEST_NODE = 20;

/** @param {string[]} args */
async function build(args) {
  if (parseInt(process.versions.node) < OLDEST_NODE) {
    throw new BuildError(`this is Node ${process.versions.node}\n  install Node ${OLDEST_NODE} or later`);
  }
  const [folder, wit, work, out] = args.map((path) => resolve(path));
  if (!folder || !wit || !work || !out) throw new BuildError("usage: build.mjs PROJECT WIT_DIR WORK_DIR OUT");

  // An older Node can't load these, and would fail before the check above.
  const { findEntry, installDependencies, readPackage } = await import("./builder/project.mjs");
  const { bundle } = await import("./builder/bundle.mjs");
  const { makeComponent } = await import("./builder/component.mjs");

  const root = realpathSync(folder);
  const description = readPackage(root);
  const project = { root, entry: findEntry(root, description) };
  installDependencies(root, description);
  const bundled = await bundle(project);
  mkdirSync(work, { recursive: true });
  await makeComponent(project, bundled, { wit, work, out });
}

try {
  await build(process.argv.slice(2));
} catch (error) {
  const isExpected = error instanceof BuildError || (error instanceof Error && "syscall" in error);
  console.error(isExpected ? error.message : error);
  process.exitCode = 1;
}
