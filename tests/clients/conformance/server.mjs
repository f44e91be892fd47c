// An MCP server with the tools, prompts and resources that the suite calls by name. It has no dependencies, and runs
// confined. With the argument `stateless` it has no `initialize`, and asks its questions in its answers.

import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { everyKeyword } from "./schema.mjs";

const isStateless = process.argv.includes("stateless");
const string = { type: "string" };
const text = (words = "Some words.") => ({ type: "text", text: words });
const image = { type: "image", data: btoa("\x89PNG"), mimeType: "image/png" };
const embedded = (uri = "test://note") => ({ type: "resource", resource: { uri, mimeType: "text/plain", text: "A note." } });
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const notify = (method, params) => send({ method: `notifications/${method}`, params });

const form = (properties, message = "Please answer.") => ({
  method: "elicitation/create",
  params: { message, requestedSchema: { type: "object", properties } },
});
const sample = (words) => ({
  method: "sampling/createMessage",
  params: { messages: [{ role: "user", content: text(words) }], maxTokens: 100 },
});

// Thrown by a stateless server that has yet to get its answers.
class InputRequired {
  constructor(inputRequests, requestState) {
    this.result = { resultType: "input_required", inputRequests, requestState };
  }
}

const waiting = new Map();

// Gives the answers to some questions, by key.
async function ask(params, questions) {
  const keys = Object.keys(questions);
  if (isStateless) {
    const known = { ...JSON.parse(params.requestState ?? "{}"), ...params.inputResponses };
    if (keys.every((key) => known[key]?.constructor === Object)) return known;
    throw new InputRequired(questions, JSON.stringify(known));
  }
  const one = (key) =>
    new Promise((resolve) => {
      const id = `${key}-${Math.random()}`;
      waiting.set(id, (answer) => resolve([key, answer]));
      send({ id, ...questions[key] });
    });
  return Object.fromEntries(await Promise.all(keys.map(one)));
}

const asking = (questions) => async (params) => [text(`state-ok ${JSON.stringify(await ask(params, questions))}`)];
const choices = ["a", "b"];
const titled = choices.map((choice) => ({ const: choice, title: choice.toUpperCase() }));

async function inSteps(report) {
  for (const step of [0, 50, 100]) {
    report(step);
    await sleep(30);
  }
  return [text()];
}

const tools = {
  simple_text: () => [text()],
  image_content: () => [image],
  audio_content: () => [{ type: "audio", data: btoa("RIFF"), mimeType: "audio/wav" }],
  embedded_resource: () => [embedded()],
  multiple_content_types: () => [text(), image, embedded()],
  error_handling: () => ({ content: [text("This tool always fails.")], isError: true }),
  tool_with_progress: ({ _meta }) =>
    inSteps((progress) => notify("progress", { progressToken: _meta?.progressToken, progress, total: 100 })),
  tool_with_logging: () => inSteps((step) => notify("message", { level: "info", data: `At ${step}.` })),
  logging_tool: (params) => tools.tool_with_logging(params),
  custom_headers: () => [text()],
  streaming_elicitation: () => [text()],
  reconnection: () => [text()],
  schema_2020_12_tool: () => [text()],
  sampling: (params) => asking({ answer: sample(params.arguments.prompt) })(params),
  elicitation: (params) => asking({ answer: form({ username: string, email: string }, params.arguments.message) })(params),
  elicitation_sep1034_defaults: asking({
    answer: form({
      name: { type: "string", default: "John Doe" },
      age: { type: "integer", default: 30 },
      score: { type: "number", default: 95.5 },
      status: { type: "string", enum: ["active", "inactive", "pending"], default: "active" },
      verified: { type: "boolean", default: true },
    }),
  }),
  elicitation_sep1330_enums: asking({
    answer: form({
      untitledSingle: { type: "string", enum: choices },
      titledSingle: { type: "string", oneOf: titled },
      legacyEnum: { type: "string", enum: choices, enumNames: ["A", "B"] },
      untitledMulti: { type: "array", items: { type: "string", enum: choices } },
      titledMulti: { type: "array", items: { anyOf: titled } },
    }),
  }),
  input_required_result_elicitation: asking({ user_name: form({ name: string }) }),
  input_required_result_sampling: asking({ capital_question: sample("Name a capital.") }),
  input_required_result_list_roots: asking({ client_roots: { method: "roots/list", params: {} } }),
  input_required_result_request_state: asking({ confirm: form({ ok: { type: "boolean" } }) }),
  input_required_result_tampered_state: asking({ confirm: form({ ok: { type: "boolean" } }) }),
  input_required_result_capabilities: asking({ greeting: sample("Greet me.") }),
  input_required_result_multiple_inputs: asking({
    user_name: form({ name: string }),
    greeting: sample("Greet me."),
    client_roots: { method: "roots/list", params: {} },
  }),
  input_required_result_multi_round: async (params) => {
    await ask(params, { step1: form({ name: string }) });
    return asking({ step2: form({ color: string }) })(params);
  },
};

const schemas = {
  schema_2020_12_tool: everyKeyword,
  custom_headers: { type: "object", properties: { region: { ...string, "x-mcp-header": "Region" } } },
};

const prompts = {
  simple_prompt: () => [text()],
  prompt_with_arguments: (params) => [text(Object.values(params.arguments).join(" "))],
  prompt_with_embedded_resource: (params) => [embedded(params.arguments.resourceUri), text()],
  prompt_with_image: () => [image, text()],
  input_required_result_prompt: asking({ user_context: form({ context: string }) }),
};

const resources = ["static-text", "static-binary", "watched-resource"];

// The suite wants one tool whose name starts with `json_`, so the server is installed a second time under that name.
const capabilities = process.argv.includes("json")
  ? { tools: {} }
  : { tools: {}, prompts: {}, resources: { subscribe: true }, completions: {}, logging: {} };
const about = (name) => ({ name, description: `Plays ${name}.` });

function read({ uri }) {
  if (uri.endsWith("binary")) return { contents: [{ uri, mimeType: image.mimeType, blob: image.data }] };
  if (resources.includes(uri.slice("test://".length)) || uri.startsWith("test://template/")) {
    return { contents: [{ uri, mimeType: "text/plain", text: `This is ${uri}.` }] };
  }
  throw { code: -32002, message: "no such resource", data: { uri } };
}

const methods = {
  [isStateless ? "server/discover" : "initialize"]: () => ({
    protocolVersion: "2025-11-25",
    supportedVersions: ["2026-07-28"],
    serverInfo: { name: "conformance", version: "1" },
    capabilities,
  }),
  "tools/list": () => ({
    tools: Object.keys(tools).map((name) => ({ ...about(name), inputSchema: schemas[name] ?? { type: "object" } })),
  }),
  "tools/call": async (params) => {
    const result = await tools[params.name](params);
    return Array.isArray(result) ? { content: result } : result;
  },
  "prompts/list": () => ({ prompts: Object.keys(prompts).map(about) }),
  "prompts/get": async (params) => ({
    messages: (await prompts[params.name](params)).map((content) => ({ role: "user", content })),
  }),
  "resources/list": () => ({ resources: resources.map((name) => ({ ...about(name), uri: `test://${name}` })) }),
  "resources/templates/list": () => ({ resourceTemplates: [{ ...about("data"), uriTemplate: "test://template/{id}/data" }] }),
  "resources/read": read,
  "resources/subscribe": () => ({}),
  "resources/unsubscribe": () => ({}),
  "subscriptions/listen": () => new Promise(() => {}),
  "completion/complete": () => ({ completion: { values: ["paris"], total: 1, hasMore: false } }),
};

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params = {}, result, error } = JSON.parse(line);
  if (!method) return waiting.get(id)(result ?? error);
  if (id === undefined) return;
  if (!methods[method]) return send({ id, error: { code: -32601, message: "no such method" } });
  try {
    send({ id, result: await methods[method](params) });
  } catch (thrown) {
    send(thrown instanceof InputRequired ? { id, result: thrown.result } : { id, error: { code: -32603, message: `${thrown}`, ...thrown } });
  }
});
