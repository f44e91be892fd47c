import assert from "node:assert/strict";
import { eventually } from "./until.js";

/** Stands between a window and the daemon on the bridge's socket, to watch it and to give commands that the daemon wouldn't. */
export class Tap {
  /** What the window has sent. */
  frames = [];
  #window;
  #injected = 0;

  attach = (page) =>
    page.routeWebSocket("**/api/ws/ui", (window) => {
      const daemon = window.connectToServer();
      this.#window = window;
      window.onMessage((text) => {
        const frame = JSON.parse(text);
        this.frames.push(frame);
        if (!frame.id?.startsWith("injected-")) daemon.send(text);
        else if (frame.type === "step") window.send(JSON.stringify({ type: "go", id: frame.id }));
        else if (frame.type === "delegate")
          window.send(JSON.stringify({ type: "done", id: frame.id, result: { op: "", ok: true } }));
      });
    });

  /** Lets every step go. Gives the results, and the types of the frames that the window sent for them. */
  async inject(steps, restricted = false) {
    const id = `injected-${++this.#injected}`;
    this.#window.send(JSON.stringify({ type: "command", id, steps, timeout_ms: 60_000, restricted }));
    return eventually(() => {
      const own = this.frames.filter((frame) => frame.id === id);
      assert.equal(own.at(-1)?.type, "result");
      return { results: own.at(-1).results, sent: own.map(({ type }) => type) };
    });
  }

  /** Resolves once the window has handed a step to the daemon so many times. */
  delegated(count) {
    return eventually(() => assert.ok(this.frames.filter(({ type }) => type === "delegate").length >= count));
  }
}
