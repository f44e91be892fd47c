/** `node:fs/promises`. */

import { buffer } from "../stream-consumers.ts";
import * as content from "./content.ts";
import { promised } from "./deferred.ts";
import { OPEN_FLAGS, openSync } from "./descriptors.ts";
import * as folders from "./folders.ts";
import { Dir, FileHandle } from "./handles.ts";
import * as status from "./status.ts";

export const constants = {
  F_OK: 0,
  R_OK: 4,
  W_OK: 2,
  X_OK: 1,
  COPYFILE_EXCL: content.COPYFILE_EXCL,
  ...OPEN_FLAGS,
};

/** These forms also take their data from a stream or a list. */
function fromAnySource(write: typeof content.writeFileSync) {
  return async (...[target, data, options]: Parameters<typeof write>): Promise<void> => {
    const isWhole = typeof data !== "object" || data === null || ArrayBuffer.isView(data);
    const isSource = !isWhole && (Symbol.asyncIterator in data || Symbol.iterator in data);
    return promised(write)(target, isSource ? await buffer(data) : data, options);
  };
}

export const appendFile = fromAnySource(content.appendFileSync);
export const writeFile = fromAnySource(content.writeFileSync);
export const copyFile = promised(content.copyFileSync);
export const readFile = promised(content.readFileSync);
export const truncate = promised(content.truncateSync);

export const access = promised(status.accessSync);
export const chmod = promised(status.chmodSync);
export const lstat = promised(status.lstatSync);
export const lutimes = promised(status.lutimesSync);
export const readlink = promised(status.readlinkSync);
export const realpath = promised(status.realpathSync);
export const stat = promised(status.statSync);
export const utimes = promised(status.utimesSync);

export const link = promised(folders.linkSync);
export const mkdir = promised(folders.mkdirSync);
export const mkdtemp = promised(folders.mkdtempSync);
export const readdir = promised(folders.readdirSync);
export const rename = promised(folders.renameSync);
export const rm = promised(folders.rmSync);
export const rmdir = promised(folders.rmdirSync);
export const symlink = promised(folders.symlinkSync);
export const unlink = promised(folders.unlinkSync);

export const open = promised((...args: Parameters<typeof openSync>) => new FileHandle(openSync(...args)));
export const opendir = promised((...args: ConstructorParameters<typeof Dir>) => new Dir(...args));

export * as default from "./promises.ts";
