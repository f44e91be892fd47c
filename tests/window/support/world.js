// A throwaway user with a project, a daemon and a tmux server of their own.

import assert from "node:assert/strict";
import { execFile, execFileSync, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { promisify } from "node:util";
import { eventually, PATIENCE_MS } from "./until.js";

export function required(variable) {
  if (!process.env[variable]) throw new Error(`${variable} is not set; use tests/run to run these tests`);
  return resolve(process.env[variable]);
}

/** Compiling the built-ins takes seconds, so each world passes its compiled code on to the next. */
const COMPILED = join(required("CORDON_GUESTS"), "compiled-for-window");

export class World {
  root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "cordon-window-")));
  user = join(this.root, "user");
  project = join(this.user, "app");
  bin = join(this.root, "bin");
  stateFolder = join(this.user, ".local/state/cordon");
  #compiled = join(this.user, ".cache/cordon/compiled");
  env = {
    HOME: this.user,
    // Only what is linked into `bin` can be found as an assistant.
    PATH: [
      this.bin,
      required("CORDON_CONTAINER_PATH"),
      required("CORDON_TERMINAL_PATH"),
      "/usr/bin",
      "/bin",
    ].join(":"),
    TMUX_TMPDIR: this.root,
    LANG: "C.UTF-8",
    SHELL: "/bin/bash",
  };

  constructor() {
    for (const folder of [this.project, this.bin]) fs.mkdirSync(folder, { recursive: true });
    if (fs.existsSync(COMPILED)) fs.cpSync(COMPILED, this.#compiled, { recursive: true });
    this.write(
      "../.gitconfig",
      "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n",
    );
  }

  async #run(args, input) {
    const options = { cwd: this.project, env: this.env, timeout: 2 * PATIENCE_MS };
    const running = promisify(execFile)(required("CORDON"), args, options);
    running.child.stdin.end(input);
    return (await running).stdout.trim();
  }

  cordon(...args) {
    return this.#run(args);
  }

  tool(name, input) {
    return this.#run(["tool", name], JSON.stringify(input));
  }

  async json(...args) {
    return JSON.parse(await this.cordon(...args, "--json"));
  }

  path(path) {
    return resolve(this.project, path);
  }

  write(path, text, mode) {
    fs.mkdirSync(dirname(this.path(path)), { recursive: true });
    fs.writeFileSync(this.path(path), text, { mode });
  }

  read(path) {
    return fs.readFileSync(this.path(path), "utf8");
  }

  has(path) {
    return fs.existsSync(this.path(path));
  }

  git(...args) {
    return execFileSync("git", args, { cwd: this.project, env: this.env, encoding: "utf8" }).trim();
  }

  commitAll(subject) {
    if (!this.has(".git")) this.git("init");
    this.git("add", ".");
    this.git("commit", "--allow-empty", "-m", subject);
  }

  async newChannel(...args) {
    return (await this.json("channel", "new", ...args)).channel_id;
  }

  async otherProject() {
    fs.mkdirSync(this.path("../other"));
    return this.newChannel(this.path("../other"));
  }

  async access() {
    return (this.owner ??= await this.json("token"));
  }

  async request(method, path, body, token) {
    const owner = await this.access();
    const headers = {
      authorization: `Bearer ${token ?? owner.token}`,
      "content-type": "application/json",
      connection: "close",
    };
    const response = await fetch(owner.url + path, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    return {
      status: response.status,
      body: response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : text,
    };
  }

  async get(path, token) {
    const { status, body } = await this.request("GET", path, undefined, token);
    assert.equal(status, 200, JSON.stringify(body));
    return body;
  }

  command(steps, { token, ...options } = {}) {
    return this.request(
      "POST",
      "/api/ui/commands",
      { timeout: `${PATIENCE_MS}ms`, steps, ...options },
      token,
    );
  }

  /** Every step must succeed. Gives their results. */
  async run(...steps) {
    const { status, body } = await this.command(steps);
    assert.ok(
      status === 200 && body.results.length === steps.length && body.results.at(-1).ok,
      JSON.stringify(body),
    );
    return body.results;
  }

  /** The last step must be the one that fails. Gives its error. */
  async failure(...steps) {
    const { status, body } = await this.command(steps);
    assert.equal(status, 200, JSON.stringify(body));
    assert.deepEqual(
      body.results.map(({ ok }) => ok),
      steps.map((step) => step !== steps.at(-1)),
      JSON.stringify(body),
    );
    return body.results.at(-1).error;
  }

  async windows(token) {
    return (await this.get("/api/ui/state", token)).clients;
  }

  /** What the window that would get a command shows. */
  async state() {
    return (await this.windows())[0]?.state;
  }

  async paneIds() {
    return (await this.state()).panes.map(({ id }) => id);
  }

  layout(channel = "ch-1") {
    return this.get(`/api/channels/${channel}/layout`);
  }

  #tmux(...args) {
    const options = { env: this.env, encoding: "utf8" };
    return spawnSync("tmux", ["-S", join(this.stateFolder, "panes.sock"), ...args], options).stdout;
  }

  #database(use) {
    const database = new DatabaseSync(join(this.stateFolder, "channels.db"), { timeout: PATIENCE_MS });
    try {
      return use(database);
    } finally {
      database.close();
    }
  }

  /** The panes that the daemon keeps a terminal for. */
  terminals() {
    return this.#database((database) =>
      database
        .prepare("SELECT pane FROM terminals ORDER BY pane")
        .all()
        .map(({ pane }) => pane),
    );
  }

  /** Stores finished messages in the first channel, with ids from 1. A window sees them when it next loads the chat. */
  seed(messages) {
    this.#database((database) => {
      const insert = database.prepare("INSERT INTO messages (id, channel, body) VALUES (?, 1, ?)");
      const time = new Date().toISOString();
      let turn = 1;
      database.exec("BEGIN IMMEDIATE");
      messages.forEach((message, index) => {
        const id = index + 1;
        if (message.author === "user") turn = id;
        insert.run(id, JSON.stringify({ id, turn, status: "done", time, ...message }));
      });
      database.exec("COMMIT");
    });
  }

  async remove() {
    await this.cordon("daemon", "stop");
    this.#tmux("kill-server");
    if (fs.existsSync(this.#compiled)) fs.cpSync(this.#compiled, COMPILED, { recursive: true, force: false });
    // A container that is ending removes its own files meanwhile, at which rmSync stops without an error.
    await eventually(() => {
      fs.rmSync(this.root, { recursive: true, force: true });
      assert.ok(!fs.existsSync(this.root));
    });
  }
}
