import { File } from "lucide";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { inChannel } from "../../daemon/http.ts";
import type { Paths } from "../../daemon/types.ts";
import { focusPane } from "../../shell/focus.ts";
import type { Workspace } from "../../state/workspace.ts";
import { openDialog } from "../../ui/dialog.tsx";
import { Picker } from "../../ui/Picker.tsx";
import { useGet } from "../../ui/resource.tsx";
import { Failure, Loading } from "../../ui/states.tsx";
import { openFile } from "./desk.ts";

function QuickOpen({ workspace }: { workspace: Workspace }): VNode {
  const { data, error, reload } = useGet<Paths>(inChannel(workspace.channel, "/paths"));
  const open = (path: string) => openFile(workspace, path).then(() => focusPane("editor"));
  const items = useMemo(
    () => data?.paths.map((path) => ({ label: path, icon: File, run: () => open(path) })),
    [data],
  );
  return (
    <Picker label="Open a file" items={items}>
      {error ? <Failure error={error} retry={reload} /> : !data && <Loading />}
      {data?.truncated && (
        <p class="note">The folder has more files than are searched here. The Files panel has the rest.</p>
      )}
    </Picker>
  );
}

export function quickOpen(workspace: Workspace): void {
  openDialog(<QuickOpen workspace={workspace} />);
}
