// Writes app.js, app.css and licenses.txt into the folder given.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { argv } from "node:process";
import { build } from "esbuild";

const folder = argv[2];

const { metafile } = await build({
  entryPoints: [
    { in: "src/main.tsx", out: "app" },
    { in: "src/styles/index.css", out: "app" },
  ],
  outdir: folder,
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome123", "firefox121", "safari17.5"],
  legalComments: "none",
  banner: { js: "// The licences of the libraries in this file are in licenses.txt." },
  metafile: true,
  logLevel: "warning",
});

function licence(library) {
  const { name, version } = JSON.parse(readFileSync(join(library, "package.json"), "utf8"));
  const file = readdirSync(library).find((file) => /^licen[cs]e/i.test(file));
  if (!file) throw new Error(`${name} has no licence file, so it can't be bundled`);
  return `${name} ${version}\n\n${readFileSync(join(library, file), "utf8").trim()}\n`;
}

const inputs = Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
const libraries = new Set(
  inputs.flatMap((input) => input.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []),
);
writeFileSync(
  join(folder, "licenses.txt"),
  [...libraries]
    .sort()
    .map(licence)
    .join(`\n${"-".repeat(80)}\n\n`),
);
