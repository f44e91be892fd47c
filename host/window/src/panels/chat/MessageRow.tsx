import {
  Ban,
  Check,
  ChevronRight,
  GraduationCap,
  type IconNode,
  Info,
  Lightbulb,
  LoaderCircle,
  Sparkles,
  TriangleAlert,
  X,
} from "lucide";
import type { ComponentChildren, VNode } from "preact";
import type { Card, Message, Status } from "../../daemon/types.ts";
import { currentChannel } from "../../state/channels.ts";
import { CopyButton } from "../../ui/CopyButton.tsx";
import { literal, moment, withoutFolder } from "../../ui/format.ts";
import { Icon, IconButton } from "../../ui/Icon.tsx";
import { Markdown } from "../../ui/Markdown.tsx";
import { Complaint } from "../../ui/states.tsx";
import { CARD_KINDS, CardDetail } from "./Card.tsx";
import type { Conversation } from "./conversation.ts";

export type Review = (view: "explain" | "learn", turn: number) => void;

interface Props {
  message: Message;
  conversation: Conversation;
  review?: Review;
}

const MARKS: Record<Status, IconNode> = {
  queued: LoaderCircle,
  running: LoaderCircle,
  done: Check,
  failed: X,
  stopped: Ban,
};

function Fold({
  message,
  conversation,
  summary,
  children,
}: Props & { summary: ComponentChildren; children?: ComponentChildren }): VNode {
  if (!children) return <div class="fold">{summary}</div>;
  const isOpen = conversation.unfolded.value.has(message.id);
  return (
    <>
      <button class="fold" aria-expanded={isOpen} onClick={() => conversation.toggle(message.id)}>
        {summary}
        <span class="chevron">
          <Icon of={ChevronRight} />
        </span>
      </button>
      {isOpen && <div class="unfolded">{children}</div>}
    </>
  );
}

function Prompt({ message, review }: Props): VNode {
  const { status, sender, turn } = message;
  return (
    <>
      <header>
        <strong>{sender ? `Sent by ${sender}` : "You"}</strong>
        <time dateTime={message.time} title={`Message ${message.id}`}>
          {moment(message.time)}
        </time>
        {(status === "failed" || status === "stopped") && <span class={`badge ${status}`}>{status}</span>}
        <span class="on-hover">
          {review && status !== "running" && (
            <>
              <IconButton of={Lightbulb} label="Explain this turn" onClick={() => review("explain", turn)} />
              <IconButton
                of={GraduationCap}
                label="Learn from this turn"
                onClick={() => review("learn", turn)}
              />
            </>
          )}
          <CopyButton text={message.text} label="Copy message" />
        </span>
      </header>
      <p class="verbatim">{message.text}</p>
    </>
  );
}

function ToolCall(props: Props): VNode {
  const { status, text, input, output } = props.message;
  const folder = currentChannel.peek()?.dir_path;
  const summary = (
    <>
      <span class={`mark ${status}`} role="img" aria-label={status}>
        <Icon of={MARKS[status]} spins={status === "running"} />
      </span>
      <code title={text}>{literal(folder ? withoutFolder(text, folder) : text)}</code>
    </>
  );
  return (
    <Fold {...props} summary={summary}>
      {(input || output) && (
        <>
          {input && <pre aria-label="Input">{input}</pre>}
          {output && <pre aria-label="Output">{output}</pre>}
        </>
      )}
    </Fold>
  );
}

function PastCard({ card, ...props }: Props & { card: Card }): VNode {
  const { answer, status } = props.message;
  const choice = card.choices.find((choice) => choice.id === answer?.choice);
  const given = answer?.answers?.flat().join(", ");
  const [tone, outcome] =
    status === "running"
      ? ["waiting", "Waiting for you"]
      : [choice?.allows ? "done" : "stopped", given || (choice?.label ?? "Not answered")];
  const summary = (
    <>
      <Icon of={CARD_KINDS[card.kind].icon} />
      <span class="clipped">{literal(card.title)}</span>
      <span class={`badge clipped ${tone}`}>{outcome}</span>
    </>
  );
  return (
    <Fold {...props} summary={summary}>
      <CardDetail card={card} />
      {card.questions?.map(({ text }, n) => (
        <p>
          {text} <strong>{answer?.answers?.[n]?.join(", ")}</strong>
        </p>
      ))}
    </Fold>
  );
}

export function MessageRow(props: Props): VNode {
  const { author, status, text, card } = props.message;
  if (card) return <PastCard {...props} card={card} />;
  if (author === "user") return <Prompt {...props} />;
  if (author === "tool") return <ToolCall {...props} />;
  if (author === "assistant") {
    return (
      <>
        <Markdown text={text} />
        <span class="on-hover">
          <CopyButton text={text} label="Copy reply" />
        </span>
      </>
    );
  }
  if (author === "thinking") {
    const summary = (
      <>
        <Icon of={Sparkles} />
        <span>{status === "running" ? "Thinking…" : "Thought"}</span>
      </>
    );
    return (
      <Fold {...props} summary={summary}>
        <Markdown text={text} />
      </Fold>
    );
  }
  return (
    <div class={`notice ${status}`}>
      <Icon of={status === "failed" ? TriangleAlert : Info} />
      {status === "failed" ? <Complaint error={text} isPast /> : <p class="verbatim">{text}</p>}
    </div>
  );
}
