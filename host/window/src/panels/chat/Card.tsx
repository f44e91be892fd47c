import { ClipboardList, MessageCircleQuestionMark, ShieldQuestionMark } from "lucide";
import type { VNode } from "preact";
import { useId, useState } from "preact/hooks";
import type { Answer, Card, Question } from "../../daemon/types.ts";
import { literal } from "../../ui/format.ts";
import { Icon } from "../../ui/Icon.tsx";
import { Markdown } from "../../ui/Markdown.tsx";
import { Complaint } from "../../ui/states.tsx";

export const CARD_KINDS = {
  approval: { label: "Approval", icon: ShieldQuestionMark },
  plan: { label: "Plan", icon: ClipboardList },
  question: { label: "Question", icon: MessageCircleQuestionMark },
};

interface Reply {
  picked: string[];
  written: string;
}

export function CardDetail({ card }: { card: Card }): VNode | null {
  if (!card.detail) return null;
  return card.kind === "approval" ? <pre>{literal(card.detail)}</pre> : <Markdown text={card.detail} />;
}

interface QuestionProps {
  question: Question;
  reply: Reply;
  change(reply: Reply): void;
}

function QuestionFields({ question, reply, change }: QuestionProps): VNode {
  const group = useId();
  const { multiple } = question;

  function pick(label: string): void {
    if (!multiple) return change({ picked: [label], written: "" });
    const others = reply.picked.filter((other) => other !== label);
    change({ ...reply, picked: others.length < reply.picked.length ? others : [...others, label] });
  }

  return (
    <fieldset>
      <legend>{question.text}</legend>
      {question.options.map(({ label, description }) => (
        <label class="option">
          <input
            type={multiple ? "checkbox" : "radio"}
            name={group}
            checked={reply.picked.includes(label)}
            onChange={() => pick(label)}
          />
          <span>
            {label} <small>{description}</small>
          </span>
        </label>
      ))}
      <input
        aria-label="Another answer"
        placeholder={question.options.length > 0 ? "Or write your own" : "Your answer"}
        value={reply.written}
        onInput={(event) =>
          change({ picked: multiple ? reply.picked : [], written: event.currentTarget.value })
        }
      />
    </fieldset>
  );
}

interface OpenCardProps {
  card: Card;
  behind: number;
  answer(answer: Answer): Promise<unknown>;
}

/** It never takes the focus, so that a key meant for something else can't approve it. */
export function OpenCard({ card, behind, answer }: OpenCardProps): VNode {
  const questions = card.questions ?? [];
  const [replies, setReplies] = useState(questions.map((): Reply => ({ picked: [], written: "" })));
  const [isSent, setSent] = useState(false);
  const [error, setError] = useState<unknown>(undefined);
  const answers = replies.map(({ picked, written }) =>
    written.trim() ? [...picked, written.trim()] : picked,
  );
  const isComplete = answers.every((given) => given.length > 0);
  const { label, icon } = CARD_KINDS[card.kind];
  const first = card.choices.find((choice) => choice.allows);

  function choose(choice: string, allows: boolean): void {
    setSent(true);
    answer({ choice, answers: allows ? answers : [] }).catch((error: unknown) => {
      setError(error);
      setSent(false);
    });
  }

  return (
    <section class="card" aria-label={label}>
      <header>
        <Icon of={icon} />
        <h3>
          <span role="alert">{literal(card.title)}</span>
        </h3>
        {behind > 0 && <small>{behind} more</small>}
      </header>
      <div class="card-body" tabIndex={0}>
        <CardDetail card={card} />
        {questions.map((question, n) => (
          <QuestionFields
            question={question}
            reply={replies[n] as Reply}
            change={(reply) => setReplies(replies.with(n, reply))}
          />
        ))}
      </div>
      {error !== undefined && <Complaint error={error} />}
      <footer>
        {card.choices.map((choice) => (
          <button
            class={choice === first ? "primary" : undefined}
            disabled={isSent || (choice.allows && !isComplete)}
            onClick={(event) => event.detail < 2 && choose(choice.id, choice.allows)}
          >
            {choice.label}
          </button>
        ))}
      </footer>
    </section>
  );
}
