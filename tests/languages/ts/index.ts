export * from "./hooks.ts";
export * from "./memory.ts";
export * from "./panes.ts";
export * from "./tools.ts";
export * from "./ui.ts";
