// Changes to a layout. One that breaks a rule throws, with a message for the user or the bridge's caller.

import * as canvas from "./canvas.ts";
import { type Content, hasSession, type Layout, type Pane, type Placement, type Tab } from "./model.ts";
import * as split from "./split.ts";

const LONGEST_NAME = 80;

export const panesOf = (tab: Tab): Pane[] => (tab.type === "split" ? split.leaves(tab.root) : tab.tiles);

export const allPanes = (layout: Layout): Pane[] => layout.tabs.flatMap(panesOf);

export function findTab(layout: Layout, name: string): Tab {
  const tab = layout.tabs.find((tab) => tab.name === name.trim());
  if (tab) return tab;
  throw new Error(`there is no tab "${name}"; the tabs are ${layout.tabs.map((tab) => tab.name).join(", ")}`);
}

/** By its id, or else the first of that panel type. */
export function findPane(tab: Tab, name: string): Pane {
  const panes = panesOf(tab);
  const pane = panes.find((pane) => pane.id === name) ?? panes.find((pane) => pane.panel === name);
  if (pane) return pane;
  const choices =
    panes.length > 0 ? `its panes are ${panes.map((pane) => pane.id).join(", ")}` : "it is empty";
  throw new Error(`the tab "${tab.name}" has no pane "${name}"; ${choices}`);
}

export function withTab(layout: Layout, tab: Tab): Layout {
  return { ...layout, tabs: layout.tabs.map((other) => (other.id === tab.id ? tab : other)) };
}

function freeName(layout: Layout, given: string, own?: number): string {
  const name = given.trim();
  if (!name) throw new Error("a tab's name can't be blank");
  if (name.length > LONGEST_NAME) throw new Error(`a tab's name has at most ${LONGEST_NAME} characters`);
  if (/\p{Cc}/u.test(name)) throw new Error("a tab's name can't hold control characters");
  if (layout.tabs.some((tab) => tab.name === name && tab.id !== own)) {
    throw new Error(`there is already a tab "${name}"; choose another name`);
  }
  return name;
}

function nextName(layout: Layout, stem: string): string {
  const numbers = layout.tabs.map((tab) => Number(tab.name.match(`^${stem} (\\d{1,9})$`)?.[1] ?? 0));
  return `${stem} ${Math.max(...numbers) + 1}`;
}

export function createTab(layout: Layout, type: Tab["type"], given?: string): [Layout, Tab] {
  const name = freeName(layout, given ?? nextName(layout, type === "canvas" ? "Canvas" : "Layout"));
  const id = layout.nextTab;
  const tab: Tab =
    type === "canvas" ? { type, id, name, tiles: [], viewport: canvas.HOME } : { type, id, name, root: null };
  return [{ ...layout, tabs: [...layout.tabs, tab], nextTab: id + 1 }, tab];
}

export function renameTab(layout: Layout, id: number, given: string): Layout {
  const name = freeName(layout, given, id);
  return { ...layout, tabs: layout.tabs.map((tab) => (tab.id === id ? { ...tab, name } : tab)) };
}

export function removeTab(layout: Layout, id: number): Layout {
  if (layout.tabs.length === 1) throw new Error("the last tab can't be removed; create another first");
  return { ...layout, tabs: layout.tabs.filter((tab) => tab.id !== id) };
}

export function moveTab(layout: Layout, id: number, index: number): Layout {
  const moved = layout.tabs.filter((tab) => tab.id === id);
  return {
    ...layout,
    tabs: layout.tabs.filter((tab) => tab.id !== id).toSpliced(Math.max(index, 0), 0, ...moved),
  };
}

/** Applies the rules of `open_mode`, by which a chat can become a side chat. */
export function settle({ panel, openMode }: Content): Content {
  if (panel === "chat")
    return openMode && openMode !== "resume" ? { panel: "chat-side", openMode } : { panel };
  if (panel === "chat-side" && openMode === "resume") {
    throw new Error("a side chat can't resume the chat; use fork or fresh, or the panel chat");
  }
  if (panel === "chat-side" || panel === "docker-agent") return { panel, openMode: openMode ?? "fork" };
  if (openMode) throw new Error(`open_mode is for chat, chat-side and docker-agent, not for ${panel}`);
  return { panel };
}

function newPane(layout: Layout, tab: Tab, given: Content, replaced?: string): [Layout, Pane] {
  const content = settle(given);
  const { panel } = content;
  if (hasSession(panel))
    return [
      { ...layout, nextPane: layout.nextPane + 1 },
      { id: `${panel}-${layout.nextPane}`, ...content },
    ];
  if (panel !== replaced && panesOf(tab).some((pane) => pane.id === panel)) {
    throw new Error(`the tab "${tab.name}" has its one ${panel} pane already; use that, or another tab`);
  }
  return [layout, { id: panel, ...content }];
}

export function addPane(layout: Layout, tab: Tab, content: Content, placement: Placement): [Layout, Pane] {
  const [counted, pane] = newPane(layout, tab, content);
  const at = placement.nextTo ? { ...placement, nextTo: findPane(tab, placement.nextTo).id } : placement;
  if (tab.type === "split")
    return [withTab(counted, { ...tab, root: split.insert(tab.root, pane, at) }), pane];
  return [withTab(counted, { ...tab, tiles: canvas.insert(tab.tiles, pane, at) }), pane];
}

export function replacePane(layout: Layout, tab: Tab, name: string, content: Content): [Layout, Pane] {
  const { id } = findPane(tab, name);
  const [counted, pane] = newPane(layout, tab, content, id);
  if (tab.type === "canvas")
    return [withTab(counted, { ...tab, tiles: canvas.replace(tab.tiles, id, pane) }), pane];
  const root = tab.root && split.mapLeaves(tab.root, (other) => (other.id === id ? pane : other));
  return [withTab(counted, { ...tab, root }), pane];
}

export function removePane(layout: Layout, tab: Tab, id: string): Layout {
  if (tab.type === "split") return withTab(layout, { ...tab, root: split.remove(tab.root, id) });
  return withTab(layout, { ...tab, tiles: tab.tiles.filter((tile) => tile.id !== id) });
}
