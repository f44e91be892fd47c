import { execFile } from "node:child_process";
import { existsSync } from "node:fs";

/**
 * @typedef {object} Answer
 * @property {string} [context] Text for the model.
 * @property {string} [ask]
 * @property {string} [deny]
 * @property {string} [halt] Why the turn is to end.
 * @property {string} [notice] Text for the user.
 */

const FIELDS = ["context", "ask", "deny", "halt", "notice"];

/** @type {{ hook: string[], mcp: { command: string[], env: Record<string, string> } }} */
const WIRING = { hook: ["cordon-hook"], mcp: { command: ["cordon", "mcp"], env: {} } };

export const server = WIRING.mcp;

// Neither assistant limits how long a plugin may take. A script hook may run for ten minutes, and the hook command
// gives up by itself on a daemon that is silent.
const TIMEOUT_MS = 630_000;

const UNCHECKED =
  "Cordon could not check this call, so it did not run. Ask the user to run `cordon doctor` in a terminal.";

/**
 * Runs the hook. It fails with the hook's own explanation, if there is one.
 * @param {object} payload
 * @param {string} directory
 * @returns {Promise<Answer>}
 */
async function runHook(payload, directory) {
  const [program, ...args] = WIRING.hook;
  const cwd = existsSync(directory) ? directory : "/";
  const input = JSON.stringify(payload);
  /** @type {string} */
  const printed = await new Promise((resolve, reject) => {
    const hook = execFile(program, args, { cwd, maxBuffer: Infinity }, (error, stdout, stderr) => {
      clearTimeout(timer);
      if (error) reject(stderr.trim());
      else resolve(stdout);
    });
    const timer = setTimeout(() => {
      hook.kill("SIGKILL");
      reject();
    }, TIMEOUT_MS);
    // If it exits without reading, its status tells why.
    hook.stdin?.on("error", () => {}).end(input);
  });
  if (!printed.trim()) return {};
  const answer = JSON.parse(printed);
  const given = FIELDS.filter((field) => answer[field] && typeof answer[field] === "string");
  if (!given.length) throw new Error("not an answer");
  return Object.fromEntries(given.map((field) => [field, answer[field]]));
}

/**
 * Asks whether a tool may run. Any failure is a denial.
 * @param {object} payload
 * @param {string} directory
 * @returns {Promise<Answer>}
 */
export function judge(payload, directory) {
  return runHook(payload, directory).catch((failure) => ({
    deny: (typeof failure === "string" && failure) || UNCHECKED,
  }));
}

/**
 * Reports any other event. A failure is an empty answer.
 * @param {object} payload
 * @param {string} directory
 * @returns {Promise<Answer>}
 */
export function notify(payload, directory) {
  return runHook(payload, directory).catch(() => ({}));
}

/**
 * Leaves out images and other attachments.
 * @param {{ type: string }[]} parts
 */
export function textOnly(parts) {
  return parts.filter((part) => part.type === "text");
}

/** @param {(string | undefined)[]} texts */
export function paragraphs(...texts) {
  return texts.filter(Boolean).join("\n\n");
}
