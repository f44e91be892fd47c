import { batch, computed, type Signal, signal } from "@preact/signals";
import { endPane } from "../daemon/panes.ts";
import type { Panel, SideView } from "../daemon/types.ts";
import * as edit from "../layout/edit.ts";
import {
  type Content,
  hasSession,
  type Layout,
  type Pane,
  type Placement,
  RIGHT_EDGE,
  type Tab,
} from "../layout/model.ts";
import { currentId } from "./channels.ts";
import { keyed } from "./keyed.ts";
import { thisWindow } from "./storage.ts";
import { StoredLayout } from "./stored-layout.ts";

export const SIDE_VIEWS: SideView[] = ["shell", "explain", "learn"];
export const SIDE = "side";

interface View {
  tab?: number;
  /** A pane for each tab's id. */
  maximized: Record<number, string | undefined>;
  side?: SideView;
  /** Panes that don't start on being shown, since an extension may be what shows them. */
  held: string[];
}

/** A channel as this window shows it. The user's actions and the bridge's steps both end here. */
export class Workspace {
  readonly channel: string;
  readonly stored: StoredLayout;
  /** For each tab's id, the pane that had the keyboard last. Shortcuts act on it. */
  readonly focused = new Map<number, string>();
  /** A pane that a canvas should pan to. */
  readonly sought = signal<string | undefined>(undefined);
  readonly #view: Signal<View>;

  constructor(channel: string) {
    this.channel = channel;
    this.stored = new StoredLayout(channel);
    this.#view = thisWindow.signal<View>(`view.${channel}`, { maximized: {}, held: [] });
  }

  get isLoaded(): boolean {
    return this.stored.layout.value !== undefined;
  }

  get layout(): Layout {
    const layout = this.stored.layout.value;
    if (!layout)
      throw this.stored.error.value ?? new Error("the channel's layout is still loading; try again");
    return layout;
  }

  get tab(): Tab {
    const { tabs } = this.layout;
    return tabs.find((tab) => tab.id === this.#view.value.tab) ?? (tabs[0] as Tab);
  }

  get panes(): Pane[] {
    return edit.panesOf(this.tab);
  }

  get side(): SideView | undefined {
    return this.#view.value.side;
  }

  maximizedIn(tab: Tab): string | undefined {
    return edit.panesOf(tab).find((pane) => pane.id === this.#view.value.maximized[tab.id])?.id;
  }

  has(pane: string): boolean {
    return this.isLoaded && edit.allPanes(this.layout).some((other) => other.id === pane);
  }

  isHeld(pane: string): boolean {
    return this.#view.value.held.includes(pane);
  }

  hold(): void {
    const ids = edit.allPanes(this.layout).flatMap((pane) => (hasSession(pane.panel) ? pane.id : []));
    this.#look({ held: [...ids, SIDE] });
  }

  release(...panes: string[]): void {
    this.#look({ held: this.#view.value.held.filter((pane) => !panes.includes(pane)) });
  }

  /** Ends the terminals and side chats that the new layout lacks. */
  change(layout: Layout): void {
    const before = this.isLoaded ? edit.allPanes(this.layout) : [];
    this.stored.set(layout);
    for (const pane of before)
      if (hasSession(pane.panel) && !this.has(pane.id)) void endPane(this.channel, pane.id);
  }

  changeTab(tab: Tab): void {
    this.change(edit.withTab(this.layout, tab));
  }

  /** Leaves its panes held. */
  showTab(tab: Tab): void {
    this.#look({ tab: tab.id });
  }

  openTab(tab: Tab): void {
    this.release(...edit.panesOf(tab).map((pane) => pane.id));
    this.showTab(tab);
  }

  createTab(type: Tab["type"], name?: string): Tab {
    const [layout, tab] = edit.createTab(this.layout, type, name);
    batch(() => {
      this.change(layout);
      this.showTab(tab);
    });
    return tab;
  }

  removeTab(id: number): void {
    const index = this.layout.tabs.findIndex((tab) => tab.id === id);
    const layout = edit.removeTab(this.layout, id);
    batch(() => {
      if (id === this.tab.id) this.#look({ tab: layout.tabs[Math.max(index - 1, 0)]?.id });
      this.change(layout);
    });
  }

  addPane(content: Content, placement: Placement): Pane {
    const [layout, pane] = edit.addPane(this.layout, this.tab, content, placement);
    batch(() => {
      this.change(layout);
      this.maximize(undefined);
      this.sought.value = pane.id;
    });
    return pane;
  }

  replacePane(id: string, content: Content): Pane {
    const [layout, pane] = edit.replacePane(this.layout, this.tab, id, content);
    batch(() => {
      this.maximize(this.maximizedIn(this.tab) === id ? pane.id : undefined);
      this.change(layout);
    });
    return pane;
  }

  removePane(id: string): void {
    this.change(edit.removePane(this.layout, this.tab, id));
  }

  maximize(pane: string | undefined): void {
    this.#look({ maximized: { ...this.#view.value.maximized, [this.tab.id]: pane } });
  }

  showSide(side: SideView | undefined): void {
    if (side) this.release(SIDE);
    this.#look({ side });
  }

  /** Uncovers a pane of the open tab. */
  seek(pane: string): void {
    if (this.maximizedIn(this.tab) !== pane) this.maximize(undefined);
    this.sought.value = pane;
  }

  /** Brings a one-per-tab panel into view: in this tab, else in another, else as a new pane. */
  reveal(panel: Panel): void {
    const tab = [this.tab, ...this.layout.tabs].find((tab) =>
      edit.panesOf(tab).some((pane) => pane.id === panel),
    );
    if (!tab) return void this.addPane({ panel }, RIGHT_EDGE);
    this.showTab(tab);
    this.seek(panel);
  }

  #look(change: Partial<View>): void {
    this.#view.value = { ...this.#view.value, ...change };
  }
}

export const workspaceOf = keyed((channel) => new Workspace(channel));

export const currentWorkspace = computed(() => (currentId.value ? workspaceOf(currentId.value) : undefined));
