/** `node:fs/promises`. */

import * as files from "./files.ts";
import * as folders from "./folders.ts";

export * as default from "./fs-promises.ts";
export { constants } from "./files.ts";

function promised<A extends unknown[], R>(operation: (...args: A) => R): (...args: A) => Promise<R> {
  return async (...args) => operation(...args);
}

export const appendFile = promised(files.appendFileSync);
export const copyFile = promised(files.copyFileSync);
export const readFile = promised(files.readFileSync);
export const writeFile = promised(files.writeFileSync);
export const access = promised(folders.accessSync);
export const lstat = promised(folders.lstatSync);
export const mkdir = promised(folders.mkdirSync);
export const readdir = promised(folders.readdirSync);
export const readlink = promised(folders.readlinkSync);
export const rename = promised(folders.renameSync);
export const rm = promised(folders.rmSync);
export const rmdir = promised(folders.rmdirSync);
export const stat = promised(folders.statSync);
export const unlink = promised(folders.unlinkSync);
