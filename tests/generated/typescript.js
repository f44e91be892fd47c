// Reads JSON Schemas by name from standard input, and prints them as one TypeScript module.

import { json } from "node:stream/consumers";
import { compile } from "json-schema-to-typescript";

const { definitions, constants } = await json(process.stdin);

// A field that has a comment and a named type keeps that type's name, instead of getting a numbered copy of it.
function byName(_, schema) {
  const [only, ...others] = schema?.allOf ?? schema?.anyOf ?? [];
  const reference = schema?.$ref ?? (others.length === 0 ? only?.$ref : undefined);
  return reference ? { description: schema.description, tsType: reference.split("/").at(-1) } : schema;
}

const options = { additionalProperties: false, bannerComment: "", style: { printWidth: 110 } };
const parts = ["// Generated from host/protocol by `CORDON_REGENERATE=1 cargo test -p cordon-generated`. Don't edit it.\n"];
for (const name of Object.keys(definitions).sort()) {
  parts.push(await compile(JSON.parse(JSON.stringify(definitions[name]), byName), name, options));
}
process.stdout.write([...parts, constants].join("\n"));
