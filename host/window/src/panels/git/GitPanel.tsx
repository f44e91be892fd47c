import { CircleCheck, FileDiff, FolderGit2, GitBranch } from "lucide";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { inChannel } from "../../daemon/http.ts";
import type { GitStatus } from "../../daemon/types.ts";
import { ago, baseName, folderOf } from "../../ui/format.ts";
import { Icon } from "../../ui/Icon.tsx";
import { roveButtons } from "../../ui/keys.ts";
import { Await, useGet } from "../../ui/resource.tsx";
import { Empty } from "../../ui/states.tsx";
import type { PanelProps } from "../props.ts";
import { type Change, DiffView } from "./DiffView.tsx";

const LETTERS: Record<string, string> = {
  M: "modified",
  A: "added",
  D: "deleted",
  R: "renamed",
  C: "copied",
  T: "type changed",
  U: "conflict",
  "?": "untracked",
};

const keyOf = ({ path, staged }: Change): string => `${staged}:${path}`;

function changesIn({ files }: GitStatus, staged: boolean): Change[] {
  return files.flatMap((file) => {
    const letter = staged ? file.staged : file.unstaged;
    return letter ? [{ path: file.path, from: file.from, staged, letter }] : [];
  });
}

interface GroupProps {
  title: string;
  changes: Change[];
  chosen?: string;
  choose(key: string): void;
}

function Group({ title, changes, chosen, choose }: GroupProps): VNode | null {
  if (changes.length === 0) return null;
  return (
    <section aria-label={title}>
      <h3 class="group-title">
        {title} <span>{changes.length}</span>
      </h3>
      {changes.map((change) => (
        <button
          key={change.path}
          class="row"
          aria-current={keyOf(change) === chosen}
          title={change.from ? `${change.from} → ${change.path}` : change.path}
          onClick={() => choose(keyOf(change))}
        >
          <span
            class={`letter letter-${change.letter === "?" ? "A" : change.letter}`}
            role="img"
            aria-label={LETTERS[change.letter]}
            title={LETTERS[change.letter]}
          >
            {change.letter}
          </span>
          <span class="clipped">
            {baseName(change.path)} <small>{folderOf(change.path)}</small>
          </span>
        </button>
      ))}
    </section>
  );
}

function Repository({ workspace, isVisible, status }: PanelProps & { status: GitStatus }): VNode {
  const [chosen, choose] = useState<string | undefined>(undefined);
  const staged = changesIn(status, true);
  const unstaged = changesIn(status, false);
  const change = [...staged, ...unstaged].find((change) => keyOf(change) === chosen);
  const { branch, upstream, ahead, behind, files, commits } = status;
  return (
    <div class={change ? "master-detail has-detail" : "master-detail"}>
      <div class="master">
        <div class="bar">
          <Icon of={GitBranch} />
          <strong class="clipped">{branch ?? "Detached head"}</strong>
          {upstream && (
            <small title={`${ahead} ahead of ${upstream}, ${behind} behind`}>
              ↑{ahead} ↓{behind}
            </small>
          )}
        </div>
        <div class="scrolls rows" onKeyDown={roveButtons}>
          {files.length === 0 && (
            <p class="row note">
              <Icon of={CircleCheck} /> Nothing has changed since the last commit.
            </p>
          )}
          <Group title="Staged" changes={staged} chosen={chosen} choose={choose} />
          <Group title="Changes" changes={unstaged} chosen={chosen} choose={choose} />
          {status.truncated && (
            <p class="note">
              More files have changed. See them all with <code>git status</code>
            </p>
          )}
          {commits.length > 0 && <h3 class="group-title">Commits</h3>}
          <ol aria-label="Commits">
            {commits.map(({ id, subject, author, time }) => (
              <li key={id} class="row commit" title={`${subject}\n${author}`}>
                <code>{id.slice(0, 7)}</code>
                <span class="clipped">{subject}</span>
                <small>{ago(time)}</small>
              </li>
            ))}
          </ol>
        </div>
      </div>
      <div class="detail">
        {change ? (
          <DiffView
            key={chosen}
            workspace={workspace}
            change={change}
            isVisible={isVisible}
            close={() => choose(undefined)}
          />
        ) : (
          <Empty
            icon={FileDiff}
            title={files.length > 0 ? "Choose a file to see its changes" : "No changes to show"}
          />
        )}
      </div>
    </div>
  );
}

export function GitPanel(props: PanelProps): VNode {
  const status = useGet<GitStatus | null>(inChannel(props.workspace.channel, "/git"), {}, props.isVisible);
  return (
    <Await resource={status}>
      {(status) =>
        status ? (
          <Repository {...props} status={status} />
        ) : (
          <Empty icon={FolderGit2} title="This folder is not a git repository">
            <p>
              Make it one with <code>git init</code>
            </p>
          </Empty>
        )
      }
    </Await>
  );
}
