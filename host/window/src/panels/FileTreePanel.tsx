import {
  ChevronDown,
  ChevronRight,
  ChevronsDownUp,
  File,
  FilePlus,
  FileSearch,
  FileSymlink,
  FolderOpen,
} from "lucide";
import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { get, hasStatus, inChannel, isAway, messageOf, request } from "../daemon/http.ts";
import type { Listed, Listing } from "../daemon/types.ts";
import { focusPane } from "../shell/focus.ts";
import { findChannel } from "../state/channels.ts";
import { keyed } from "../state/keyed.ts";
import { thisWindow } from "../state/storage.ts";
import { askFor } from "../ui/dialog.tsx";
import { baseName, folderOf } from "../ui/format.ts";
import { Icon, IconButton } from "../ui/Icon.tsx";
import { roveButtons } from "../ui/keys.ts";
import { openMenu } from "../ui/menu.tsx";
import { Await, useResource } from "../ui/resource.tsx";
import { Empty } from "../ui/states.tsx";
import { attempt } from "../ui/toasts.tsx";
import { deskOf, openFile } from "./editor/desk.ts";
import { quickOpen } from "./editor/QuickOpen.tsx";
import type { PanelProps } from "./props.ts";

type Entry = Listed & { path: string; depth: number };
type Row = Entry | { note: string; depth: number };

const unfoldedOf = keyed((channel) => thisWindow.signal<string[]>(`unfolded.${channel}`, []));

const bringIntoView = (row: HTMLElement | null): void => row?.scrollIntoView({ block: "nearest" });

function foldersAbove(path: string): string[] {
  const folder = folderOf(path);
  return folder ? [...foldersAbove(folder), folder] : [];
}

async function list(channel: string, unfolded: string[], folder = "", depth = 0): Promise<Row[]> {
  const { entries, truncated } = await get<Listing>(inChannel(channel, "/files"), { path: folder });
  const rows = entries.map(async (entry): Promise<Row[]> => {
    const row = { ...entry, depth, path: folder ? `${folder}/${entry.name}` : entry.name };
    if (!entry.is_folder || !unfolded.includes(row.path)) return [row];
    try {
      const below = await list(channel, unfolded, row.path, depth + 1);
      return [row, ...(below.length > 0 ? below : [{ note: "Empty", depth: depth + 1 }])];
    } catch (error) {
      if (isAway(error)) throw error;
      return hasStatus(error, 404) ? [] : [row, { note: messageOf(error), depth: depth + 1 }];
    }
  });
  return [
    ...(await Promise.all(rows)).flat(),
    ...(truncated ? [{ note: "And more, too many to list", depth }] : []),
  ];
}

export function FileTreePanel({ workspace, isVisible }: PanelProps): VNode {
  const { channel } = workspace;
  const unfolded = unfoldedOf(channel);
  const tree = useResource(() => list(channel, unfolded.value), [unfolded.value], isVisible);
  const [cursor, setCursor] = useState("");
  const openPath = deskOf(channel).active.value?.path;
  const entries = tree.data?.filter((row) => "path" in row) ?? [];
  const tabStop = entries.find((entry) => entry.path === cursor) ?? entries[0];

  useLayoutEffect(() => {
    const missing = foldersAbove(openPath ?? "").filter((folder) => !unfolded.value.includes(folder));
    if (missing.length > 0) unfolded.value = [...unfolded.value, ...missing];
  }, [openPath]);

  function activate({ path, is_folder }: Entry): void {
    if (!is_folder) void attempt(() => openFile(workspace, path));
    else
      unfolded.value = unfolded.value.includes(path)
        ? unfolded.value.filter((other) => other !== path)
        : [...unfolded.value, path];
  }

  function create(folder: string): void {
    askFor("New file", "Path", folder && `${folder}/`, "Create", async (path) => {
      await request("PUT", inChannel(channel, "/file"), { path, text: "", version: null });
      tree.reload();
      await openFile(workspace, path);
      focusPane("editor");
    });
  }

  function press(event: KeyboardEvent, entry: Entry): void {
    const isOpen = entry.is_folder && unfolded.value.includes(entry.path);
    if (event.key === (isOpen ? "ArrowLeft" : "ArrowRight") && entry.is_folder) return activate(entry);
    if (event.key !== "ArrowLeft") return;
    const items = (event.currentTarget as HTMLElement).parentElement?.querySelectorAll("button");
    items?.[entries.findIndex((other) => other.path === folderOf(entry.path))]?.focus();
  }

  function item(entry: Entry): VNode {
    const { path, name, depth, is_folder, is_link } = entry;
    const isOpen = is_folder && unfolded.value.includes(path);
    const menu = [
      { label: "New file here…", run: () => create(is_folder ? path : folderOf(path)) },
      { label: "Copy path", run: () => navigator.clipboard.writeText(path) },
    ];
    return (
      <button
        key={path}
        ref={path === openPath ? bringIntoView : undefined}
        role="treeitem"
        class={name.startsWith(".") ? "row muted" : "row"}
        aria-level={depth + 1}
        aria-expanded={is_folder ? isOpen : undefined}
        aria-selected={path === openPath}
        tabIndex={entry === tabStop ? 0 : -1}
        title={path}
        style={{ "--depth": depth }}
        onFocus={() => setCursor(path)}
        onClick={() => activate(entry)}
        onKeyDown={(event) => press(event, entry)}
        onContextMenu={(event) => openMenu(event, menu)}
      >
        <Icon of={is_folder ? (isOpen ? ChevronDown : ChevronRight) : is_link ? FileSymlink : File} />
        <span class="clipped">{name}</span>
      </button>
    );
  }

  return (
    <>
      <div class="bar">
        <strong class="clipped">{baseName(findChannel(channel)?.dir_path ?? "")}</strong>
        <IconButton of={FileSearch} label="Find a file" onClick={() => quickOpen(workspace)} />
        <IconButton of={FilePlus} label="New file" onClick={() => create("")} />
        <IconButton of={ChevronsDownUp} label="Fold all" onClick={() => (unfolded.value = [])} />
      </div>
      <Await resource={tree}>
        {(rows) =>
          rows.length === 0 ? (
            <Empty icon={FolderOpen} title="This folder is empty" />
          ) : (
            <div class="scrolls rows" role="tree" aria-label="Files" onKeyDown={roveButtons}>
              {rows.map((row) =>
                "path" in row ? (
                  item(row)
                ) : (
                  <p class="row note" style={{ "--depth": row.depth }}>
                    {row.note}
                  </p>
                ),
              )}
            </div>
          )
        }
      </Await>
    </>
  );
}
