import { Hash, LoaderCircle } from "lucide";
import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { isAdrift } from "../daemon/events.ts";
import { token } from "../daemon/http.ts";
import { channels, channelsError, reloadChannels } from "../state/channels.ts";
import { currentWorkspace } from "../state/workspace.ts";
import { Dialogs } from "../ui/dialog.tsx";
import { Icon } from "../ui/Icon.tsx";
import { Menus } from "../ui/menu.tsx";
import { Empty, Failure, Loading } from "../ui/states.tsx";
import { Toasts } from "../ui/toasts.tsx";
import { askForChannel } from "./channel-dialogs.tsx";
import { hasSidebar, listenForShortcuts } from "./commands.tsx";
import { Sidebar } from "./Sidebar.tsx";
import { SignedOut } from "./SignedOut.tsx";
import { Stage } from "./Stage.tsx";
import { TabBar } from "./TabBar.tsx";

function NoChannel(): VNode {
  if (channelsError.value) return <Failure error={channelsError.value} retry={reloadChannels} />;
  if (!channels.value) return <Loading />;
  return (
    <Empty icon={Hash} title="There are no channels yet">
      <p>
        A channel is a folder with its chat, terminals and tabs. Run <code>cordon open</code> in one, or name
        it here.
      </p>
      <button class="primary" onClick={askForChannel}>
        New channel…
      </button>
    </Empty>
  );
}

function Window(): VNode {
  useLayoutEffect(listenForShortcuts, []);
  const workspace = currentWorkspace.value;
  return (
    <>
      {hasSidebar.value && <Sidebar />}
      <main class="main">
        <TabBar workspace={workspace} />
        {workspace ? <Stage key={workspace.channel} workspace={workspace} /> : <NoChannel />}
      </main>
      {isAdrift.value && (
        <p class="banner" role="status">
          <Icon of={LoaderCircle} spins />
          <span>
            Reconnecting. If the daemon was stopped, run <code>cordon daemon start</code>
          </span>
        </p>
      )}
      <Dialogs />
      <Menus />
      <Toasts />
    </>
  );
}

export function App(): VNode {
  return token.value ? <Window /> : <SignedOut />;
}
