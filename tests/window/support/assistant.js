// The tests' own Claude Code, with a made-up key, talking to the scripted model on loopback.

import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { required } from "./world.js";

/** What the model says when its script has run out. */
export const ANSWER = "THE-TURN-HAS-ENDED";

export const bash = (command) => ({ tool: "Bash", input: { command } });

/** Call it before anything starts the daemon. */
export async function installAssistant({ world, defer }) {
  const model = spawn("python3", ["-B", join(import.meta.dirname, "model.py")], {
    env: { PATH: process.env.PATH, PYTHONPATH: join(import.meta.dirname, "../../assistants") },
    stdio: ["pipe", "pipe", "inherit"],
  });
  defer(() => model.stdin.end());
  const lines = createInterface(model.stdout)[Symbol.asyncIterator]();
  const { url, program, variables, login } = JSON.parse((await lines.next()).value);

  symlinkSync(
    realpathSync(join(required("CORDON_ASSISTANTS"), "node_modules", program)),
    join(world.bin, "claude"),
  );
  Object.assign(world.env, variables);
  const home = join(
    world.stateFolder,
    "workspaces",
    createHash("sha256").update(world.project).digest("hex").slice(0, 16),
  );
  await world.cordon("channel", "grant", await world.newChannel(), `net-private:${new URL(url).host}`);
  for (const [path, text] of Object.entries(login)) world.write(join(home, path), text);

  async function ask(request) {
    model.stdin.write(`${JSON.stringify(request)}\n`);
    return JSON.parse((await lines.next()).value);
  }
  return {
    /** For each prompt, the model's calls and its reply. Of the prompts in a conversation, the one listed first counts. */
    plays: (turns) => ask({ turns }),
    /** All the text of the last request for that prompt. */
    heard: (prompt) => ask({ prompt }),
  };
}
