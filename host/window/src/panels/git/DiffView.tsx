import { ArrowLeft, FileCheck, FilePen } from "lucide";
import type { VNode } from "preact";
import { useMemo, useRef } from "preact/hooks";
import { inChannel } from "../../daemon/http.ts";
import type { Diff } from "../../daemon/types.ts";
import type { Workspace } from "../../state/workspace.ts";
import { literal } from "../../ui/format.ts";
import { IconButton } from "../../ui/Icon.tsx";
import { colour } from "../../ui/languages.ts";
import { Await, useGet } from "../../ui/resource.tsx";
import { Empty } from "../../ui/states.tsx";
import { attempt } from "../../ui/toasts.tsx";
import { useVirtualizer } from "../../ui/virtual.ts";
import { openFile } from "../editor/desk.ts";
import { type DiffLine, numberLines } from "./lines.ts";

const LINE_PX = 20;
const SIGNS = { added: "+", removed: "−", same: "", hunk: "", note: "" };

export interface Change {
  path: string;
  from: string | null;
  staged: boolean;
  letter: string;
}

function Line({ line, path }: { line: DiffLine; path: string }): VNode {
  return useMemo(() => {
    const text = literal(line.text.replace(/\r$/, ""));
    return (
      <>
        <span class="number">{line.old}</span>
        <span class="number">{line.next}</span>
        <span class="sign">{SIGNS[line.kind]}</span>
        <code>{line.kind === "hunk" || line.kind === "note" ? text : colour(text, path)}</code>
      </>
    );
  }, [line]);
}

function Lines({ lines, path }: { lines: DiffLine[]; path: string }): VNode {
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: lines.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => LINE_PX,
    overscan: 20,
  });
  return (
    <div class="scrolls diff" ref={scroller} role="region" aria-label={`Changes to ${path}`} tabIndex={0}>
      <div style={{ height: `${list.getTotalSize()}px` }}>
        {list.getVirtualItems().map(({ index, start }) => (
          <div
            key={index}
            ref={list.measureElement}
            data-index={index}
            class={`diff-line ${lines[index]?.kind}`}
            style={{ top: `${start}px` }}
          >
            <Line line={lines[index] as DiffLine} path={path} />
          </div>
        ))}
      </div>
    </div>
  );
}

interface Props {
  workspace: Workspace;
  change: Change;
  isVisible: boolean;
  close(): void;
}

export function DiffView({ workspace, change, isVisible, close }: Props): VNode {
  const { path, staged, letter } = change;
  const diff = useGet<Diff>(inChannel(workspace.channel, "/git/diff"), { path, staged }, isVisible);
  const lines = useMemo(() => numberLines(diff.data?.diff ?? ""), [diff.data?.diff]);
  const count = (kind: DiffLine["kind"]) => lines.filter((line) => line.kind === kind).length;
  const open = () =>
    attempt(() => openFile(workspace, path, lines.find((line) => line.kind === "added")?.next));
  return (
    <div class="git-diff">
      <div class="bar">
        <IconButton of={ArrowLeft} label="Close the diff" onClick={close} />
        <strong class="clipped" title={path}>
          {path}
        </strong>
        <small class="letter-A">+{count("added")}</small>
        <small class="letter-D">−{count("removed")}</small>
        <IconButton of={FilePen} label="Open in the editor" disabled={letter === "D"} onClick={open} />
      </div>
      <Await resource={diff}>
        {() =>
          lines.length > 0 ? (
            <Lines lines={lines} path={path} />
          ) : (
            <Empty icon={FileCheck} title="No lines differ" />
          )
        }
      </Await>
      {diff.data?.truncated && (
        <p class="note">
          This is only the start of a long diff. See it all with <code>git diff</code>
        </p>
      )}
    </div>
  );
}
