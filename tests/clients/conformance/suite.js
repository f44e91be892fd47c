// Runs the official conformance suite's program.

import { execFile, execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const suite = join(import.meta.dirname, "../node_modules/.bin/conformance");

// The name of each scenario for a server or a client, with the revisions that it applies to.
export function listScenarios(side = "server") {
  const listing = execFileSync(process.execPath, [suite, "list", `--${side}`], { encoding: "utf8" });
  const rows = listing.matchAll(/^\s*- (\S+)(?: \[(.*)\])?/gm);
  return new Map(rows.map(([, name, revisions = ""]) => [name, revisions.split(",")]));
}

export const runScenario = (home, url, scenario, revision) => run(home, ["server", "--url", url], scenario, revision);

// The suite serves the scenario, and starts client.js with its URL.
export function runClientScenario(home, scenario, revision) {
  const command = `"${process.execPath}" "${join(import.meta.dirname, "client.js")}"`;
  return run(home, ["client", "--command", command, "--timeout", "100000"], scenario, revision);
}

// Gives the scenario's checks. The exit code says less: warnings and skipped checks don't change it.
async function run(home, side, scenario, revision) {
  const folder = mkdtempSync(join(home.root, "checks-"));
  const version = revision === "extension" ? [] : ["--spec-version", revision];
  const args = [...side, "--scenario", scenario, ...version, "-o", folder];
  const { CORDON, CORDON_GUESTS } = process.env;
  const options = { cwd: home.project, env: { ...home.env, CORDON, CORDON_GUESTS }, timeout: 120_000 };
  const output = await new Promise((resolve) => {
    execFile(process.execPath, [suite, ...args], options, (_, stdout, stderr) => resolve(stdout + stderr));
  });
  const report = readdirSync(folder, { recursive: true }).find((path) => path.endsWith("checks.json"));
  if (!report) throw new Error(`the suite wrote no checks:\n${output}`);
  return JSON.parse(readFileSync(join(folder, report)));
}
