/** Node's own code for showing values, as `node-inspect-extracted` publishes it. */

// The package lists the members of `Atomics` as it loads, and neither engine has that.
const lacksAtomics = !("Atomics" in globalThis);
if (lacksAtomics) Reflect.set(globalThis, "Atomics", {});
// eslint-disable-next-line @typescript-eslint/no-require-imports -- An import would come before the line above.
const library = require("node-inspect-extracted") as typeof import("node:util");
if (lacksAtomics) Reflect.deleteProperty(globalThis, "Atomics");

export const { format, formatWithOptions, inspect, stripVTControlCharacters } = library;
