/** Write Cordon extensions in JavaScript or TypeScript. Files, HTTP and variables have their usual APIs. */

/// <reference path="./generated/cordon.d.ts" />

export * as inference from "./capabilities/inference.ts";
export * as kv from "./capabilities/kv.ts";
export * as log from "./capabilities/log.ts";
export * as memory from "./capabilities/memory.ts";
export * as panes from "./capabilities/panes.ts";
export * as paths from "./capabilities/paths.ts";
export * as profile from "./capabilities/profile.ts";
export { progress } from "./capabilities/progress.ts";
export * as settings from "./capabilities/settings.ts";
export * as transcript from "./capabilities/transcript.ts";
export * as ui from "./capabilities/ui.ts";
export * as undo from "./capabilities/undo.ts";
export { ask, context, defineHook, deny, pass } from "./hook.ts";
export type { Action, Answer, Events, Hook, Session, ToolCall } from "./hook.ts";
export { image, several } from "./output.ts";
export type { Output } from "./output.ts";
export type { Arguments, InputSchema, Json } from "./schema.ts";
export { defineTool } from "./tool.ts";
export type { Annotations, Tool } from "./tool.ts";
