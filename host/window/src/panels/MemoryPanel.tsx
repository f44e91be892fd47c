import { Archive, ArrowLeft, BookOpen, Brain, SearchX, Trash } from "lucide";
import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { inChannel, request, withQuery } from "../daemon/http.ts";
import type { Remembered } from "../daemon/types.ts";
import { confirm } from "../ui/dialog.tsx";
import { IconButton } from "../ui/Icon.tsx";
import { roveButtons } from "../ui/keys.ts";
import { Markdown } from "../ui/Markdown.tsx";
import { Await, useGet } from "../ui/resource.tsx";
import { Empty } from "../ui/states.tsx";
import type { PanelProps } from "./props.ts";

const NOTES = "/api/memory/notes";
const KINDS = {
  "": "All kinds",
  learning: "Learnings",
  session: "Sessions",
  knowledge: "Knowledge",
  archived: "Archived",
};

const facts = ({ type, category, date, source }: Remembered): string =>
  [type, category, date, source && `written by ${source}`].filter(Boolean).join(" · ");

function Reader({ note, close, removed }: { note: Remembered; close(): void; removed(): void }): VNode {
  const { id, title } = note;
  const whole = useGet<{ text: string }>(NOTES, { id });
  const folders = note.directories.map((folder) => (folder === "*" ? "every project" : folder));
  const isLearning = note.type === "learning";
  const verb = isLearning ? "Archive" : "Delete";
  const consequence = isLearning
    ? "Your assistants will no longer be told of it. It stays in the archive."
    : "It will be gone for good.";
  const remove = () =>
    confirm(`${verb} “${title}”?`, consequence, verb, () =>
      request("DELETE", withQuery(NOTES, { id })).then(removed),
    );
  return (
    <>
      <div class="bar">
        <IconButton of={ArrowLeft} label="Close the note" onClick={close} />
        <strong class="clipped">{title}</strong>
        <IconButton of={isLearning ? Archive : Trash} label={verb} onClick={remove} />
      </div>
      <Await resource={whole}>
        {({ text }) => (
          <article class="scrolls reading" aria-label={title} tabIndex={0}>
            <p class="muted">{[facts(note), ...folders].join(" · ")}</p>
            <Markdown text={text.replace(/^---\r?\n[^]*?\n---\r?\n/, "")} />
          </article>
        )}
      </Await>
    </>
  );
}

export function MemoryPanel({ workspace, isVisible }: PanelProps): VNode {
  const [query, setQuery] = useState("");
  const [type, setType] = useState("");
  const [everywhere, setEverywhere] = useState(false);
  const [chosen, choose] = useState<string | undefined>(undefined);
  const notes = useGet<Remembered[]>(inChannel(workspace.channel, "/memory"), {
    query: query.trim(),
    type: type || undefined,
    all_projects: everywhere,
  });
  useLayoutEffect(() => void (isVisible && notes.data && notes.reload()), [isVisible]);
  const note = notes.data?.find((note) => note.id === chosen);
  const empty =
    query || type ? (
      <Empty icon={SearchX} title="Nothing matches" />
    ) : (
      <Empty icon={Brain} title="Nothing is remembered yet">
        <p>When a conversation ends, Cordon keeps its summary and what it taught.</p>
      </Empty>
    );

  return (
    <>
      <div class="bar filters">
        <input
          type="search"
          aria-label="Search memory"
          placeholder="Search memory"
          data-first-focus
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
        <select aria-label="Kind" onChange={(event) => setType(event.currentTarget.value)}>
          {Object.entries(KINDS).map(([value, label]) => (
            <option value={value}>{label}</option>
          ))}
        </select>
        <label class="option">
          <input type="checkbox" onChange={(event) => setEverywhere(event.currentTarget.checked)} /> All
          projects
        </label>
      </div>
      <Await resource={notes}>
        {(found) =>
          found.length === 0 ? (
            empty
          ) : (
            <div class={note ? "master-detail has-detail" : "master-detail"}>
              <div class="master scrolls rows" role="group" aria-label="Notes" onKeyDown={roveButtons}>
                {found.map((other) => (
                  <button
                    key={other.id}
                    class="row summary"
                    aria-current={other === note}
                    onClick={() => choose(other.id)}
                  >
                    <strong class="clipped">{other.title}</strong>
                    <span class="excerpt">{other.text.replace(/\*\*|`/g, "")}</span>
                    <small class="clipped">{facts(other)}</small>
                  </button>
                ))}
              </div>
              <div class="detail">
                {note ? (
                  <Reader key={note.id} note={note} close={() => choose(undefined)} removed={notes.reload} />
                ) : (
                  <Empty icon={BookOpen} title="Choose a note to read it" />
                )}
              </div>
            </div>
          )
        }
      </Await>
    </>
  );
}
