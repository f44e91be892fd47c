// A channel's tabs and panes. Nothing in this folder does I/O or changes its arguments.

import type { Direction, OpenMode, Panel, Side } from "../daemon/types.ts";

export type { Direction, Panel, Side };

export interface Content {
  panel: Panel;
  openMode?: OpenMode;
}

export interface Pane extends Content {
  id: string;
}

/** Where a pane goes: on one side of the pane `nextTo`, or without it at that edge of the tab. */
export interface Placement {
  nextTo?: string;
  direction: Direction;
  side: Side;
}

export interface Rect {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Leaf extends Pane {
  type: "leaf";
  flex: number;
}

export interface Split {
  type: "split";
  direction: Direction;
  children: Branch[];
  flex: number;
}

export type Branch = Leaf | Split;

export interface Tile extends Pane, Rect {
  zIndex: number;
}

/** Where the canvas's origin is on the screen. */
export interface Viewport {
  x: number;
  y: number;
  zoom: number;
}

export interface SplitTab {
  type: "split";
  id: number;
  name: string;
  root: Branch | null;
}

export interface CanvasTab {
  type: "canvas";
  id: number;
  name: string;
  tiles: Tile[];
  viewport: Viewport;
}

export type Tab = SplitTab | CanvasTab;

export const FORMAT = 1;

export interface Layout {
  format: typeof FORMAT;
  tabs: Tab[];
  nextTab: number;
  /** It never falls, so that a new pane never meets an old one's terminal. */
  nextPane: number;
}

export const RIGHT_EDGE: Placement = { direction: "horizontal", side: "after" };

export function isTerminal(panel: Panel): boolean {
  return panel === "docker-agent" || panel === "docker-shell" || panel === "host-shell";
}

/** Whether the daemon keeps something for such a pane. Those have numbered ids, and a tab may hold many. */
export function hasSession(panel: Panel): boolean {
  return isTerminal(panel) || panel === "chat-side";
}

export function paneOf({ id, panel, openMode }: Pane): Pane {
  return openMode ? { id, panel, openMode } : { id, panel };
}
