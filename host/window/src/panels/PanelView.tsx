import type { FunctionComponent, VNode } from "preact";
import { useErrorBoundary, useMemo } from "preact/hooks";
import type { Panel } from "../layout/model.ts";
import { Failure } from "../ui/states.tsx";
import { AuditPanel } from "./AuditPanel.tsx";
import { ChatPanel, SideChatPanel } from "./chat/ChatPanel.tsx";
import { EditorPanel } from "./editor/EditorPanel.tsx";
import { ExtensionsPanel } from "./ExtensionsPanel.tsx";
import { FileTreePanel } from "./FileTreePanel.tsx";
import { GitPanel } from "./git/GitPanel.tsx";
import { MemoryPanel } from "./MemoryPanel.tsx";
import type { PanelProps } from "./props.ts";
import { TerminalPanel } from "./terminal/TerminalPanel.tsx";

const COMPONENTS: Record<Panel, FunctionComponent<PanelProps>> = {
  chat: ChatPanel,
  "chat-side": SideChatPanel,
  "docker-agent": TerminalPanel,
  "docker-shell": TerminalPanel,
  "host-shell": TerminalPanel,
  editor: EditorPanel,
  "file-tree": FileTreePanel,
  git: GitPanel,
  memory: MemoryPanel,
  audit: AuditPanel,
  extensions: ExtensionsPanel,
};

/** A panel isn't drawn again when its pane merely moves, and one that throws takes no other with it. */
export function PanelView(props: PanelProps): VNode {
  const [error, retry] = useErrorBoundary();
  const Component = COMPONENTS[props.pane.panel];
  const panel = useMemo(() => <Component {...props} />, [props.isVisible, props.isInOpenTab, error]);
  return error ? <Failure error={error} retry={retry} /> : panel;
}
