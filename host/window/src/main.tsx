import { computed, effect, untracked } from "@preact/signals";
import { render } from "preact";
import { connectBridge } from "./bridge/connection.ts";
import { admitTerminalStyles } from "./csp.ts";
import { followEvents } from "./daemon/events.ts";
import { signIn, token } from "./daemon/http.ts";
import { reloadOnUpdate } from "./daemon/update.ts";
import { unscaleTerminalPointer } from "./panels/terminal/pointer.ts";
import { openChannel } from "./shell/actions.ts";
import { App } from "./shell/App.tsx";
import { linkError } from "./shell/SignedOut.tsx";
import { channels, currentId, reloadChannels, wantedChannel } from "./state/channels.ts";

async function followAddress(): Promise<void> {
  const address = new URLSearchParams(location.hash.slice(1));
  const [link, channel] = [address.get("link"), address.get("channel") ?? currentId.value];
  history.replaceState(null, "", channel ? `#${new URLSearchParams({ channel })}` : location.pathname);
  if (link) await signIn(link).catch((error: unknown) => (linkError.value = error));
  if (channels.value) await reloadChannels();
  if (channel) wantedChannel.value = channel;
}

admitTerminalStyles();
unscaleTerminalPointer();
reloadOnUpdate();
addEventListener("hashchange", () => void followAddress());
await followAddress();

const hasChannels = computed(() => channels.value !== undefined);
effect(() => (token.value ? untracked(followEvents) : undefined));
effect(() => (token.value && hasChannels.value ? untracked(connectBridge) : undefined));
effect(() => void (hasChannels.value && untracked(() => currentId.value && openChannel(currentId.value))));
render(<App />, document.body);
