// Terminals need Ctrl and Alt with a letter, and browsers Ctrl and Ctrl+Shift. On a Mac, Option types characters.

import { isCommand, isMac } from "../ui/keys.ts";

export const SHORTCUTS = {
  palette: ["K", "Run a command"],
  file: ["F", "Open a file"],
  channel: ["G", "Go to a channel"],
  previousTab: ["H", "Previous tab"],
  nextTab: ["L", "Next tab"],
  nextPane: ["J", "Next pane"],
  addRight: ["R", "Add a pane to the right"],
  addBelow: ["D", "Add a pane below"],
  maximize: ["M", "Maximise or restore the pane"],
  close: ["Q", "Close the pane"],
  sidebar: ["S", "Show or hide the sidebar"],
  side: ["E", "Show or hide the side view"],
} as const;

export type Shortcut = keyof typeof SHORTCUTS;

export const keysOf = (name: Shortcut): string => `${isMac ? "⌃⇧" : "Alt+Shift+"}${SHORTCUTS[name][0]}`;

export function shortcutOf(event: KeyboardEvent): Shortcut | undefined {
  const isTerminals = !isMac && (event.target as Element).closest(".xterm") !== null;
  if (isCommand(event, "p") && !isTerminals) return "file";
  if (!event.shiftKey || event.metaKey || event.ctrlKey !== isMac || event.altKey === isMac) return undefined;
  // A layout without Latin letters goes by the key's position.
  const letter = /^[a-z]$/i.test(event.key)
    ? event.key.toUpperCase()
    : /^\p{L}$/u.test(event.key) && event.code.slice(3);
  return (Object.keys(SHORTCUTS) as Shortcut[]).find((name) => SHORTCUTS[name][0] === letter);
}
