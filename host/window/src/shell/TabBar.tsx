import {
  ArrowLeft,
  ArrowRight,
  Frame,
  GitBranch,
  PanelLeft,
  PanelRight,
  Pencil,
  Plus,
  SquarePlus,
  X,
} from "lucide";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { moveTab } from "../layout/edit.ts";
import { RIGHT_EDGE, type Tab } from "../layout/model.ts";
import { currentChannel } from "../state/channels.ts";
import type { Workspace } from "../state/workspace.ts";
import { drag } from "../ui/drag.ts";
import { Icon, IconButton } from "../ui/Icon.tsx";
import { roveTabs } from "../ui/keys.ts";
import { type Entry, openMenu } from "../ui/menu.tsx";
import { attempt } from "../ui/toasts.tsx";
import { addItems, askTabName, closeTab, newTabItems, openTab } from "./actions.ts";
import { hasSidebar, RUN } from "./commands.tsx";
import { keysOf } from "./shortcuts.ts";

function menuOf(workspace: Workspace, tab: Tab, index: number): Entry[] {
  const move = (to: number) => () => workspace.change(moveTab(workspace.layout, tab.id, to));
  const count = workspace.layout.tabs.length;
  return [
    { label: "Rename…", icon: Pencil, run: () => askTabName(workspace, tab) },
    { label: "Move left", icon: ArrowLeft, disabled: index === 0, run: move(index - 1) },
    { label: "Move right", icon: ArrowRight, disabled: index === count - 1, run: move(index + 1) },
    "line",
    { label: "Close the tab", icon: X, disabled: count === 1, run: () => closeTab(workspace, tab) },
  ];
}

function Tabs({ workspace }: { workspace: Workspace }): VNode {
  const list = useRef<HTMLDivElement>(null);
  const [landing, setLanding] = useState<number | undefined>(undefined);
  const active = workspace.tab;
  useLayoutEffect(
    () => void list.current?.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" }),
    [active.id],
  );

  function carry(event: PointerEvent, tab: Tab, from: number): void {
    drag(event, {
      track(_dx, _dy, { clientX }) {
        const buttons = [...(list.current?.children ?? [])];
        const index = buttons.findLastIndex((button) => button.getBoundingClientRect().left <= clientX);
        return Math.max(index, 0);
      },
      preview: setLanding,
      drop: (to) => to === from || workspace.change(moveTab(workspace.layout, tab.id, to)),
    });
  }

  return (
    <div class="tabs" role="tablist" aria-label="Tabs" ref={list} onKeyDown={roveTabs}>
      {workspace.layout.tabs.map((tab, index) => (
        <button
          key={tab.id}
          role="tab"
          class={index === landing ? "landing" : undefined}
          aria-selected={tab === active}
          tabIndex={tab === active ? 0 : -1}
          // From the keyboard, the focus stays among the tabs.
          onClick={(event) => (event.detail === 1 ? openTab(workspace, tab) : workspace.openTab(tab))}
          onDblClick={() => askTabName(workspace, tab)}
          onAuxClick={(event) => event.button === 1 && attempt(() => closeTab(workspace, tab))}
          onContextMenu={(event) => openMenu(event, menuOf(workspace, tab, index))}
          onPointerDown={(event) => carry(event, tab, index)}
        >
          {tab.type === "canvas" && <Icon of={Frame} />}
          <span class="clipped">{tab.name}</span>
        </button>
      ))}
    </div>
  );
}

export function TabBar({ workspace }: { workspace?: Workspace }): VNode {
  const channel = currentChannel.value;
  return (
    <header class="tab-bar">
      <IconButton
        of={PanelLeft}
        label="Sidebar"
        keys={keysOf("sidebar")}
        pressed={hasSidebar.value}
        onClick={RUN.sidebar}
      />
      {workspace?.isLoaded && (
        <>
          <Tabs workspace={workspace} />
          <IconButton
            of={Plus}
            label="New tab"
            onClick={(event) => openMenu(event, newTabItems(workspace))}
          />
          <span class="whereabouts" title={channel?.dir_path}>
            <span class="clipped">{channel?.name}</span>
            {channel?.branch && channel.branch !== channel.name && (
              <>
                <Icon of={GitBranch} />
                <span class="clipped">{channel.branch}</span>
              </>
            )}
          </span>
          <IconButton
            of={SquarePlus}
            label="Add a pane"
            onClick={(event) => openMenu(event, addItems(workspace, RIGHT_EDGE))}
          />
          <IconButton
            of={PanelRight}
            label="Side view"
            keys={keysOf("side")}
            pressed={!!workspace.side}
            onClick={RUN.side}
          />
        </>
      )}
    </header>
  );
}
