// `cordon:ext` as ComponentizeJS binds it. A function throws its WIT error as the `payload` of an Error.

declare module "cordon:ext/log@0.1.1" {
  export function write(level: "debug" | "info" | "warn" | "error", message: string): void;
}

declare module "cordon:ext/progress@0.1.1" {
  export function report(done: number, total?: number, message?: string): void;
}

declare module "cordon:ext/settings@0.1.1" {
  export function get(key: string): string | undefined;
  export function all(): string;
}

declare module "cordon:ext/kv@0.1.1" {
  export function get(key: string): Uint8Array | undefined;
  export function set(key: string, value: Uint8Array): void;
  function remove(key: string): void;
  export { remove as delete };
  export function keys(prefix: string): string[];
  export function swap(key: string, expected?: Uint8Array, value?: Uint8Array): boolean;
}

declare module "cordon:ext/profile@0.1.1" {
  export function read(path: string): string | undefined;
  export function listFiles(folder: string): string[];
  export function getConfig(): string;
  export function localTime(): string;
  export function getFolders(): { home: string; state: string };
}

declare module "cordon:ext/paths@0.1.1" {
  export function resolve(path: string): string;
  export function exists(path: string): boolean;
  export function isNewToGit(path: string): boolean;
}

declare module "cordon:ext/panes@0.1.1" {
  interface Pane {
    id: string;
    title: string;
    running: boolean;
  }
  interface Waited {
    outcome: "matched" | "finished" | "timed-out" | "ended";
    matched?: string;
    output: string;
    exitStatus?: number;
  }
  export function open(command: string[], title: string): Pane;
  export function list(): Pane[];
  export function read(id: string): string;
  export function send(id: string, text: string, enter: boolean): boolean;
  export function wait(id: string, pattern: string | undefined, timeoutMs: number): Waited;
  export function close(id: string): void;
}

declare module "cordon:ext/inference@0.1.1" {
  export function ask(prompt: string, system: string | undefined): string;
}

declare module "cordon:ext/transcript@0.1.1" {
  export function read(): { entries: { kind: string; text: string }[]; omitted: number };
}

declare module "cordon:ext/memory@0.1.1" {
  interface Note {
    kind: string;
    title: string;
    text: string;
    date: string;
    category?: string;
    directories: string[];
    file: string;
    source?: string;
  }
  interface Query {
    text: string;
    allProjects: boolean;
    kind?: string;
    category?: string;
    directory?: string;
    limit?: number;
  }
  export function search(query: Query): Note[];
  export function recall(): Note[];
  export function learn(category: string, title: string, body: string): void;
  export function saveSummary(summary: { title: string; tags: string[]; body: string; plain: boolean }): void;
}

declare module "cordon:ext/ui@0.1.1" {
  export function state(): string;
  export function run(steps: string): string;
}

declare module "cordon:ext/undo@0.1.1" {
  export function keep(
    losses: { path: string; effect: string }[],
    maxBytes: bigint | undefined,
  ): { kept: number; missed?: string; worktrees: string[] };
}
