// A channel's tabs and panes. Nothing in this folder does I/O or changes its arguments.

export const PANELS = [
  "chat",
  "chat-side",
  "docker-agent",
  "docker-shell",
  "host-shell",
  "editor",
  "file-tree",
  "git",
  "memory",
  "audit",
  "extensions",
] as const;
export const OPEN_MODES = ["resume", "fork", "fresh"] as const;
export const DIRECTIONS = ["horizontal", "vertical"] as const;
export const SIDES = ["before", "after"] as const;

export type Panel = (typeof PANELS)[number];
export type OpenMode = (typeof OPEN_MODES)[number];
export type Direction = (typeof DIRECTIONS)[number];
export type Side = (typeof SIDES)[number];

export interface Content {
  panel: Panel;
  openMode?: OpenMode;
}

export interface Pane extends Content {
  id: string;
}

/** Without `nextTo`, that edge of the tab. */
export interface Place {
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

export const RIGHT_EDGE: Place = { direction: "horizontal", side: "after" };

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
