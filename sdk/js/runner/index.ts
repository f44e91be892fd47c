/** The Node layer for servers: the functions that `guests/node-runner` calls. */

import "./globals.ts";

import * as loop from "./loop.ts";
import { Module } from "./modules/commonjs.ts";
import { evaluate, orderOfEvaluation } from "./modules/esm.ts";
import { formatOf, setTree, urlOf } from "./modules/files.ts";
import { type Obstacle, prepare } from "./modules/prepare.ts";
import { native } from "./native.ts";
import { releaseOutput } from "./output.ts";
import { completeProcess, markStart, process } from "./process.ts";
import { reliance, surroundRun, surroundRunAhead } from "./surroundings.ts";

export { bindToContext } from "./context.ts";
export { trackRejection } from "./loop.ts";
export { fillMeta, resolveImport, sourceOf } from "./modules/esm.ts";

/** Node's code for a top-level `await` that can never end. */
const UNSETTLED = 13;

let entry = "";
let isEntryWaiting = false;

/** A server's whole life, in steps. Between two the engine's stack is empty, so the heap can be saved there. */
function* live(): Generator<void, void> {
  try {
    if (formatOf(entry) === "module") yield* evaluateModules();
    else Module._load(entry, undefined, true);
  } catch (thrown) {
    loop.failures.onException(thrown);
  }
  loop.settle();
  do {
    while (loop.isAlive()) {
      yield;
      loop.turn();
    }
    yield;
    loop.runTask(() => process.emit("beforeExit", Number(process.exitCode ?? 0)));
  } while (loop.isAlive());
  process.exit(process.exitCode ?? (isEntryWaiting ? UNSETTLED : 0));
}

function* evaluateModules(): Generator<void, void> {
  const url = urlOf(entry);
  for (const imported of orderOfEvaluation(url).filter((other) => other !== url)) {
    // The entry fails too if this does.
    evaluate(imported).promise.catch(() => {});
    yield;
  }
  const { promise } = evaluate(url);
  isEntryWaiting = true;
  promise.finally(() => (isEntryWaiting = false)).catch(loop.failures.onException);
  yield;
  // Node evaluates modules in a promise's job, so other jobs come before ticks.
  loop.runJobs();
}

const steps = live();

export function load(tree: string, path: string, isVouched: boolean): Obstacle | undefined {
  completeProcess();
  setTree(tree);
  const prepared = prepare(path, isVouched);
  if (typeof prepared !== "string") return prepared;
  entry = prepared;
  return undefined;
}

export function runAhead(
  command: string[] | undefined,
  directory: string,
  variables: [string, string?][],
  most: number,
): typeof reliance {
  surroundRunAhead(command, directory, variables);
  for (let done = 0; done < most; done++) {
    steps.next();
    native.finishStep();
  }
  return reliance;
}

export function run(command: string[], directory: string, variables: [string, string][]): void {
  markStart();
  surroundRun(command, directory, variables);
  releaseOutput();
  while (!steps.next().done);
}
