import { ScrollText, SearchX } from "lucide";
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { on } from "../daemon/events.ts";
import type { AuditEntry } from "../daemon/types.ts";
import { baseName, literal, moment } from "../ui/format.ts";
import { Await, useGet } from "../ui/resource.tsx";
import { Empty } from "../ui/states.tsx";
import type { PanelProps } from "./props.ts";

const MOST_SHOWN = 300;
/** An extension may write thousands of entries a second. */
const GATHERING_MS = 200;

const KINDS = {
  "": "All kinds",
  call: "Calls",
  refusal: "Refusals",
  pane: "Panes",
  change: "Changes",
  inference: "Inference",
  log: "Logs",
};
const CALLERS: Record<string, string> = {
  owner: "you",
  agent: "an agent",
  "contained-agent": "an agent in a container",
};

const duration = (micros: number): string =>
  micros < 1e6 ? `${(micros / 1e3).toFixed(1)} ms` : `${(micros / 1e6).toFixed(1)} s`;

const sender = ({ caller, extension, project }: AuditEntry): string =>
  [extension, `by ${CALLERS[caller] ?? caller}`, project && `in ${baseName(project)}`]
    .filter(Boolean)
    .join(" ");

function Entry({ entry }: { entry: AuditEntry }): VNode {
  return useMemo(() => {
    const { kind, tool, message, micros, time } = entry;
    const tone = kind === "refusal" ? "failed" : kind === "call" && message !== "ok" ? "waiting" : "";
    return (
      <li class="entry">
        <span class={`badge ${tone}`}>{kind}</span>
        <p class="verbatim">
          {tool && <code>{tool} </code>}
          {literal(message)}
        </p>
        <time dateTime={time}>{moment(time)}</time>
        <small title={entry.project}>
          {sender(entry)}
          {micros !== undefined && ` · ${duration(micros)}`}
        </small>
      </li>
    );
  }, [entry.id]);
}

export function AuditPanel({ isVisible }: PanelProps): VNode {
  const [kind, setKind] = useState("");
  const [filter, setFilter] = useState("");
  const log = useGet<AuditEntry[]>("/api/audit", { limit: MOST_SHOWN, kind: kind || undefined });

  useLayoutEffect(() => {
    if (!isVisible) return;
    if (log.data) log.reload();
    let gathering: number | undefined;
    return on("audit", () => {
      gathering ??= setTimeout(() => {
        gathering = undefined;
        log.reload();
      }, GATHERING_MS);
    });
  }, [isVisible, log.reload]);

  const matches = (entry: AuditEntry) =>
    [entry.tool, entry.message, sender(entry)].join(" ").toLowerCase().includes(filter.toLowerCase());
  const shown = log.data?.filter(matches).sort((a, b) => b.id - a.id) ?? [];
  const empty =
    kind || filter ? (
      <Empty icon={SearchX} title="No recent entry matches" />
    ) : (
      <Empty icon={ScrollText} title="Nothing has happened yet">
        <p>Tool calls, refusals and what is sent to panes appear here as they happen.</p>
      </Empty>
    );

  return (
    <>
      <div class="bar filters">
        <input
          type="search"
          aria-label="Filter the log"
          placeholder="Filter"
          data-first-focus
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
        <select aria-label="Kind" onChange={(event) => setKind(event.currentTarget.value)}>
          {Object.entries(KINDS).map(([value, label]) => (
            <option value={value}>{label}</option>
          ))}
        </select>
      </div>
      <Await resource={log}>
        {(all) =>
          shown.length === 0 ? (
            empty
          ) : (
            <div class="scrolls" tabIndex={0}>
              <ol aria-label="Audit log">
                {shown.map((entry) => (
                  <Entry key={entry.id} entry={entry} />
                ))}
              </ol>
              {all.length === MOST_SHOWN && (
                <p class="note">
                  These are the newest. See more with <code>cordon audit</code>
                </p>
              )}
            </div>
          )
        }
      </Await>
    </>
  );
}
