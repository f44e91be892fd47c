// What `cordon ui:state` shows of this window.

import { signal } from "@preact/signals";
import { isTerminal, type Pane } from "../layout/model.ts";
import { findTerminal } from "../panels/terminal/terminals.ts";
import { currentWorkspace, type Workspace } from "../state/workspace.ts";

const hasFocus = signal(document.hasFocus());
addEventListener("focus", () => (hasFocus.value = true));
addEventListener("blur", () => (hasFocus.value = false));

function describePane(workspace: Workspace, { id, panel, openMode }: Pane): object {
  const pane = { id, panel, open_mode: openMode };
  if (!isTerminal(panel)) return pane;
  const terminal = findTerminal(workspace.channel, id);
  return { ...pane, status: terminal?.status.value, busy: terminal?.isBusy.value || undefined };
}

export function describeWindow(): object {
  const workspace = currentWorkspace.value;
  const state = { focused: hasFocus.value, channel_id: workspace?.channel ?? "" };
  if (!workspace?.isLoaded) return state;
  const { tab, layout, panes, side } = workspace;
  return {
    ...state,
    tab: tab.name,
    tabs: layout.tabs.map(({ name }) => name),
    canvas: tab.type === "canvas",
    panes: panes.map((pane) => describePane(workspace, pane)),
    maximized: workspace.maximizedIn(tab),
    side,
  };
}
