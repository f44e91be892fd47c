import { ArrowDown } from "lucide";
import type { VNode } from "preact";
import { useCallback, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Message } from "../../daemon/types.ts";
import { IconButton } from "../../ui/Icon.tsx";
import { attempt } from "../../ui/toasts.tsx";
import { useVirtualizer } from "../../ui/virtual.ts";
import type { Conversation } from "./conversation.ts";
import { MessageRow, type Review } from "./MessageRow.tsx";

/** So near the top, the next page is fetched. */
const PAGING_PX = 1200;
/** So near the end, new text is followed. */
const FOLLOWING_PX = 48;

interface Props {
  conversation: Conversation;
  messages: Message[];
  review?: Review;
}

function Row({ message, conversation, review }: Omit<Props, "messages"> & { message: Message }): VNode {
  return useMemo(
    () => <MessageRow message={message} conversation={conversation} review={review} />,
    [message],
  );
}

/** Only the messages near the screen are in the page. */
export function Transcript({ conversation, messages, review }: Props): VNode {
  const scroller = useRef<HTMLDivElement>(null);
  const isPaging = useRef(false);
  const isFollowing = useRef(true);
  const [isAway, setAway] = useState(false);
  const list = useVirtualizer({
    count: messages.length,
    getScrollElement: () => scroller.current,
    getItemKey: useCallback((index: number) => messages[index]?.id ?? 0, [messages]),
    estimateSize: (index) => (["user", "assistant"].includes(messages[index]?.author ?? "") ? 80 : 28),
    anchorTo: "end",
    followOnAppend: true,
    scrollEndThreshold: FOLLOWING_PX,
    overscan: 6,
    paddingStart: 8,
    paddingEnd: 12,
  });

  useLayoutEffect(() => list.scrollToEnd(), [conversation.sent.value]);

  // A card, the queue or a longer draft takes room from the list, which must not push its end out of view.
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => isFollowing.current && list.scrollToEnd());
    observer.observe(scroller.current as HTMLElement);
    return () => observer.disconnect();
  }, []);

  const highlighted = conversation.highlighted.value;
  useLayoutEffect(() => {
    const index = highlighted ? messages.findIndex((message) => message.id === highlighted.id) : -1;
    if (index < 0) return;
    isFollowing.current = false;
    list.scrollToIndex(index, { align: "center" });
    requestAnimationFrame(() => conversation.fadeHighlight());
  }, [highlighted]);

  async function scrolled(): Promise<void> {
    const { scrollTop, scrollHeight, clientHeight } = scroller.current as HTMLElement;
    const fromEnd = scrollHeight - scrollTop - clientHeight;
    isFollowing.current = fromEnd <= FOLLOWING_PX;
    setAway(fromEnd > clientHeight / 2);
    if (scrollTop > PAGING_PX || !conversation.hasEarlier.value || isPaging.current) return;
    isPaging.current = true;
    await attempt(() => conversation.loadEarlier());
    isPaging.current = false;
  }

  return (
    <div class="transcript">
      <div
        class="scroller"
        ref={scroller}
        role="log"
        aria-label="Messages"
        aria-live="off"
        tabIndex={0}
        onScroll={scrolled}
      >
        <div class="messages" style={{ height: `${list.getTotalSize()}px` }}>
          {list.getVirtualItems().map(({ index, key, start }) => {
            const message = messages[index] as Message;
            return (
              <article
                key={key}
                ref={list.measureElement}
                class={`message from-${message.author}`}
                aria-current={message.id === highlighted?.id || undefined}
                data-index={index}
                data-message={message.id}
                style={{ top: `${start}px` }}
              >
                <Row message={message} conversation={conversation} review={review} />
              </article>
            );
          })}
        </div>
      </div>
      {isAway && (
        <IconButton of={ArrowDown} label="Go to the newest message" onClick={() => list.scrollToEnd()} />
      )}
    </div>
  );
}
