export * from "./hooks.ts";
export * from "./tools.ts";
