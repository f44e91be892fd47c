import type { ComponentChildren, VNode } from "preact";
import { Failure, Loading } from "../../ui/states.tsx";
import { OpenCard } from "./Card.tsx";
import { Composer } from "./Composer.tsx";
import { conversationOf } from "./conversation.ts";
import type { Review } from "./MessageRow.tsx";
import { Transcript } from "./Transcript.tsx";

interface Props {
  id: string;
  placeholder: string;
  empty: VNode;
  review?: Review;
  /** The composer's controls. */
  children?: ComponentChildren;
}

export function ChatView({ id, placeholder, empty, review, children }: Props): VNode {
  const conversation = conversationOf(id);
  const messages = conversation.messages.value;
  if (conversation.error.value)
    return <Failure error={conversation.error.value} retry={() => conversation.reload()} />;
  if (!messages) return <Loading />;
  const [open, ...behind] = conversation.cards.value;
  return (
    <div class="chat">
      {messages.length > 0 ? (
        <Transcript conversation={conversation} messages={messages} review={review} />
      ) : (
        empty
      )}
      <div class="dock">
        {open?.card && (
          <OpenCard
            key={open.id}
            card={open.card}
            behind={behind.length}
            answer={(answer) => conversation.answer(open.id, answer)}
          />
        )}
        <Composer conversation={conversation} placeholder={placeholder}>
          {children}
        </Composer>
      </div>
    </div>
  );
}
