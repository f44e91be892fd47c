// The steps that the window runs by itself.

import { get, inChannel } from "../daemon/http.ts";
import { DIRECTIONS, type DiskFile, OPEN_MODES, PANELS, SIDES, type StepResult } from "../daemon/types.ts";
import { findTab, panesOf, renameTab } from "../layout/edit.ts";
import { type Content, hasSession, type Panel } from "../layout/model.ts";
import { conversationOf } from "../panels/chat/conversation.ts";
import { deskOf } from "../panels/editor/desk.ts";
import { channels, findChannel, refreshChannels, wantedChannel } from "../state/channels.ts";
import { SIDE, SIDE_VIEWS, workspaceOf } from "../state/workspace.ts";
import type { Command } from "./command.ts";
import type { Fields } from "./fields.ts";

type Outcome = Pick<StepResult, "pane" | "tab"> | void;
type Step = (fields: Fields, command: Command) => Outcome | Promise<Outcome>;

export function refuseExtension(command: Command, what: string): void {
  if (command.isRestricted) throw new Error(`an extension may not ${what}`);
}

function guard(command: Command, verb: string, panel: Panel): void {
  if (hasSession(panel) || panel === "chat")
    refuseExtension(command, `${verb} a terminal or a chat, such as ${panel}`);
}

function contentOf(fields: Fields): Content {
  return {
    panel: fields.choice("panel", PANELS) ?? fields.missing("panel"),
    openMode: fields.choice("open_mode", OPEN_MODES),
  };
}

export const STEPS: Record<string, Step> = {
  async select_channel(fields, command) {
    const id = fields.required("channel_id");
    if (!findChannel(id)) await command.wait(refreshChannels());
    if (!findChannel(id)) {
      // An agent is not told of other projects' channels.
      const remedy = channels.value?.length
        ? "list them with: cordon channel list"
        : "make one with: cordon open DIR";
      throw new Error(`there is no channel "${id}"; ${remedy}`);
    }
    const workspace = workspaceOf(id);
    await command.wait(workspace.stored.loaded());
    if (command.results.length > 0) command.checkChannel();
    if (command.isRestricted) workspace.hold();
    wantedChannel.value = command.channel = id;
  },

  set_tab(fields, { workspace, isRestricted }) {
    const tab = findTab(workspace.layout, fields.required("tab"));
    if (isRestricted) workspace.showTab(tab);
    else workspace.openTab(tab);
  },

  create_tab(fields, { workspace }) {
    return {
      tab: workspace.createTab(fields.boolean("canvas") ? "canvas" : "split", fields.string("tab")).name,
    };
  },

  rename_tab(fields, { workspace }) {
    const name = fields.text("name");
    workspace.change(renameTab(workspace.layout, findTab(workspace.layout, fields.required("tab")).id, name));
    return { tab: name.trim() };
  },

  remove_tab(fields, command) {
    const tab = findTab(command.workspace.layout, fields.required("tab"));
    for (const pane of panesOf(tab)) guard(command, "remove a tab with", pane.panel);
    command.workspace.removeTab(tab.id);
  },

  add_pane(fields, command) {
    const content = contentOf(fields);
    guard(command, "add", content.panel);
    const nextTo = fields.string("next_to");
    const placement = {
      nextTo: nextTo && command.pane(nextTo).id,
      direction: fields.choice("direction", DIRECTIONS) ?? "horizontal",
      side: fields.choice("side", SIDES) ?? "after",
    };
    return { pane: command.workspace.addPane(content, placement).id };
  },

  replace_pane(fields, command) {
    const [content, pane] = [contentOf(fields), command.pane(fields.required("pane"))];
    guard(command, "replace", pane.panel);
    guard(command, "add", content.panel);
    return { pane: command.workspace.replacePane(pane.id, content).id };
  },

  remove_pane(fields, command) {
    const pane = command.pane(fields.required("pane"));
    guard(command, "close", pane.panel);
    command.workspace.removePane(pane.id);
  },

  maximize_pane(fields, command) {
    const pane = command.pane(fields.required("pane"));
    guard(command, "maximise", pane.panel);
    command.workspace.maximize(pane.id);
    return { pane: pane.id };
  },

  restore_pane(_, { workspace }) {
    workspace.maximize(undefined);
  },

  async open_file(fields, command) {
    const [path, line] = [fields.required("path"), fields.integer("line", 1)];
    const file = await command.wait(get<DiskFile>(inChannel(command.workspace.channel, "/file"), { path }));
    command.workspace.reveal("editor");
    deskOf(command.workspace.channel).show(file, line);
  },

  async show_message(fields, command) {
    refuseExtension(command, "touch a chat");
    const id = fields.integer("message_id", 1) ?? fields.missing("message_id");
    const conversation = conversationOf(command.workspace.channel);
    await command.wait(conversation.reach(id));
    command.workspace.reveal("chat");
    conversation.highlight(id);
  },

  async open_side(fields, command) {
    refuseExtension(command, "open the side view");
    const view = fields.choice("view", SIDE_VIEWS) ?? fields.missing("view");
    if (view === "shell") {
      await command.wait(refreshChannels());
      if (!findChannel(command.workspace.channel)?.container_running) {
        throw new Error("the chat's container isn't running; send the chat a message first");
      }
    }
    command.workspace.showSide(view);
    return { pane: SIDE };
  },

  close_side(_, command) {
    refuseExtension(command, "close the side view");
    command.workspace.showSide(undefined);
  },
};
