/** `node:fs`. */

import { guarded } from "../runtime/calls.ts";
import * as promises from "./fs-promises.ts";

export { Dirent, Stats } from "./entries.ts";
export * from "./files.ts";
export * from "./folders.ts";
export * as default from "./fs.ts";
export { promises };

type Callback<R> = (error: unknown, result?: R) => void;

function withCallback<A extends unknown[], R>(operation: (...args: A) => Promise<R>) {
  return (...args: [...A, Callback<R>]): void => {
    const callback = guarded(args.pop() as Callback<R>);
    operation(...(args as unknown[] as A)).then((result) => callback(null, result), callback);
  };
}

export const appendFile = withCallback(promises.appendFile);
export const copyFile = withCallback(promises.copyFile);
export const readFile = withCallback(promises.readFile);
export const writeFile = withCallback(promises.writeFile);
export const access = withCallback(promises.access);
export const lstat = withCallback(promises.lstat);
export const mkdir = withCallback(promises.mkdir);
export const readdir = withCallback(promises.readdir);
export const readlink = withCallback(promises.readlink);
export const rename = withCallback(promises.rename);
export const rm = withCallback(promises.rm);
export const rmdir = withCallback(promises.rmdir);
export const stat = withCallback(promises.stat);
export const unlink = withCallback(promises.unlink);
