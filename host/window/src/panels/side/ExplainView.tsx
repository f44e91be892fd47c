import { Lightbulb, LoaderCircle } from "lucide";
import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { on } from "../../daemon/events.ts";
import { inChannel } from "../../daemon/http.ts";
import type { Explanation } from "../../daemon/types.ts";
import type { Workspace } from "../../state/workspace.ts";
import { Icon } from "../../ui/Icon.tsx";
import { Markdown } from "../../ui/Markdown.tsx";
import { Await, useGet } from "../../ui/resource.tsx";
import { Complaint, Empty } from "../../ui/states.tsx";
import { attempt } from "../../ui/toasts.tsx";
import { conversationOf } from "../chat/conversation.ts";
import { review } from "./review.ts";

function Account({ workspace, explanation }: { workspace: Workspace; explanation: Explanation }): VNode {
  const { turn, status, prompt, text } = explanation;

  async function showTurn(): Promise<void> {
    const conversation = conversationOf(workspace.channel);
    await conversation.reach(turn);
    workspace.reveal("chat");
    conversation.highlight(turn);
  }

  return (
    <article class="account">
      <button class="link clipped" title="Show this turn in the chat" onClick={() => attempt(showTurn)}>
        {prompt}
      </button>
      {status === "done" && <Markdown text={text} />}
      {(status === "queued" || status === "running") && (
        <p class="activity" role="status">
          <Icon of={LoaderCircle} spins /> Explaining…
        </p>
      )}
      {(status === "failed" || status === "stopped") && (
        <>
          <Complaint error={text} />
          <button onClick={() => review(workspace, "explain", turn)}>Try again</button>
        </>
      )}
    </article>
  );
}

export function ExplainView({ workspace }: { workspace: Workspace }): VNode {
  const { channel } = workspace;
  const explanations = useGet<Explanation[]>(inChannel(channel, "/explanations"));
  useLayoutEffect(
    () => on("explanations", (event) => event.channel_id === channel && explanations.reload()),
    [],
  );
  const ask = <button onClick={() => review(workspace, "explain")}>Explain the last turn</button>;

  return (
    <Await resource={explanations}>
      {(all) =>
        all.length === 0 ? (
          <Empty icon={Lightbulb} title="Nothing is explained yet">
            <p>A model reads one turn of the chat, and tells you what was done and why.</p>
            {ask}
          </Empty>
        ) : (
          <>
            <div class="bar">{ask}</div>
            <div class="scrolls">
              {all
                .toSorted((a, b) => b.turn - a.turn)
                .map((explanation) => (
                  <Account key={explanation.turn} workspace={workspace} explanation={explanation} />
                ))}
            </div>
          </>
        )
      }
    </Await>
  );
}
