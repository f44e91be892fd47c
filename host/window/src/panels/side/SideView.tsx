import { Container, GraduationCap, Lightbulb, X } from "lucide";
import type { VNode } from "preact";
import type { SideView as View } from "../../daemon/types.ts";
import { findChannel } from "../../state/channels.ts";
import { allWindows } from "../../state/storage.ts";
import { SIDE, SIDE_VIEWS, type Workspace } from "../../state/workspace.ts";
import { Icon, IconButton } from "../../ui/Icon.tsx";
import { roveTabs } from "../../ui/keys.ts";
import { Empty } from "../../ui/states.tsx";
import { WidthHandle } from "../../ui/WidthHandle.tsx";
import { TerminalPanel } from "../terminal/TerminalPanel.tsx";
import { ExplainView } from "./ExplainView.tsx";
import { LearnView } from "./LearnView.tsx";

export const VIEWS = {
  shell: { title: "Shell", icon: Container },
  explain: { title: "Explain", icon: Lightbulb },
  learn: { title: "Learn", icon: GraduationCap },
};

const width = allWindows.signal("side-width", 420);

function ShellView({ workspace }: { workspace: Workspace }): VNode {
  if (findChannel(workspace.channel)?.container_running)
    return <TerminalPanel workspace={workspace} pane={{ id: SIDE }} isVisible />;
  return (
    <Empty icon={Container} title="The chat's container isn't running">
      <p>It starts with the chat's next message, and a shell in it opens here.</p>
    </Empty>
  );
}

export function SideView({ workspace, view }: { workspace: Workspace; view: View }): VNode {
  return (
    <aside class="side pane" aria-label="Side view" data-pane={SIDE} style={{ width: `${width.value}px` }}>
      <WidthHandle label="Side view's width" width={width} edge="left" least={280} most={900} />
      <header class="pane-header">
        <div class="segments" role="tablist" aria-label="Side views" onKeyDown={roveTabs}>
          {SIDE_VIEWS.map((other) => (
            <button
              role="tab"
              aria-selected={other === view}
              tabIndex={other === view ? 0 : -1}
              onClick={() => workspace.showSide(other)}
            >
              <Icon of={VIEWS[other].icon} />
              {VIEWS[other].title}
            </button>
          ))}
        </div>
        <IconButton of={X} label="Close the side view" onClick={() => workspace.showSide(undefined)} />
      </header>
      <div class="pane-body" role="tabpanel" aria-label={VIEWS[view].title}>
        {view === "shell" && <ShellView workspace={workspace} />}
        {view === "explain" && <ExplainView workspace={workspace} />}
        {view === "learn" && <LearnView workspace={workspace} />}
      </div>
    </aside>
  );
}
