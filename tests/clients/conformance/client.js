// The client that the suite's client scenarios run: it installs the scenario's server, logs in when asked to, and calls every tool.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

import { Home, program } from "../support/home.js";

// A server that is never satisfied would otherwise have its user log in for ever.
const MAX_LOGINS = 3;

const url = process.argv.at(-1);
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const home = new Home();
const options = { cwd: home.project, env: home.env };
let logins = 0;

// Stands in for the user and the browser. The suite's login page redirects at once.
async function logIn() {
  const client = context.client_id ? ["--client-id", context.client_id, "--client-secret"] : [];
  const login = spawn(program, ["ext", "login", "far", ...client], options);
  login.stdin.end(context.client_secret ?? "");
  const exited = once(login, "exit");
  for await (const line of createInterface(login.stderr)) {
    if (line.startsWith("http")) await fetch(line);
    else console.error(line);
  }
  const [code] = await exited;
  return code === 0;
}

async function withLogin(attempt) {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      console.error(error.message);
      const asksForLogin = error.message.includes("cordon ext login");
      if (!asksForLogin || logins++ === MAX_LOGINS || !(await logIn())) throw error;
    }
  }
}

async function listTools() {
  const { tools, notes } = await home.json("ext", "inspect", "far");
  if (tools.length === 0) throw new Error(`it has no tools: ${notes}`);
  return tools;
}

function call(name, args) {
  const called = promisify(execFile)(program, ["tool", name], options);
  called.child.stdin.end(JSON.stringify(args));
  return called;
}

function callsOf(tool) {
  const given = context.toolCalls?.filter(({ name }) => tool.name === `far_${name}`);
  const examples = { number: 2, integer: 2, string: "text", boolean: true };
  const properties = Object.entries(tool.inputSchema.properties ?? {});
  const made = Object.fromEntries(properties.map(([name, { type }]) => [name, examples[type]]));
  return given?.map((call) => call.arguments) ?? [made];
}

try {
  await home.install(`mcp:${url}`, "--name", "far");
  for (const tool of await withLogin(listTools)) {
    for (const args of callsOf(tool)) {
      await withLogin(() => call(tool.name, args));
    }
  }
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  await home.remove();
}
