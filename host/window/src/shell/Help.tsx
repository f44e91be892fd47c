import type { VNode } from "preact";
import { closeDialog, Dialog } from "../ui/dialog.tsx";
import { COMMAND, isMac } from "../ui/keys.ts";
import { keysOf, type Shortcut, SHORTCUTS } from "./shortcuts.ts";

const GROUPS: Record<string, string[][]> = {
  Anywhere: (Object.keys(SHORTCUTS) as Shortcut[]).map((name) => [SHORTCUTS[name][1], keysOf(name)]),
  "In a pane": [
    ["Send a message", "Enter"],
    ["New line, in a chat or an agent", "Shift+Enter"],
    ["Open a file, except from a terminal", `${COMMAND}P`],
    ["Save the file", `${COMMAND}S`],
    ["Find in the file", `${COMMAND}F`],
    ["Leave the editor", "Esc, Tab"],
    ["Copy from a terminal", isMac ? "⌘C" : "Ctrl+Shift+C"],
    ["Paste into a terminal", isMac ? "⌘V" : "Ctrl+Shift+V"],
    ["Follow a terminal's link", `${COMMAND}click`],
    ["Zoom a canvas", "Ctrl+wheel"],
    ["Move a tile, from its title", "Arrows"],
    ["Resize a tile, from its title", "Shift+arrows"],
  ],
};

export function Help(): VNode {
  return (
    <Dialog label="Keyboard shortcuts" kind="help">
      <form onSubmit={(event) => event.preventDefault()}>
        <h2>Keyboard shortcuts</h2>
        <div class="columns">
          {Object.entries(GROUPS).map(([title, rows]) => (
            <section>
              <h3 class="group-title">{title}</h3>
              <dl>
                {rows.map(([what, keys]) => (
                  <div>
                    <dt>{what}</dt>
                    <dd>
                      <kbd>{keys}</kbd>
                    </dd>
                  </div>
                ))}
              </dl>
            </section>
          ))}
        </div>
        <footer>
          <a href="/window/licenses.txt" target="_blank" rel="noopener">
            Licences
          </a>
          <button type="button" autofocus onClick={closeDialog}>
            Close
          </button>
        </footer>
      </form>
    </Dialog>
  );
}
