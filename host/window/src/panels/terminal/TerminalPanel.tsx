import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { SIDE, type Workspace } from "../../state/workspace.ts";
import { isMac } from "../../ui/keys.ts";
import { Failure, Loading } from "../../ui/states.tsx";
import { attempt } from "../../ui/toasts.tsx";
import { Held } from "../Held.tsx";
import type { TerminalPane, TerminalSession } from "./session.ts";
import { terminalOf } from "./terminals.ts";

/** Each resize redraws the whole scrollback, so a drag sends only the size at which it rests. */
const RESIZE_REST_MS = 80;

/** Returns whether xterm.js should handle the key. */
function filterKey(session: TerminalSession, pane: TerminalPane, event: KeyboardEvent): boolean {
  const isCopy = !isMac && event.ctrlKey && event.shiftKey && event.code === "KeyC";
  const isNewline = event.key === "Enter" && event.shiftKey && pane.id.startsWith("docker-agent");
  if (!isCopy && !isNewline) return true;
  event.preventDefault();
  if (event.type !== "keydown") return false;
  const selection = session.screen.xterm.getSelection();
  if (isNewline) session.type("\x1b\r");
  else if (selection) void attempt(() => navigator.clipboard.writeText(selection));
  return false;
}

interface Props {
  workspace: Workspace;
  pane: TerminalPane;
  isVisible: boolean;
}

export function TerminalPanel({ workspace, pane, isVisible }: Props): VNode {
  const session = useMemo(() => terminalOf(workspace.channel, pane), []);
  const element = useRef<HTMLDivElement>(null);
  const isHeld = workspace.isHeld(pane.id);

  useLayoutEffect(() => {
    const parent = element.current as HTMLElement;
    session.screen.mount(parent);
    session.screen.xterm.attachCustomKeyEventHandler((event) => filterKey(session, pane, event));
    session.screen.xterm.textarea?.setAttribute("aria-label", `Terminal ${pane.id}`);
  }, []);

  useLayoutEffect(() => {
    if (!isVisible) return;
    if (!isHeld) session.start();
    let rest: number | undefined;
    const observer = new ResizeObserver(() => {
      clearTimeout(rest);
      rest = setTimeout(() => session.fit(), RESIZE_REST_MS);
    });
    observer.observe(element.current as HTMLElement);
    return () => {
      clearTimeout(rest);
      observer.disconnect();
    };
  }, [isVisible, isHeld]);

  function paste(event: ClipboardEvent): void {
    event.preventDefault();
    event.stopPropagation();
    session.paste(event.clipboardData?.getData("text/plain") ?? "");
  }

  const [status, error, code] = [session.status.value, session.error.value, session.exitCode.value];
  return (
    <div class="terminal-panel">
      <div class="terminal-screen" ref={element} onPasteCapture={paste} onFocusIn={() => session.fit()} />
      {status === undefined && isHeld && <Held start={() => workspace.release(pane.id)} />}
      {status === "connecting" && !session.hasScreen.value && <Loading label="Starting…" />}
      {error !== undefined && <Failure error={error} action="Start again" retry={() => session.start()} />}
      {code !== undefined && error === undefined && (
        <div class="bar terminal-ended" role="status">
          <span>{code === null ? "The program has ended." : `The program ended with code ${code}.`}</span>
          <button onClick={() => attempt(() => session.restart())}>
            {pane.id === SIDE ? "New shell" : "Restart"}
          </button>
        </div>
      )}
    </div>
  );
}
