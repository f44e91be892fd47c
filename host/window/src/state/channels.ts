import { computed, effect, signal } from "@preact/signals";
import { on } from "../daemon/events.ts";
import { get, inChannel, request } from "../daemon/http.ts";
import type { Channel, ChannelChange } from "../daemon/types.ts";
import { allWindows } from "./storage.ts";

export const channels = signal<Channel[] | undefined>(undefined);
export const channelsError = signal<unknown>(undefined);
export const wantedChannel = signal(allWindows.read<string>("channel"));

export const findChannel = (id?: string | null): Channel | undefined =>
  channels.value?.find((channel) => channel.channel_id === id);

export const currentChannel = computed(() => findChannel(wantedChannel.value) ?? channels.value?.[0]);
export const currentId = computed(() => currentChannel.value?.channel_id);

let asked = 0;
let answered = 0;

export async function refreshChannels(): Promise<void> {
  const own = ++asked;
  const listed = await get<Channel[]>("/api/channels");
  if (own < answered) return;
  answered = own;
  const parent = findChannel(wantedChannel.value)?.parent_id;
  if (parent && !listed.some((channel) => channel.channel_id === wantedChannel.value))
    wantedChannel.value = parent;
  channels.value = listed;
  channelsError.value = undefined;
}

export function reloadChannels(): Promise<void> {
  return refreshChannels().catch((error: unknown) => void (channelsError.value = error));
}

export async function changeChannel(id: string, change: ChannelChange): Promise<void> {
  await request("PATCH", inChannel(id), change);
  await refreshChannels();
}

on("ready", reloadChannels);
on("channels", reloadChannels);

effect(() => {
  if (!currentId.value) return;
  history.replaceState(null, "", `#channel=${currentId.value}`);
  allWindows.write("channel", currentId.value);
});

effect(() => {
  const waits = channels.value?.some((channel) => channel.agent_waiting) ? "● " : "";
  document.title = currentChannel.value ? `${waits}${currentChannel.value.name} – Cordon` : "Cordon";
});
