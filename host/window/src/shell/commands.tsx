// The command palette, and what each shortcut does.

import { AppWindow, Command, Hash, Keyboard, Monitor, Moon, Pencil, Plus, Sun, X } from "lucide";
import { type Direction, RIGHT_EDGE } from "../layout/model.ts";
import { quickOpen } from "../panels/editor/QuickOpen.tsx";
import { VIEWS } from "../panels/side/SideView.tsx";
import { channels, currentChannel, findChannel } from "../state/channels.ts";
import { allWindows } from "../state/storage.ts";
import { theme, THEMES } from "../state/theme.ts";
import { currentWorkspace, SIDE, SIDE_VIEWS, type Workspace } from "../state/workspace.ts";
import { openDialog } from "../ui/dialog.tsx";
import { isCommand } from "../ui/keys.ts";
import type { Item } from "../ui/menu.tsx";
import { Picker } from "../ui/Picker.tsx";
import { attempt } from "../ui/toasts.tsx";
import * as actions from "./actions.ts";
import { askForChannel, channelItems } from "./channel-dialogs.tsx";
import { focusPane } from "./focus.ts";
import { Help } from "./Help.tsx";
import { keysOf, type Shortcut, shortcutOf, SHORTCUTS } from "./shortcuts.ts";

export const hasSidebar = allWindows.signal("sidebar", true);

export const THEME_ICONS = { system: Monitor, light: Sun, dark: Moon };

const pick = (label: string, items: Item[]) => openDialog(<Picker label={label} items={items} />);

const loadedWorkspace = (): Workspace | undefined =>
  currentWorkspace.value?.isLoaded ? currentWorkspace.value : undefined;

function inWorkspace(run: (workspace: Workspace) => void): () => void {
  return () => {
    const workspace = loadedWorkspace();
    if (workspace) run(workspace);
  };
}

const withPane = (run: typeof actions.closePane) =>
  inWorkspace((workspace) => {
    const pane = actions.focusedPane(workspace);
    if (pane) run(workspace, pane);
  });

const stepTab = (by: number) =>
  inWorkspace((workspace) => {
    const { tabs } = workspace.layout;
    actions.openTab(workspace, tabs.at((tabs.indexOf(workspace.tab) + by) % tabs.length) ?? workspace.tab);
  });

const addBeside = (direction: Direction) =>
  inWorkspace((workspace) => {
    pick(
      "Add a pane",
      actions.addItems(workspace, { nextTo: actions.focusedPane(workspace)?.id, direction, side: "after" }),
    );
  });

function nextPane(workspace: Workspace): void {
  const ids = [...workspace.panes.map((pane) => pane.id), ...(workspace.side ? [SIDE] : [])];
  const from = document.activeElement?.closest<HTMLElement>("[data-pane]")?.dataset.pane ?? "";
  const next = ids[(ids.indexOf(from) + 1) % ids.length];
  if (next && next !== SIDE) workspace.seek(next);
  focusPane(next);
}

function channelChoices(prefix = ""): Item[] {
  return (channels.value ?? []).map((channel) => ({
    label: prefix + [findChannel(channel.parent_id)?.name, channel.name].filter(Boolean).join(" / "),
    icon: Hash,
    hint: channel.agent_waiting ? "waits for you" : (channel.branch ?? undefined),
    run: () => actions.openChannel(channel.channel_id),
  }));
}

export const RUN: Record<Shortcut, () => void> = {
  palette: () => pick("Run a command", paletteItems()),
  file: inWorkspace(quickOpen),
  channel: () => pick("Go to a channel", channelChoices()),
  previousTab: stepTab(-1),
  nextTab: stepTab(1),
  nextPane: inWorkspace(nextPane),
  addRight: addBeside("horizontal"),
  addBelow: addBeside("vertical"),
  maximize: withPane(actions.toggleMaximized),
  close: withPane(actions.closePane),
  sidebar: () => (hasSidebar.value = !hasSidebar.value),
  side: inWorkspace((workspace) => workspace.showSide(workspace.side ? undefined : "explain")),
};

export function themeItems(): Item[] {
  return THEMES.map((name) => ({
    label: `Theme: ${name}`,
    checked: theme.value === name,
    run: () => (theme.value = name),
  }));
}

export function showHelp(): void {
  openDialog(<Help />);
}

function workspaceItems(workspace: Workspace): Item[] {
  const pane = actions.focusedPane(workspace);
  return [
    ...workspace.layout.tabs.map((tab) => ({
      label: `Tab: ${tab.name}`,
      icon: AppWindow,
      run: () => actions.openTab(workspace, tab),
    })),
    ...actions.newTabItems(workspace),
    { label: "Rename the tab…", icon: Pencil, run: () => actions.askTabName(workspace, workspace.tab) },
    { label: "Close the tab", icon: X, run: () => actions.closeTab(workspace, workspace.tab) },
    ...actions.addItems(workspace, RIGHT_EDGE).map((item) => ({ ...item, label: `Add pane: ${item.label}` })),
    ...(pane ? actions.moveItems(workspace, pane) : []),
    ...SIDE_VIEWS.map((view) => ({
      label: `Side view: ${VIEWS[view].title}`,
      icon: VIEWS[view].icon,
      run: () => workspace.showSide(view),
    })),
  ];
}

function paletteItems(): Item[] {
  const [workspace, channel] = [loadedWorkspace(), currentChannel.value];
  const names = (Object.keys(SHORTCUTS) as Shortcut[]).filter((name) => name !== "palette");
  return [
    ...names.map((name) => ({
      label: SHORTCUTS[name][1],
      icon: Command,
      hint: keysOf(name),
      run: RUN[name],
    })),
    ...(workspace ? workspaceItems(workspace) : []),
    ...channelChoices("Channel: "),
    { label: "New channel…", icon: Plus, run: askForChannel },
    ...(channel
      ? channelItems(channel).map((item) => ({ ...item, label: `This channel: ${item.label}` }))
      : []),
    ...themeItems(),
    { label: "Keyboard shortcuts", icon: Keyboard, run: showHelp },
  ];
}

/** Listens before terminals and editors do. Returns what stops it. */
export function listenForShortcuts(): () => void {
  function press(event: KeyboardEvent): void {
    // The browser would offer to save the page.
    if (isCommand(event, "s")) event.preventDefault();
    const name = shortcutOf(event);
    if (!name || document.querySelector("dialog, [role=menu]")) return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat) void attempt(RUN[name]);
  }
  addEventListener("keydown", press, true);
  return () => removeEventListener("keydown", press, true);
}
