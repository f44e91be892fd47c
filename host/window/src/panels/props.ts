import type { Pane } from "../layout/model.ts";
import type { Workspace } from "../state/workspace.ts";

export interface PanelProps {
  workspace: Workspace;
  pane: Pane;
  isInOpenTab: boolean;
  /** False behind another tab or a maximised pane, where it stays mounted. */
  isVisible: boolean;
}
