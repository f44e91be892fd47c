import { ArrowUp, Clock, LoaderCircle, Square, X } from "lucide";
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { allWindows } from "../../state/storage.ts";
import { Icon, IconButton } from "../../ui/Icon.tsx";
import { Complaint } from "../../ui/states.tsx";
import { attempt } from "../../ui/toasts.tsx";
import type { Conversation } from "./conversation.ts";

function Queue({ conversation }: { conversation: Conversation }): VNode | null {
  const queue = conversation.queue.value;
  if (queue.length === 0) return null;
  return (
    <ol class="queue" aria-label="Queue">
      {queue.map(({ id, text, sender }) => (
        <li key={id}>
          <Icon of={Clock} />
          <span class="clipped" title={text}>
            {text}
          </span>
          {sender && <small>{sender}</small>}
          <IconButton
            of={X}
            label="Take from the queue"
            onClick={() => attempt(() => conversation.unqueue(id))}
          />
        </li>
      ))}
    </ol>
  );
}

interface Props {
  conversation: Conversation;
  placeholder: string;
  children?: ComponentChildren;
}

export function Composer({ conversation, placeholder, children }: Props): VNode {
  const key = `draft.${conversation.id}`;
  const field = useRef<HTMLTextAreaElement>(null);
  const [text, setText] = useState(allWindows.read<string>(key) ?? "");
  const [error, setError] = useState<unknown>(undefined);
  const isRunning = conversation.isRunning.value;
  const isWaiting = conversation.cards.value.length > 0;

  useLayoutEffect(() => {
    const area = field.current as HTMLTextAreaElement;
    area.style.height = "auto";
    if (text) area.style.height = `${area.scrollHeight}px`;
  }, [text]);

  function write(draft: string): void {
    setText(draft);
    allWindows.write(key, draft || undefined);
  }

  function send(event: Event): void {
    event.preventDefault();
    if (!text.trim()) return;
    write("");
    setError(undefined);
    conversation.say(text).catch((error: unknown) => {
      setError(error);
      write([text, field.current?.value].filter(Boolean).join("\n"));
    });
  }

  function press(event: KeyboardEvent): void {
    if (event.isComposing) return;
    if (event.key === "Enter" && !event.shiftKey) send(event);
    if (event.key === "ArrowUp" && !text)
      write(conversation.messages.value?.findLast((message) => message.author === "user")?.text ?? "");
  }

  return (
    <>
      <Queue conversation={conversation} />
      {error !== undefined && <Complaint error={error} />}
      <form class="composer" onSubmit={send}>
        <textarea
          ref={field}
          rows={1}
          aria-label="Message"
          placeholder={isRunning ? "Queue a message" : placeholder}
          value={text}
          data-first-focus
          onInput={(event) => write(event.currentTarget.value)}
          onKeyDown={press}
        />
        <footer>
          {children}
          <span class="activity" role="status">
            {isRunning && !isWaiting && (
              <>
                <Icon of={LoaderCircle} spins />
                <span class="clipped">Working…</span>
              </>
            )}
          </span>
          {isRunning && (
            <IconButton of={Square} label="Stop" onClick={() => attempt(() => conversation.stop())} />
          )}
          <button class="icon-button primary" aria-label="Send" title="Send (Enter)" disabled={!text.trim()}>
            <Icon of={ArrowUp} />
          </button>
        </footer>
      </form>
    </>
  );
}
