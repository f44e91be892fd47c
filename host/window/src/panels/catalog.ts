import {
  Blocks,
  Bot,
  Brain,
  Container,
  FileCode,
  FolderTree,
  GitBranch,
  type IconNode,
  MessageSquare,
  MessagesSquare,
  ScrollText,
  SquareTerminal,
} from "lucide";
import { PANELS } from "../daemon/types.ts";
import { type Content, hasSession, type Pane, type Panel } from "../layout/model.ts";
import type { Item } from "../ui/menu.tsx";

export const CATALOG: Record<Panel, { title: string; icon: IconNode; about: string }> = {
  chat: { title: "Chat", icon: MessageSquare, about: "This channel's conversation" },
  "chat-side": { title: "Side chat", icon: MessagesSquare, about: "A copy of the conversation" },
  "docker-agent": { title: "Agent", icon: Bot, about: "Your assistant, in the container" },
  "docker-shell": { title: "Shell", icon: Container, about: "In the container" },
  "host-shell": { title: "Host shell", icon: SquareTerminal, about: "On this machine, for you alone" },
  editor: { title: "Editor", icon: FileCode, about: "Read and change files" },
  "file-tree": { title: "Files", icon: FolderTree, about: "The channel's folder" },
  git: { title: "Git", icon: GitBranch, about: "Changes and commits" },
  memory: { title: "Memory", icon: Brain, about: "What your assistants remember" },
  audit: { title: "Audit", icon: ScrollText, about: "Calls and refusals, live" },
  extensions: { title: "Extensions", icon: Blocks, about: "What is installed and granted" },
};

/** A menu of what can be added to a tab that has these panes. */
export function offers(present: Pane[], choose: (content: Content) => unknown): Item[] {
  const free = PANELS.filter((panel) => hasSession(panel) || !present.some((pane) => pane.panel === panel));
  return free.flatMap((panel): Item[] => {
    const { title, icon, about } = CATALOG[panel];
    const plain = { label: title, icon, hint: about, run: () => choose({ panel }) };
    if (panel !== "chat-side" && panel !== "docker-agent") return [plain];
    const label = `Fresh ${title.toLowerCase()}`;
    const run = () => choose({ panel, openMode: "fresh" });
    return [plain, { label, icon, hint: "Without the chat's history", run }];
  });
}
