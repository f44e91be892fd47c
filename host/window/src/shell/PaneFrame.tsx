import { Columns2, Ellipsis, Maximize2, Minimize2, Replace, Rows2, X } from "lucide";
import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { type Direction, hasSession, type Pane, type Tab } from "../layout/model.ts";
import { CATALOG } from "../panels/catalog.ts";
import { PanelView } from "../panels/PanelView.tsx";
import { findTerminal } from "../panels/terminal/terminals.ts";
import type { Workspace } from "../state/workspace.ts";
import { Icon, IconButton } from "../ui/Icon.tsx";
import { openMenu } from "../ui/menu.tsx";
import { addItems, closePane, moveItems, replaceItems, toggleMaximized } from "./actions.ts";
import { keysOf } from "./shortcuts.ts";

export interface TabProps<T extends Tab> {
  workspace: Workspace;
  tab: T;
  isOpen: boolean;
}

interface Props extends TabProps<Tab> {
  pane: Pane;
  /** The title is the handle by which a pane is moved. */
  grab(event: PointerEvent): void;
  nudge?(event: KeyboardEvent): void;
}

/** Moving an element among its siblings would reset its scrolling, so their order never depends on the layout. */
export function inFixedOrder<T extends Pane>(panes: T[]): T[] {
  return panes.toSorted((a, b) => (a.id < b.id ? -1 : 1));
}

function Title({ workspace, pane }: { workspace: Workspace; pane: Pane }): VNode {
  const { title, icon } = CATALOG[pane.panel];
  const terminal = findTerminal(workspace.channel, pane.id);
  const state =
    terminal?.status.value === "running" && terminal.isBusy.value ? "busy" : terminal?.status.value;
  return (
    <>
      <Icon of={icon} />
      <h2>{title}</h2>
      {state && state !== "running" && (
        <span class={`dot ${state}`} role="img" aria-label={state} title={state} />
      )}
      {hasSession(pane.panel) && (
        <small class="clipped">{[pane.id, terminal?.title.value].filter(Boolean).join(" · ")}</small>
      )}
    </>
  );
}

export function PaneFrame({ workspace, tab, isOpen, pane, grab, nudge }: Props): VNode {
  const tools = useRef<HTMLSpanElement>(null);
  const maximized = workspace.maximizedIn(tab);
  const isMaximized = maximized === pane.id;
  const isCovered = maximized !== undefined && !isMaximized;
  const { title } = CATALOG[pane.panel];
  const name = hasSession(pane.panel) ? `${title} ${pane.id}` : title;

  function menu(event: Event): void {
    const anchor = tools.current as Element;
    const add = (direction: Direction) => () =>
      openMenu(anchor, addItems(workspace, { nextTo: pane.id, direction, side: "after" }));
    const moves = moveItems(workspace, pane);
    openMenu(event, [
      { label: "Add a pane to the right…", icon: Columns2, hint: keysOf("addRight"), run: add("horizontal") },
      { label: "Add a pane below…", icon: Rows2, hint: keysOf("addBelow"), run: add("vertical") },
      { label: "Replace with…", icon: Replace, run: () => openMenu(anchor, replaceItems(workspace, pane)) },
      ...(moves.length > 0 ? ["line" as const, ...moves] : []),
    ]);
  }

  return (
    <section
      class={isCovered ? "pane away" : "pane"}
      aria-label={name}
      data-pane={pane.id}
      inert={isCovered}
      tabIndex={-1}
      onFocusIn={() => workspace.focused.set(tab.id, pane.id)}
    >
      <header class="pane-header" onContextMenu={menu}>
        <div
          class="pane-title"
          role={nudge && "group"}
          aria-label={nudge && `Move or resize ${name} with the arrow keys`}
          tabIndex={nudge && 0}
          onPointerDown={isMaximized ? undefined : grab}
          onKeyDown={nudge}
          onDblClick={() => toggleMaximized(workspace, pane)}
        >
          <Title workspace={workspace} pane={pane} />
        </div>
        <span class="pane-tools" ref={tools}>
          <IconButton of={Ellipsis} label="Arrange" onClick={menu} />
          <IconButton
            of={isMaximized ? Minimize2 : Maximize2}
            label={isMaximized ? "Restore" : "Maximise"}
            keys={keysOf("maximize")}
            onClick={() => toggleMaximized(workspace, pane)}
          />
          <IconButton
            of={X}
            label="Close the pane"
            keys={keysOf("close")}
            onClick={() => closePane(workspace, pane)}
          />
        </span>
      </header>
      <div class="pane-body">
        <PanelView workspace={workspace} pane={pane} isInOpenTab={isOpen} isVisible={isOpen && !isCovered} />
      </div>
    </section>
  );
}
