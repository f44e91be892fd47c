import { GraduationCap } from "lucide";
import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { on } from "../../daemon/events.ts";
import { inChannel, request } from "../../daemon/http.ts";
import type { Learned, Proposal } from "../../daemon/types.ts";
import type { Workspace } from "../../state/workspace.ts";
import { literal } from "../../ui/format.ts";
import { Await, useGet } from "../../ui/resource.tsx";
import { Complaint, Empty } from "../../ui/states.tsx";
import { attempt } from "../../ui/toasts.tsx";
import { ChatView } from "../chat/ChatView.tsx";
import { review } from "./review.ts";

const KINDS = { memory: "Remember", rename: "Rename the channel", description: "Describe the channel" };

function ProposalCard({ channel, proposal }: { channel: string; proposal: Proposal }): VNode {
  const { id, kind, status, title, detail, category, why, error } = proposal;
  const decide = (apply: boolean) =>
    attempt(() => request("POST", inChannel(channel, `/proposals/${id}`), { apply }));
  const isOpen = status === "pending" || status === "failed";
  return (
    <li class="proposal" aria-label={title}>
      <header>
        <small>
          {KINDS[kind]}
          {category && ` · ${category}`}
        </small>
        {status !== "pending" && (
          <span class={`badge ${status === "applied" ? "done" : status}`}>{status}</span>
        )}
      </header>
      <h3>{literal(title)}</h3>
      {isOpen && (
        <>
          {detail !== title && <p class="verbatim">{literal(detail)}</p>}
          {why && <p class="muted">{why}</p>}
          {error && <Complaint error={error} />}
          <footer>
            <button class="primary" onClick={() => decide(true)}>
              Apply
            </button>
            <button onClick={() => decide(false)}>Dismiss</button>
          </footer>
        </>
      )}
    </li>
  );
}

export function LearnView({ workspace }: { workspace: Workspace }): VNode {
  const { channel } = workspace;
  const learned = useGet<Learned>(inChannel(channel, "/proposals"));
  useLayoutEffect(() => on("proposals", (event) => event.channel_id === channel && learned.reload()), []);
  const empty = (
    <Empty icon={GraduationCap} title="Nothing is proposed yet">
      <p>
        A model reads one turn of the chat, and proposes what to remember. Nothing changes until you apply it.
      </p>
    </Empty>
  );

  return (
    <Await resource={learned}>
      {({ proposals, thread }) => (
        <>
          <div class="bar">
            <button onClick={() => review(workspace, "learn")}>Learn from the last turn</button>
          </div>
          {proposals.length > 0 && (
            <ul class="proposals" aria-label="Proposals">
              {proposals
                .toSorted((a, b) => b.turn - a.turn || a.id - b.id)
                .map((proposal) => (
                  <ProposalCard key={proposal.id} channel={channel} proposal={proposal} />
                ))}
            </ul>
          )}
          <ChatView key={thread} id={thread} placeholder="Ask for other proposals" empty={empty} />
        </>
      )}
    </Await>
  );
}
