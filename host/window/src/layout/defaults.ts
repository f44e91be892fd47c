import { type Branch, FORMAT, type Layout, type Panel } from "./model.ts";
import { leaf, split } from "./split.ts";

const only = (panel: Panel, flex = 1): Branch => leaf({ id: panel, panel }, flex);
const agent = (n: number): Branch =>
  leaf({ id: `docker-agent-${n}`, panel: "docker-agent", openMode: "fork" });
const shell = leaf({ id: "host-shell-0", panel: "host-shell" });

const ROOTS: Record<string, Branch> = {
  Chat: split("horizontal", [only("chat", 1.1), split("vertical", [only("git"), shell], 0.9)]),
  Editor: split("horizontal", [only("file-tree", 0.45), only("editor", 1.55)]),
  Memory: only("memory"),
  Git: only("git"),
  Extensions: split("horizontal", [only("extensions"), only("audit")]),
  Swarm: split("horizontal", [agent(1), agent(2), agent(3)]),
};

const tabs = Object.entries(ROOTS).map(([name, root], id) => ({ type: "split" as const, id, name, root }));

export const DEFAULT_LAYOUT: Layout = { format: FORMAT, tabs, nextTab: tabs.length, nextPane: 4 };
