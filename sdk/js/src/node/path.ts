/** `node:path`. Naming its functions lets the build report one that is missing. */

import path from "path-browserify";

export const { basename, delimiter, dirname, extname, format, isAbsolute, join } = path;
export const { normalize, parse, posix, relative, resolve, sep } = path;

export const toNamespacedPath = (name: string): string => name;

// The package has `null` for Windows's functions, where their absence should show.
Reflect.deleteProperty(path, "win32");

export default Object.assign(path, { toNamespacedPath });
