// What the user does to tabs and panes, from a menu, a shortcut or the palette alike.

import {
  ArrowDownToLine,
  ArrowLeftToLine,
  ArrowRightToLine,
  ArrowUpToLine,
  Frame,
  LayoutPanelLeft,
} from "lucide";
import { panesOf, renameTab } from "../layout/edit.ts";
import { hasSession, type Pane, type Placement, type Tab } from "../layout/model.ts";
import { move } from "../layout/split.ts";
import { offers } from "../panels/catalog.ts";
import { findTerminal } from "../panels/terminal/terminals.ts";
import { currentId, wantedChannel } from "../state/channels.ts";
import { type Workspace, workspaceOf } from "../state/workspace.ts";
import { askFor, confirm } from "../ui/dialog.tsx";
import type { Item } from "../ui/menu.tsx";
import { focusPane } from "./focus.ts";

export const EDGES = {
  left: { direction: "horizontal", side: "before", icon: ArrowLeftToLine },
  right: { direction: "horizontal", side: "after", icon: ArrowRightToLine },
  top: { direction: "vertical", side: "before", icon: ArrowUpToLine },
  bottom: { direction: "vertical", side: "after", icon: ArrowDownToLine },
} as const;

export function focusedPane(workspace: Workspace): Pane | undefined {
  const id = workspace.maximizedIn(workspace.tab) ?? workspace.focused.get(workspace.tab.id);
  return workspace.panes.find((pane) => pane.id === id) ?? workspace.panes[0];
}

export function openTab(workspace: Workspace, tab: Tab): void {
  workspace.openTab(tab);
  focusPane(focusedPane(workspace)?.id);
}

/** The keyboard follows once the channel's panes are there, unless the user has put it elsewhere by then. */
export async function openChannel(id: string): Promise<void> {
  wantedChannel.value = id;
  const [workspace, before] = [workspaceOf(id), document.activeElement];
  // The stage shows why a layout can't be loaded.
  await workspace.stored.loaded().catch(() => {});
  const isUnmoved = document.activeElement === before || document.activeElement === document.body;
  if (workspace.isLoaded && currentId.value === id && isUnmoved) focusPane(focusedPane(workspace)?.id);
}

export function newTabItems(workspace: Workspace): Item[] {
  return [
    { label: "New split tab", icon: LayoutPanelLeft, run: () => workspace.createTab("split") },
    { label: "New canvas tab", icon: Frame, run: () => workspace.createTab("canvas") },
  ];
}

export function askTabName(workspace: Workspace, tab: Tab): void {
  askFor("Rename the tab", "Name", tab.name, "Rename", (name) =>
    workspace.change(renameTab(workspace.layout, tab.id, name)),
  );
}

export function closeTab(workspace: Workspace, tab: Tab): void {
  const close = () => workspace.removeTab(tab.id);
  if (workspace.layout.tabs.length === 1 || !panesOf(tab).some((pane) => hasSession(pane.panel)))
    return close();
  confirm(
    `Close ${tab.name}?`,
    "Its terminals will be ended, and its side chats deleted.",
    "Close the tab",
    close,
  );
}

export function addItems(workspace: Workspace, placement: Placement): Item[] {
  return offers(workspace.panes, (content) => focusPane(workspace.addPane(content, placement).id));
}

/** Asks first if work would be lost with the pane. */
function giveUp(workspace: Workspace, pane: Pane, verb: string, run: () => void): void {
  const terminal = findTerminal(workspace.channel, pane.id);
  const isAtWork =
    terminal?.status.value === "running" && (pane.panel === "docker-agent" || terminal.isBusy.value);
  if (!isAtWork && pane.panel !== "chat-side") return run();
  confirm(
    `${verb} ${pane.id}?`,
    isAtWork ? "What runs in it will be ended." : "Its conversation will be deleted.",
    verb,
    run,
  );
}

export function replaceItems(workspace: Workspace, pane: Pane): Item[] {
  return offers(workspace.panes, (content) =>
    giveUp(workspace, pane, "Replace", () => focusPane(workspace.replacePane(pane.id, content).id)),
  );
}

export function closePane(workspace: Workspace, pane: Pane): void {
  giveUp(workspace, pane, "Close", () => {
    workspace.removePane(pane.id);
    focusPane(focusedPane(workspace)?.id);
  });
}

export function toggleMaximized(workspace: Workspace, pane: Pane): void {
  workspace.maximize(workspace.maximizedIn(workspace.tab) ? undefined : pane.id);
  focusPane(pane.id);
}

export function movePane(workspace: Workspace, id: string, to: Placement | string): void {
  const { tab } = workspace;
  if (tab.type === "split" && tab.root) workspace.changeTab({ ...tab, root: move(tab.root, id, to) });
}

export function moveItems(workspace: Workspace, pane: Pane): Item[] {
  if (workspace.tab.type !== "split" || workspace.panes.length < 2) return [];
  return Object.entries(EDGES).map(([name, { icon, direction, side }]) => ({
    label: `Move to the ${name}`,
    icon,
    run: () => movePane(workspace, pane.id, { direction, side }),
  }));
}
