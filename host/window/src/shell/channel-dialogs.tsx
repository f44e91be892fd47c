import { GitBranchPlus, MessageSquarePlus, Pencil, Settings, Trash } from "lucide";
import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { hasStatus, inChannel, messageOf, request, withQuery } from "../daemon/http.ts";
import type { Channel, ChannelChange } from "../daemon/types.ts";
import { assistants, assistantTitle, refreshAssistants } from "../state/assistants.ts";
import { changeChannel, channels, findChannel, refreshChannels } from "../state/channels.ts";
import { askFor, closeDialog, confirm, Dialog, FormDialog, openDialog } from "../ui/dialog.tsx";
import { GrantField } from "../ui/GrantField.tsx";
import type { Item } from "../ui/menu.tsx";
import { attempt } from "../ui/toasts.tsx";
import { openChannel } from "./actions.ts";

async function create(fields: object): Promise<void> {
  const { channel_id } = await request<Channel>("POST", "/api/channels", fields);
  await refreshChannels();
  closeDialog();
  await openChannel(channel_id);
}

export function askForChannel(): void {
  openDialog(
    <FormDialog
      title="New channel"
      action="Create"
      submit={({ folder = "", name = "" }) =>
        create({ dir_path: folder.trim(), name: name.trim() || undefined })
      }
    >
      <label>
        Folder
        <input name="folder" required placeholder="Its full path" spellcheck={false} />
      </label>
      <label>
        Name
        <input name="name" placeholder="The folder's name" spellcheck={false} />
      </label>
    </FormDialog>,
  );
}

function askForThread(channel: Channel, worktree: boolean): void {
  const parent_id = channel.parent_id ?? channel.channel_id;
  openDialog(
    <FormDialog
      title={worktree ? "New worktree thread" : "New thread"}
      action="Create"
      submit={({ name = "" }) => create({ parent_id, name: name.trim(), worktree })}
    >
      <p>
        {worktree
          ? "It gets a checkout of its own, on a branch of this name."
          : "Another conversation in the same folder."}
      </p>
      <label>
        Name
        <input name="name" required spellcheck={false} />
      </label>
    </FormDialog>,
  );
}

function askToRemove({ channel_id, name, worktree }: Channel): void {
  async function remove(force: boolean): Promise<void> {
    try {
      await request("DELETE", withQuery(inChannel(channel_id), { force: force || undefined }));
    } catch (error) {
      if (force || !hasStatus(error, 409)) throw error;
      const [cause] = messageOf(error).split("\n");
      return confirm("Lose its changes?", `${cause}. They can't be recovered.`, "Remove anyway", () =>
        remove(true),
      );
    }
    await refreshChannels();
  }
  const hasThreads = channels.value?.some((other) => other.parent_id === channel_id);
  const lost = `Its messages and terminals${hasThreads ? ", and all its threads," : ""} will be deleted.`;
  confirm(
    `Remove ${name}?`,
    `${lost} ${worktree ? "So will its worktree." : "The folder stays."}`,
    "Remove",
    () => remove(false),
  );
}

function ChannelSettings({ id }: { id: string }): VNode | null {
  useLayoutEffect(() => void attempt(refreshAssistants), []);
  const channel = findChannel(id);
  if (!channel) return null;
  const parent = findChannel(channel.parent_id);
  const names = new Set(assistants.value.map(({ name }) => name));
  if (channel.assistant) names.add(channel.assistant);
  const change = (fields: ChannelChange) => attempt(() => changeChannel(id, fields));
  return (
    <Dialog label="Settings">
      <div class="sheet">
        <h2>{channel.name}</h2>
        <p class="muted">
          {id} · {channel.dir_path}
        </p>
        <label>
          Assistant
          <select
            value={channel.assistant ?? ""}
            disabled={names.size === 0}
            onChange={(event) => change({ assistant: event.currentTarget.value })}
          >
            {names.size === 0 && <option value="">None is installed</option>}
            {[...names].map((name) => (
              <option value={name}>{assistantTitle(name)}</option>
            ))}
          </select>
        </label>
        <label>
          Description
          <textarea
            rows={2}
            defaultValue={channel.description}
            onChange={(event) => change({ description: event.currentTarget.value })}
          />
        </label>
        <section>
          <h3 class="group-title">Grants</h3>
          <p class="muted">
            What its containers may reach, besides the folder and the assistant's own hosts.
          </p>
          <ul aria-label="Grants">
            {parent?.grants.map((grant) => (
              <li class="capability">
                <code>{grant}</code>
                <span class="badge">from {parent.name}</span>
              </li>
            ))}
            {channel.grants.map((grant) => (
              <li key={grant} class="capability">
                <code>{grant}</code>
                <button aria-label={`Revoke ${grant}`} onClick={() => change({ revoke: [grant] })}>
                  Revoke
                </button>
              </li>
            ))}
          </ul>
          <GrantField
            example="net:example.com, read:~/notes"
            grant={(capability) => changeChannel(id, { grant: [capability] })}
          />
        </section>
        <footer>
          <button class="primary" onClick={closeDialog}>
            Done
          </button>
        </footer>
      </div>
    </Dialog>
  );
}

export function channelItems(channel: Channel): Item[] {
  const { channel_id: id, name } = channel;
  return [
    { label: "New thread…", icon: MessageSquarePlus, run: () => askForThread(channel, false) },
    { label: "New worktree thread…", icon: GitBranchPlus, run: () => askForThread(channel, true) },
    {
      label: "Rename…",
      icon: Pencil,
      run: () => askFor(`Rename ${name}`, "Name", name, "Rename", (name) => changeChannel(id, { name })),
    },
    { label: "Assistant and grants…", icon: Settings, run: () => openDialog(<ChannelSettings id={id} />) },
    { label: "Remove…", icon: Trash, danger: true, run: () => askToRemove(channel) },
  ];
}
