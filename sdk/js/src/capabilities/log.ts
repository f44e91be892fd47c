/** The extension's log, which `cordon audit` shows. Each function takes what `console.log` does. */

import { write } from "cordon:ext/log@0.1.1";

import { format } from "../runtime/format.ts";
import { isBuilding } from "../runtime/phase.ts";

function at(level: Parameters<typeof write>[0]): (...values: unknown[]) => void {
  return (...values) => {
    if (!isBuilding()) write(level, format(values));
  };
}

export const debug = at("debug");
export const info = at("info");
export const warn = at("warn");
export const error = at("error");
