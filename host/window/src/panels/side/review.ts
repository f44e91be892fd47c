import { inChannel, request } from "../../daemon/http.ts";
import type { Workspace } from "../../state/workspace.ts";

/** Asks a model about a turn, by default the last one that has ended, and shows where its answer will come. */
export async function review(workspace: Workspace, view: "explain" | "learn", turn?: number): Promise<void> {
  workspace.showSide(view);
  await request("POST", inChannel(workspace.channel, view === "explain" ? "/explanations" : "/proposals"), {
    turn,
  });
}
