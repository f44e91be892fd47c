import { Command, Ellipsis, GitBranch, Hash, Keyboard, LoaderCircle, MessageSquare, Plus } from "lucide";
import type { VNode } from "preact";
import type { Channel } from "../daemon/types.ts";
import { channels, currentId } from "../state/channels.ts";
import { allWindows } from "../state/storage.ts";
import { theme } from "../state/theme.ts";
import { Icon, IconButton } from "../ui/Icon.tsx";
import { rove } from "../ui/keys.ts";
import { openMenu } from "../ui/menu.tsx";
import { WidthHandle } from "../ui/WidthHandle.tsx";
import { openChannel } from "./actions.ts";
import { askForChannel, channelItems } from "./channel-dialogs.tsx";
import { RUN, showHelp, THEME_ICONS, themeItems } from "./commands.tsx";
import { keysOf } from "./shortcuts.ts";

const width = allWindows.signal("sidebar-width", 220);

function Activity({ channel }: { channel: Channel }): VNode | null {
  if (channel.agent_waiting)
    return <span class="dot waiting" role="img" aria-label="waits for you" title="Waits for your answer" />;
  if (!channel.agent_running) return null;
  return (
    <span class="mark running" role="img" aria-label="running" title="Its assistant is working">
      <Icon of={LoaderCircle} spins />
    </span>
  );
}

function ChannelRow({ channel }: { channel: Channel }): VNode {
  const { channel_id: id, name, parent_id, worktree, description, dir_path } = channel;
  const menu = (event: Event) => openMenu(event, channelItems(channel));
  return (
    <div class="channel" data-channel={id} onContextMenu={menu}>
      <button
        class="row"
        aria-current={id === currentId.value}
        title={[description, dir_path].filter(Boolean).join("\n")}
        onClick={() => openChannel(id)}
      >
        <Icon of={worktree ? GitBranch : parent_id ? MessageSquare : Hash} />
        <span class="clipped">{name}</span>
        <Activity channel={channel} />
      </button>
      <IconButton of={Ellipsis} label={`Actions for ${name}`} onClick={menu} />
    </div>
  );
}

function Branch({ parent }: { parent: string | null }): VNode | null {
  const children = channels.value?.filter((channel) => channel.parent_id === parent) ?? [];
  if (children.length === 0) return null;
  return (
    <ul>
      {children.map((channel) => (
        <li key={channel.channel_id}>
          <ChannelRow channel={channel} />
          <Branch parent={channel.channel_id} />
        </li>
      ))}
    </ul>
  );
}

export function Sidebar(): VNode {
  return (
    <nav class="sidebar" aria-label="Channels" style={{ width: `${width.value}px` }}>
      <header>
        <img src="/window/icon.svg" alt="" />
        <h1>Cordon</h1>
        <IconButton of={Plus} label="New channel" onClick={askForChannel} />
      </header>
      <div class="scrolls" onKeyDown={(event) => rove(event, ".row")}>
        <Branch parent={null} />
      </div>
      <footer>
        <IconButton of={Command} label="Run a command" keys={keysOf("palette")} onClick={RUN.palette} />
        <IconButton of={Keyboard} label="Keyboard shortcuts" onClick={showHelp} />
        <IconButton
          of={THEME_ICONS[theme.value]}
          label="Theme"
          onClick={(event) => openMenu(event, themeItems())}
        />
      </footer>
      <WidthHandle label="Sidebar's width" width={width} edge="right" least={160} most={420} />
    </nav>
  );
}
