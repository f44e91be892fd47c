import { inChannel, request } from "../../daemon/http.ts";
import type { Workspace } from "../../state/workspace.ts";
import { complain } from "../../ui/toasts.tsx";

/** Asks a model about a turn, by default the last one that has ended, and shows where its answer will come. */
export function review(workspace: Workspace, view: "explain" | "learn", turn?: number): void {
  workspace.showSide(view);
  const path = inChannel(workspace.channel, view === "explain" ? "/explanations" : "/proposals");
  request("POST", path, { turn }).catch(complain);
}
