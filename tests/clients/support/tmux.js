// A home with a tmux server of its own, at the place that is the default for that home alone.

import { execFile } from "node:child_process";
import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";

import { Home } from "./home.js";

export class TmuxHome extends Home {
  socket = join(this.env.TMUX_TMPDIR, `tmux-${process.getuid()}`, "default");

  /** With a shell in the session `work` for each title. It is removed when the test ends. */
  static async start(t, titles = ["Tests"]) {
    const home = new TmuxHome();
    t.after(() => home.remove());
    mkdirSync(dirname(home.socket), { mode: 0o700 });
    for (const [index, title] of titles.entries()) {
      const open = index === 0 ? ["new-session", "-s", "work"] : ["new-window", "-t", "work:"];
      const pane = await home.tmux(...open, "-d", "-P", "-F", "#{pane_id}", "bash", "--noprofile", "--norc");
      await home.tmux("select-pane", "-t", pane, "-T", title);
    }
    return home;
  }

  async tmux(...args) {
    const options = { cwd: this.project, env: this.env, timeout: 120_000 };
    return (await promisify(execFile)("tmux", ["-S", this.socket, "-f", "/dev/null", ...args], options)).stdout.trim();
  }

  async remove() {
    // The test may have ended it.
    await this.tmux("kill-server").catch(() => {});
    await super.remove();
  }
}
