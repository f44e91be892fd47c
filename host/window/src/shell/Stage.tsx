import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { DEFAULT_LAYOUT } from "../layout/defaults.ts";
import { panesOf } from "../layout/edit.ts";
import { RIGHT_EDGE, type Tab } from "../layout/model.ts";
import { SideView } from "../panels/side/SideView.tsx";
import { UnreadableLayout } from "../state/stored-layout.ts";
import type { Workspace } from "../state/workspace.ts";
import { confirm } from "../ui/dialog.tsx";
import { Icon } from "../ui/Icon.tsx";
import { Failure, Loading } from "../ui/states.tsx";
import { attempt } from "../ui/toasts.tsx";
import { addItems } from "./actions.ts";
import { CanvasView } from "./CanvasView.tsx";
import type { TabProps } from "./PaneFrame.tsx";
import { SplitView } from "./SplitView.tsx";

function EmptyTab({ workspace }: { workspace: Workspace }): VNode {
  return (
    <div class="state">
      <h3>Add a pane to this tab</h3>
      <div class="offers">
        {addItems(workspace, RIGHT_EDGE).map(({ label, icon, hint, run }) => (
          <button onClick={() => attempt(run)}>
            <Icon of={icon ?? []} />
            <span>
              {label} <small>{hint}</small>
            </span>
          </button>
        ))}
      </div>
    </div>
  );
}

function TabView({ tab, ...props }: TabProps<Tab>): VNode | null {
  if (panesOf(tab).length === 0) return props.isOpen ? <EmptyTab workspace={props.workspace} /> : null;
  return tab.type === "split" ? <SplitView {...props} tab={tab} /> : <CanvasView {...props} tab={tab} />;
}

function NoLayout({ workspace }: { workspace: Workspace }): VNode {
  const error = workspace.stored.error.value;
  if (!error) return <Loading />;
  if (!(error instanceof UnreadableLayout))
    return <Failure error={error} retry={() => workspace.stored.reload()} />;
  const replace = () =>
    confirm("Replace the layout?", "The stored tabs and panes will be lost.", "Replace", () =>
      workspace.change(DEFAULT_LAYOUT),
    );
  return <Failure error={error} action="Use the default layout" retry={replace} />;
}

/** A tab is mounted when it is first opened, and then stays, with its scrolling and its half-typed text. */
export function Stage({ workspace }: { workspace: Workspace }): VNode {
  const [visited] = useState(new Set<number>());
  if (!workspace.isLoaded) return <NoLayout workspace={workspace} />;
  const { tab: open, layout, side } = workspace;
  visited.add(open.id);
  const tabs = layout.tabs.filter((tab) => visited.has(tab.id)).sort((a, b) => a.id - b.id);
  return (
    <div class="stage">
      <div class="tab-views">
        {tabs.map((tab) => (
          <div
            key={tab.id}
            class={tab === open ? "tab-view" : "tab-view away"}
            role="tabpanel"
            aria-label={tab.name}
            inert={tab !== open}
          >
            <TabView workspace={workspace} tab={tab} isOpen={tab === open} />
          </div>
        ))}
      </div>
      {side && <SideView workspace={workspace} view={side} />}
    </div>
  );
}
