import { Bot, ChevronDown, MessageSquare, MessageSquarePlus, MessagesSquare } from "lucide";
import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { on } from "../../daemon/events.ts";
import type { Mode } from "../../daemon/types.ts";
import { assistantTitle } from "../../state/assistants.ts";
import { changeChannel, findChannel } from "../../state/channels.ts";
import { confirm } from "../../ui/dialog.tsx";
import { Icon, IconButton } from "../../ui/Icon.tsx";
import { openMenu } from "../../ui/menu.tsx";
import { Empty, Failure, Loading } from "../../ui/states.tsx";
import { Held } from "../Held.tsx";
import type { PanelProps } from "../props.ts";
import { review } from "../side/review.ts";
import { ChatView } from "./ChatView.tsx";
import { conversationOf } from "./conversation.ts";
import { sideChatOf } from "./side-chats.ts";

const MODES: Record<Mode, { label: string; hint: string }> = {
  ask: { label: "Ask", hint: "Asks before it changes anything" },
  plan: { label: "Plan", hint: "Changes nothing, and proposes a plan" },
  auto: { label: "Auto", hint: "Asks only what the guard holds" },
};

interface ControlsProps {
  id: string;
  mode: Mode;
  setMode(mode: Mode): Promise<void>;
}

function Controls({ id, mode, setMode }: ControlsProps): VNode {
  const isRunning = conversationOf(id).isRunning.value;
  const modes = (Object.keys(MODES) as Mode[]).map((other) => ({
    ...MODES[other],
    checked: other === mode,
    run: () => setMode(other),
  }));
  const restart = () =>
    confirm(
      "Begin a new conversation?",
      "The assistant forgets what was said so far. The messages stay here.",
      "Begin anew",
      () => conversationOf(id).restart(),
    );
  return (
    <>
      <button
        type="button"
        class="quiet"
        aria-haspopup="menu"
        aria-label={`Mode: ${MODES[mode].label}`}
        title={isRunning ? "A turn keeps the mode that it began in" : MODES[mode].hint}
        disabled={isRunning}
        onClick={(event) => openMenu(event, modes)}
      >
        {MODES[mode].label}
        <Icon of={ChevronDown} />
      </button>
      <IconButton of={MessageSquarePlus} label="New conversation" onClick={restart} />
    </>
  );
}

const placeholderFor = (assistant?: string | null): string =>
  assistant ? `Message ${assistantTitle(assistant)}` : "Message";

export function ChatPanel({ workspace }: PanelProps): VNode {
  const id = workspace.channel;
  const channel = findChannel(id);
  const empty = channel?.assistant ? (
    <Empty icon={MessageSquare} title={`What shall we do in ${channel.name}?`}>
      <p>
        {assistantTitle(channel.assistant)} works in a container that holds this folder and what you grant it.
      </p>
    </Empty>
  ) : (
    <Empty icon={Bot} title="No assistant is installed">
      <p>
        Install Claude Code, Codex, opencode or Pi, then check it with <code>cordon doctor</code>
      </p>
    </Empty>
  );
  return (
    <ChatView
      id={id}
      placeholder={placeholderFor(channel?.assistant)}
      empty={empty}
      review={(view, turn) => review(workspace, view, turn)}
    >
      <Controls id={id} mode={channel?.mode ?? "ask"} setMode={(mode) => changeChannel(id, { mode })} />
    </ChatView>
  );
}

export function SideChatPanel({ workspace, pane, isVisible }: PanelProps): VNode {
  const side = sideChatOf(workspace.channel, pane);
  const chat = side.chat.value;
  const isHeld = workspace.isHeld(pane.id);

  useLayoutEffect(() => {
    if (!isVisible || isHeld) return;
    side.start();
    return on("message", ({ channel_id, message }) => {
      if (channel_id === side.chat.value?.channel_id && message.answer && workspace.has(pane.id))
        side.start();
    });
  }, [isVisible, isHeld]);

  if (!chat && isHeld) return <Held start={() => workspace.release(pane.id)} />;
  if (!chat)
    return side.error.value ? <Failure error={side.error.value} retry={() => side.start()} /> : <Loading />;
  const empty = (
    <Empty icon={MessagesSquare} title="A chat on the side">
      <p>
        {pane.openMode === "fresh" ? "It starts with no history." : "It knows what the chat has said so far."}{" "}
        What is said here isn't added to the chat.
      </p>
    </Empty>
  );
  return (
    <ChatView
      key={chat.channel_id}
      id={chat.channel_id}
      placeholder={placeholderFor(findChannel(workspace.channel)?.assistant)}
      empty={empty}
    >
      <Controls id={chat.channel_id} mode={chat.mode} setMode={(mode) => side.setMode(mode)} />
    </ChatView>
  );
}
