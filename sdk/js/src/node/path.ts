/** `node:path`. Naming its functions lets the build report one that is missing. */

import path from "path-browserify";

export const { basename, delimiter, dirname, extname, format, isAbsolute, join } = path;
export const { normalize, parse, posix, relative, resolve, sep } = path;

export default path;
