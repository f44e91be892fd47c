import { createCordonAutomationSdk } from "@cordon/client";

import { TmuxHome } from "./tmux.js";

/** A home with these panes, the owner's client, and the first pane's endpoint. */
export async function start(t, titles = ["Tests"]) {
  const home = await TmuxHome.start(t, titles);
  const { url: baseUrl, token: ownerToken } = await home.json("token");
  const connect = (options) => createCordonAutomationSdk({ baseUrl, ownerToken, ...options });
  const client = connect();
  const { endpoint: target, paneId } = await client.find(titles[0]);
  return { home, baseUrl, ownerToken, connect, client, target, paneId };
}

export const reading = (target) => ({ kind: "read", target, source: null });
export const sending = (target, text) => ({ kind: "send", target, source: null, text, enter: true });

export async function perform(client, intent) {
  return client.execute((await client.reserve(intent)).handle, intent);
}

export async function run(client, target, command, terms = {}) {
  const { handle } = await perform(client, sending(target, command));
  return client.wait({ handle, ...terms });
}

export const failure = (code, more = {}) => ({ name: "AutomationInvocationError", code, ...more });
