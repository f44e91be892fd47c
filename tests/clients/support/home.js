// A throwaway Cordon home and project, with a daemon of their own.

import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";

function required(variable) {
  if (!process.env[variable]) throw new Error(`${variable} is not set; use tests/run to run these tests`);
  return resolve(process.env[variable]);
}

export const program = required("CORDON");
const guests = required("CORDON_GUESTS");

export const guest = (name) => join(guests, `${name}.wasm`);

export class Home {
  root = realpathSync(mkdtempSync(join(tmpdir(), "cordon-")));
  project = join(this.root, "project");
  env = {
    PATH: [process.env.CORDON_CONTAINER_PATH, "/usr/bin", "/bin", process.env.CORDON_TERMINAL_PATH].filter(Boolean).join(":"),
    HOME: join(this.root, "user"),
    CORDON_HOME: join(this.root, "home"),
    TMUX_TMPDIR: this.root,
  };

  constructor() {
    mkdirSync(this.project);
    mkdirSync(this.env.HOME);
  }

  async cordon(...args) {
    const options = { cwd: this.project, env: this.env, timeout: 120_000 };
    return (await promisify(execFile)(program, args, options)).stdout.trim();
  }

  async json(...args) {
    return JSON.parse(await this.cordon(...args, "--json"));
  }

  install(file, ...flags) {
    return this.cordon("ext", "install", file, "--yes", ...flags);
  }

  async endpoint() {
    const token = await this.cordon("token", "--project", this.project);
    const { url } = await this.json("daemon", "status");
    return { url: new URL("/mcp", url), authorization: `Bearer ${token}` };
  }

  async remove() {
    await this.cordon("daemon", "stop");
    rmSync(this.root, { recursive: true });
  }
}
