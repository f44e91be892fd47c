// Files of packages that have no types. Each is given the types of the built-in that it stands for where it is imported.

declare module "@pkgjs/parseargs";
declare module "events/events.js";
declare module "readable-stream/lib/stream.js";
declare module "string_decoder/lib/string_decoder.js";
declare module "unenv/node/*";
