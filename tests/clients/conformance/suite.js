// Runs the official conformance suite's program.

import { execFile, execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const suite = join(import.meta.dirname, "../node_modules/.bin/conformance");

// Each server scenario's name, with the revisions that it applies to.
export function listScenarios() {
  const listing = execFileSync(process.execPath, [suite, "list", "--server"], { encoding: "utf8" });
  const rows = listing.matchAll(/^\s*- (\S+)(?: \[(.*)\])?/gm);
  return new Map(rows.map(([, name, revisions = ""]) => [name, revisions.split(",")]));
}

// Gives the scenario's checks. The exit code says less: warnings and skipped checks don't change it.
export async function runScenario(home, url, scenario, revision) {
  const folder = mkdtempSync(join(home.root, "checks-"));
  const version = revision === "extension" ? [] : ["--spec-version", revision];
  const args = ["server", "--url", url, "--scenario", scenario, ...version, "-o", folder];
  const options = { cwd: home.project, env: home.env, timeout: 120_000 };
  const output = await new Promise((resolve) => {
    execFile(process.execPath, [suite, ...args], options, (_, stdout, stderr) => resolve(stdout + stderr));
  });
  const report = readdirSync(folder, { recursive: true }).find((path) => path.endsWith("checks.json"));
  if (!report) throw new Error(`the suite wrote no checks:\n${output}`);
  return JSON.parse(readFileSync(join(folder, report)));
}
