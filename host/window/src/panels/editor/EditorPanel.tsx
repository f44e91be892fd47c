import { FileCode, FileSearch, Save, X } from "lucide";
import type { VNode } from "preact";
import { useCallback, useLayoutEffect, useRef } from "preact/hooks";
import { confirm } from "../../ui/dialog.tsx";
import { baseName } from "../../ui/format.ts";
import { IconButton } from "../../ui/Icon.tsx";
import { COMMAND, isCommand, roveTabs } from "../../ui/keys.ts";
import { usePolling } from "../../ui/resource.tsx";
import { Complaint, Empty, Failure, Loading } from "../../ui/states.tsx";
import { attempt } from "../../ui/toasts.tsx";
import type { PanelProps } from "../props.ts";
import type { Buffer } from "./buffer.ts";
import { type Desk, deskOf } from "./desk.ts";
import { quickOpen } from "./QuickOpen.tsx";

function FileTab({ desk, buffer }: { desk: Desk; buffer: Buffer }): VNode {
  const element = useRef<HTMLDivElement>(null);
  const [isActive, isDirty] = [desk.active.value === buffer, buffer.isDirty.value];
  const name = baseName(buffer.path);
  const hasNamesake = desk.buffers.value.some((other) => other !== buffer && baseName(other.path) === name);
  useLayoutEffect(() => {
    const tab = element.current as HTMLElement;
    if (isActive) tab.parentElement?.scrollTo({ left: tab.offsetLeft - tab.offsetWidth });
  }, [isActive]);

  function close(): void {
    if (!isDirty) return desk.close(buffer);
    confirm(`Close ${name}?`, "Its changes aren't saved, and will be lost.", "Discard changes", () =>
      desk.close(buffer),
    );
  }

  return (
    <div class="file-tab" ref={element} onAuxClick={(event) => event.button === 1 && close()}>
      <button
        role="tab"
        aria-selected={isActive}
        tabIndex={isActive ? 0 : -1}
        title={buffer.path}
        onClick={() => desk.choose(buffer)}
      >
        {hasNamesake ? buffer.path.split("/").slice(-2).join("/") : name}
        {isDirty && <span class="dot" role="img" aria-label="unsaved" />}
      </button>
      <IconButton of={X} label={`Close ${name}`} onClick={close} />
    </div>
  );
}

function Conflict({ buffer }: { buffer: Buffer }): VNode | null {
  const conflict = buffer.conflict.value;
  if (!conflict) return null;
  const overwrite = () => attempt(() => buffer.save(true));
  return conflict === "deleted" ? (
    <div class="bar warning" role="alert">
      <span>This file is no longer on the disk.</span>
      <button onClick={overwrite}>Save it again</button>
    </div>
  ) : (
    <div class="bar warning" role="alert">
      <span>This file changed on the disk while you were editing it.</span>
      <button onClick={() => buffer.adopt(conflict)}>Use the disk's</button>
      <button onClick={overwrite}>Overwrite with mine</button>
    </div>
  );
}

function Surface({ buffer }: { buffer: Buffer }): VNode {
  const element = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => buffer.mount(element.current as HTMLElement), []);
  return <div class="editor-surface" ref={element} />;
}

function OpenFile({ buffer, isVisible }: { buffer: Buffer; isVisible: boolean }): VNode {
  usePolling(
    isVisible,
    useCallback(() => void buffer.check(), []),
  );
  const [state, error] = [buffer.state.value, buffer.error.value];
  if (!state) return error ? <Failure error={error} retry={() => buffer.check()} /> : <Loading />;
  const { head } = state.selection.main;
  const line = state.doc.lineAt(head);
  return (
    <>
      <Conflict buffer={buffer} />
      {error !== undefined && <Complaint error={error} />}
      <Surface buffer={buffer} />
      <footer class="status-line">
        <span class="clipped">{buffer.path}</span>
        {state.readOnly && <span>Read-only</span>}
        <span>
          Ln {line.number}, Col {head - line.from + 1}
        </span>
        <span>{buffer.encoding.isCrlf ? "CRLF" : "LF"}</span>
        {buffer.encoding.hasBom && <span>BOM</span>}
      </footer>
    </>
  );
}

export function EditorPanel({ workspace, isInOpenTab, isVisible }: PanelProps): VNode {
  const desk = deskOf(workspace.channel);
  const buffer = desk.active.value;
  const save = () => attempt(() => buffer?.save());
  const open = () => quickOpen(workspace);

  function press(event: KeyboardEvent): void {
    if (isCommand(event, "s")) void save();
  }

  if (!buffer) {
    return (
      <Empty icon={FileCode} title="No file is open">
        <button data-first-focus onClick={open}>
          Open a file…
        </button>
      </Empty>
    );
  }
  return (
    <div class="editor" onKeyDown={press}>
      <div class="editor-bar">
        <div class="file-tabs" role="tablist" aria-label="Open files" onKeyDown={roveTabs}>
          {desk.buffers.value.map((other) => (
            <FileTab key={other.path} desk={desk} buffer={other} />
          ))}
        </div>
        <IconButton
          of={Save}
          label="Save"
          keys={`${COMMAND}S`}
          disabled={!buffer.isDirty.value}
          onClick={save}
        />
        <IconButton of={FileSearch} label="Open a file" keys={`${COMMAND}P`} onClick={open} />
      </div>
      {/* Each tab may have an editor, but a buffer can be in only one view at a time. */}
      {isInOpenTab && <OpenFile key={buffer.path} buffer={buffer} isVisible={isVisible} />}
    </div>
  );
}
