// The tools that the suite calls by name, played by the `scripted` guest or by a confined server.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { guest } from "../support/home.js";
import { everyKeyword } from "./schema.mjs";

const string = { type: "string" };
const text = { text: "Some words." };
const image = { image: [0x89, 0x50, 0x4e, 0x47], type: "image/png" };
const audio = { kind: "audio", fields: { data: btoa("RIFF"), mimeType: "audio/wav" } };
const resource = {
  kind: "resource",
  fields: { resource: { uri: "test://note", mimeType: "text/plain", text: "A note." } },
};

const extensions = {
  test: {
    simple_text: { content: [text] },
    image_content: { content: [image] },
    audio_content: { content: [audio] },
    embedded_resource: { content: [resource] },
    multiple_content_types: { content: [text, image, resource] },
    error_handling: { error: "This tool always fails." },
    tool_with_progress: { progress: [0, 50, 100].map((done) => [done, 100]), content: [text] },
    custom_headers: {
      schema: { type: "object", properties: { region: { ...string, "x-mcp-header": "Region" } } },
    },
    // The suite only checks what the streams of these three calls carry.
    logging_tool: { content: [text] },
    streaming_elicitation: { content: [text] },
    reconnection: { content: [text] },
  },
  json: { schema_2020_12_tool: { schema: everyKeyword } },
};

export async function installComponents(home) {
  for (const [name, tools] of Object.entries(extensions)) {
    const folder = join(home.root, name);
    const packed = join(folder, "packed.wasm");
    const script = JSON.stringify(Object.entries(tools).map(([name, tool]) => ({ name, ...tool })));
    mkdirSync(folder);
    writeFileSync(
      join(folder, "cordon.toml"),
      `format = 1\nname = "${name}"\nversion = "0.1.0"\n[settings]\ntools = '${script}'\n`,
    );
    await home.cordon("ext", "build", folder, "--component", guest("scripted"), "-o", packed);
    await home.install(packed);
  }
}

export async function installServer(home, ...args) {
  const script = join(import.meta.dirname, "server.mjs");
  for (const name of Object.keys(extensions)) {
    await home.install(`exec:${process.execPath}`, "--name", name, "--grant", "inference", "--", script, name, ...args);
  }
}
