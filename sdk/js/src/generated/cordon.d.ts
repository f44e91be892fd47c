// Generated from the WIT by jco. Don't edit it: run `tests/sdk/js/check --regenerate`.
declare module 'cordon:ext/hooks@0.1.1' {
  /**
   * Called once, at install, with nothing granted.
   */
  export function subscriptions(): Array<Subscription>;
  export function handle(session: Session, event: Event): Answer;
  /**
   * JSON text.
   */
  export type Json = string;
  export interface Subscription {
    /**
     * `session.start`, `session.end`, `prompt.submit`, `tool.before`, `tool.after` or `turn.end`.
     */
    event: string,
    /**
     * For the tool events: a regular expression that must match the whole of the action's kind
     * (`shell`, `read`, `write`, `delete`, `other`) or of the assistant's name for the tool.
     */
    matcher?: string,
  }
  /**
   * The conversation in which an event happened.
   */
  export interface Session {
    assistant: string,
    id: string,
    /**
     * The assistant's working folder.
     */
    directory: string,
    /**
     * The checkout that holds it, if it is in a project.
     */
    project?: string,
    /**
     * The user's home folder, for reading `~` in a command.
     */
    home: string,
    /**
     * How much context the assistant takes for one event, from all hooks together, in UTF-16 units.
     */
    contextLimit: number,
  }
  export interface ShellCommand {
    command: string,
    /**
     * Where it runs.
     */
    directory: string,
  }
  /**
   * Something that has no case of its own.
   */
  export interface Other {
    kind: string,
    fields: Json,
  }
  /**
   * What a tool call does. Paths are absolute.
   */
  export type Action = ActionShell | ActionRead | ActionWrite | ActionDelete | ActionOther;
  export interface ActionShell {
    tag: 'shell',
    val: ShellCommand,
  }
  export interface ActionRead {
    tag: 'read',
    val: string,
  }
  export interface ActionWrite {
    tag: 'write',
    val: string,
  }
  export interface ActionDelete {
    tag: 'delete',
    val: string,
  }
  export interface ActionOther {
    tag: 'other',
    val: Other,
  }
  export interface ToolCall {
    /**
     * The assistant's name for the tool.
     */
    name: string,
    action: Action,
  }
  export interface ToolResult {
    call: ToolCall,
    output: string,
    failed: boolean,
  }
  export type Event = EventSessionStart | EventSessionEnd | EventPromptSubmit | EventToolBefore | EventToolAfter | EventOther;
  /**
   * Why it starts, such as `startup` or `resume`.
   */
  export interface EventSessionStart {
    tag: 'session-start',
    val: string,
  }
  /**
   * Why it ends.
   */
  export interface EventSessionEnd {
    tag: 'session-end',
    val: string,
  }
  /**
   * The user's message.
   */
  export interface EventPromptSubmit {
    tag: 'prompt-submit',
    val: string,
  }
  export interface EventToolBefore {
    tag: 'tool-before',
    val: ToolCall,
  }
  export interface EventToolAfter {
    tag: 'tool-after',
    val: ToolResult,
  }
  /**
   * An event that came after 0.1.0, with its name as the `kind`. A hook gets only those that it subscribed to.
   *
   * `turn.end`: the assistant is about to stop. The fields are `message`, the last thing that it said, and
   * `continued`, how many times hooks have had it go on since the prompt.
   */
  export interface EventOther {
    tag: 'other',
    val: Other,
  }
  /**
   * Of all hooks' answers the strictest wins. None approves or rewrites a call.
   */
  export type Answer = AnswerPass | AnswerContext | AnswerAsk | AnswerDeny;
  export interface AnswerPass {
    tag: 'pass',
  }
  /**
   * Text for the model.
   */
  export interface AnswerContext {
    tag: 'context',
    val: string,
  }
  /**
   * Holds the call for the user, with the reason.
   */
  export interface AnswerAsk {
    tag: 'ask',
    val: string,
  }
  /**
   * Stops the call, or keeps the prompt from the model, with the reason. At `turn.end` it has the assistant
   * go on, at most 8 times in a row, and the reason says with what.
   */
  export interface AnswerDeny {
    tag: 'deny',
    val: string,
  }
}
declare module 'cordon:ext/inference@0.1.1' {
  /**
   * The two texts may have 512 KiB together. What looks like a secret is taken out of them.
   */
  export function ask(prompt: string, system: string | undefined): string;
  export type Error = ErrorDenied | ErrorUnavailable | ErrorFailed;
  /**
   * The capability was not granted.
   */
  export interface ErrorDenied {
    tag: 'denied',
    val: string,
  }
  /**
   * There is no model, or the day's calls are used up. Asking again soon won't help.
   */
  export interface ErrorUnavailable {
    tag: 'unavailable',
    val: string,
  }
  /**
   * The model failed or took too long.
   */
  export interface ErrorFailed {
    tag: 'failed',
    val: string,
  }
}
declare module 'cordon:ext/kv@0.1.1' {
  export function get(key: string): Uint8Array | undefined;
  /**
   * A key has at most 1,024 bytes.
   */
  export function set(key: string, value: Uint8Array): void;
  export { _delete as delete };
  function _delete(key: string): void;
  /**
   * The keys that start with `prefix`, in byte order.
   */
  export function keys(prefix: string): Array<string>;
  /**
   * Stores `value` only if the key still holds `expected`, and says whether it did. `none` stands for
   * an absent key. Calls run side by side, so use this to change a value that you have read.
   */
  export function swap(key: string, expected: Uint8Array | undefined, value: Uint8Array | undefined): boolean;
  export type Error = ErrorDenied | ErrorFull | ErrorOther;
  /**
   * The capability was not granted.
   */
  export interface ErrorDenied {
    tag: 'denied',
    val: string,
  }
  /**
   * The change would pass the `kv` limit.
   */
  export interface ErrorFull {
    tag: 'full',
    val: string,
  }
  export interface ErrorOther {
    tag: 'other',
    val: string,
  }
}
declare module 'cordon:ext/log@0.1.1' {
  export function write(level: Level, message: string): void;
  /**
   * # Variants
   *
   * ## `"debug"`
   *
   * ## `"info"`
   *
   * ## `"warn"`
   *
   * ## `"error"`
   */
  export type Level = 'debug' | 'info' | 'warn' | 'error';
}
declare module 'cordon:ext/memory@0.1.1' {
  /**
   * The best match comes first. Needs `memory:read`.
   */
  export function search(query: Query): Array<Note>;
  /**
   * What a new conversation in the project should know, within the user's budgets: learnings from the best, then
   * knowledge pages, rollups and summaries from the newest. Needs `memory:read`.
   */
  export function recall(): Array<Note>;
  /**
   * Adds a learning to the project, or reinforces the extension's own of that title if the body is the same or
   * empty. The categories are `correction`, `preference`, `pattern` and `fact`. Needs `memory:write`.
   */
  export function learn(category: string, title: string, body: string): void;
  /**
   * Keeps a summary of the conversation that is ending, in place of the extension's earlier one. It fails outside a
   * `session.end` hook. Needs `memory:write`.
   */
  export function saveSummary(summary: Summary): void;
  export type Error = ErrorDenied | ErrorOther;
  /**
   * The capability was not granted, or the tool said that it only reads.
   */
  export interface ErrorDenied {
    tag: 'denied',
    val: string,
  }
  export interface ErrorOther {
    tag: 'other',
    val: string,
  }
  export interface Note {
    /**
     * `session`, `learning`, `archived`, `knowledge` or `rollup`. More may be added.
     */
    kind: string,
    title: string,
    /**
     * From `search`, the part around the match.
     */
    text: string,
    /**
     * As in `2026-03-04`, or empty.
     */
    date: string,
    /**
     * Of a learning.
     */
    category?: string,
    /**
     * The folders that it is about. `*` is all of them.
     */
    directories: Array<string>,
    /**
     * The file that holds it.
     */
    file: string,
    /**
     * The third-party extension that wrote it.
     */
    source?: string,
  }
  export interface Query {
    /**
     * Any text. Words in double quotes must stand together.
     */
    text: string,
    /**
     * Needs `memory:read-all`.
     */
    allProjects: boolean,
    /**
     * `session`, `learning` (archived ones too), `archived` or `knowledge`.
     */
    kind?: string,
    /**
     * Only learnings of this category.
     */
    category?: string,
    /**
     * Only notes about a folder whose path holds this text.
     */
    directory?: string,
    /**
     * From 1 to 100. The default is the user's setting.
     */
    limit?: number,
  }
  export interface Summary {
    title: string,
    tags: Array<string>,
    /**
     * Markdown, with sections that start with `##`.
     */
    body: string,
    /**
     * It was made without a model, and so never takes the place of one that was made with one.
     */
    plain: boolean,
  }
}
declare module 'cordon:ext/panes@0.1.1' {
  /**
   * Starts a program, or a shell if `command` is empty. What it writes reaches the host when it ends.
   */
  export function open(command: Array<string>, title: string): Pane;
  /**
   * The oldest comes first.
   */
  export function list(): Array<Pane>;
  /**
   * The last 16 KiB of its screen and history, without escape sequences.
   */
  export function read(id: string): string;
  /**
   * Types at most 16 KiB, and then perhaps Enter. Says whether Enter was pressed.
   */
  export function send(id: string, text: string, enter: boolean): boolean;
  /**
   * Follows the output since the last `send`, or else since the top of the screen. `pattern` is a regular
   * expression, in which `^` and `$` match at each line.
   */
  export function wait(id: string, pattern: string | undefined, timeoutMs: number): Waited;
  /**
   * Removes the pane. If its program still runs, nothing that it wrote reaches the host.
   */
  export function close(id: string): void;
  export type Error = ErrorDenied | ErrorNotFound | ErrorOther;
  /**
   * The capability was not granted, or the tool said that it only reads.
   */
  export interface ErrorDenied {
    tag: 'denied',
    val: string,
  }
  /**
   * The extension has no such pane.
   */
  export interface ErrorNotFound {
    tag: 'not-found',
    val: string,
  }
  export interface ErrorOther {
    tag: 'other',
    val: string,
  }
  export interface Pane {
    id: string,
    title: string,
    /**
     * False once its program has ended. It can still be read.
     */
    running: boolean,
  }
  /**
   * Why a wait ended.
   * # Variants
   *
   * ## `"matched"`
   *
   * The pattern matched.
   * ## `"finished"`
   *
   * With no pattern: the shell's command ended, or another program fell silent.
   * ## `"timed-out"`
   *
   * ## `"ended"`
   *
   * The pane's program ended.
   */
  export type Outcome = 'matched' | 'finished' | 'timed-out' | 'ended';
  export interface Waited {
    outcome: Outcome,
    /**
     * What the pattern matched.
     */
    matched?: string,
    /**
     * The last 16 KiB of output, without escape sequences or the echo of the input.
     */
    output: string,
    /**
     * Of the command that was sent to a shell, or of the pane's program once that has ended.
     */
    exitStatus?: number,
  }
}
declare module 'cordon:ext/paths@0.1.1' {
  /**
   * An absolute path with its links, `.` and `..` followed. Its end need not exist.
   */
  export function resolve(path: string): string;
  /**
   * Whether anything is at an absolute path.
   */
  export function exists(path: string): boolean;
  /**
   * Whether a file is in a git checkout that neither tracks nor ignores it, so that `git add --all` would add it.
   */
  export function isNewToGit(path: string): boolean;
}
declare module 'cordon:ext/profile@0.1.1' {
  /**
   * The text of a file in `user/`, `customizations/` or `system/`, by its path in the home.
   */
  export function read(path: string): string | undefined;
  /**
   * The names of the files directly in one of those folders, or in a folder below one, in order.
   */
  export function listFiles(folder: string): Array<string>;
  /**
   * The settings of `config.json` that are in force, defaults too, as JSON. It fails if the file is broken.
   */
  export function getConfig(): string;
  /**
   * The time on the user's clock, as in `2026-03-04T09:30:00+01:00`.
   */
  export function localTime(): string;
  /**
   * Both are free of links.
   */
  export function getFolders(): Folders;
  export interface Folders {
    /**
     * Cordon's home.
     */
    home: string,
    /**
     * Where its tokens and secrets are. No capability opens it.
     */
    state: string,
  }
}
declare module 'cordon:ext/progress@0.1.1' {
  /**
   * A report is dropped unless `done` is greater than in the one before it.
   */
  export function report(done: number, total: number | undefined, message: string | undefined): void;
}
declare module 'cordon:ext/settings@0.1.1' {
  /**
   * One setting as JSON text.
   */
  export function get(key: string): string | undefined;
  /**
   * Every setting, as the text of a JSON object.
   */
  export function all(): string;
}
declare module 'cordon:ext/tools@0.1.1' {
  /**
   * Called once, at install, with nothing granted.
   */
  export function listTools(): Array<Tool>;
  /**
   * Runs the tool of that name. The arguments have passed its schema. The error is for the model to read.
   */
  export function callTool(name: string, arguments: Json): Array<Content>;
  /**
   * JSON text.
   */
  export type Json = string;
  export interface Tool {
    /**
     * Letters, digits, `-` and `_`. Agents see it as `EXTENSION_TOOL`.
     */
    name: string,
    /**
     * Tells a model what the tool does and when to use it.
     */
    description: string,
    /**
     * A JSON Schema for the arguments, which are an object.
     */
    inputSchema: Json,
    /**
     * An object with any of `title`, `readOnlyHint`, `destructiveHint`, `idempotentHint` and
     * `openWorldHint`. A tool with `readOnlyHint` can't write files.
     */
    hints: Json,
  }
  export interface Image {
    /**
     * Such as `image/png`.
     */
    mediaType: string,
    data: Uint8Array,
  }
  /**
   * Content of a kind that has no case of its own.
   */
  export interface OtherContent {
    /**
     * `audio` and `resource` take the fields that MCP gives them. Any other kind is shown as text.
     */
    kind: string,
    fields: Json,
  }
  export type Content = ContentText | ContentImage | ContentStructured | ContentOther;
  export interface ContentText {
    tag: 'text',
    val: string,
  }
  export interface ContentImage {
    tag: 'image',
    val: Image,
  }
  /**
   * A value for programs, at most one per result. It is also sent as text if the result has none.
   */
  export interface ContentStructured {
    tag: 'structured',
    val: Json,
  }
  export interface ContentOther {
    tag: 'other',
    val: OtherContent,
  }
}
declare module 'cordon:ext/transcript@0.1.1' {
  /**
   * It fails outside a `session.end` hook. A transcript that is missing or in an unknown format has no entries.
   */
  export function read(): Conversation;
  export interface Entry {
    /**
     * `user` or `assistant` for what was said, `shell` for a command, `read`, `write` or `delete` for a path,
     * `tool` for another call, and `failure` for why the call before it failed. More may be added.
     */
    kind: string,
    text: string,
  }
  /**
   * At most 100,000 bytes of it, from its start and its end. What looks like a secret is taken out.
   */
  export interface Conversation {
    entries: Array<Entry>,
    /**
     * How many entries are left out.
     */
    omitted: number,
  }
}
declare module 'cordon:ext/ui@0.1.1' {
  /**
   * The windows, as `{"version", "clients"}`. One that shows another project has no `state`.
   */
  export function state(): string;
  /**
   * Takes an array of steps, and gives `{"client_id", "results", "error"}`. The results end with the first that is
   * not `ok`. Unless the first step is `select_channel`, one for the project's channel is put before it.
   */
  export function run(steps: string): string;
  export type Error = ErrorDenied | ErrorUnavailable | ErrorInvalid;
  /**
   * The capability was not granted, a channel is another project's, or a step would add, close or touch a
   * terminal or a chat.
   */
  export interface ErrorDenied {
    tag: 'denied',
    val: string,
  }
  /**
   * No window is open, or the project has no channel.
   */
  export interface ErrorUnavailable {
    tag: 'unavailable',
    val: string,
  }
  /**
   * A step or one of its fields is wrong. Nothing has run.
   */
  export interface ErrorInvalid {
    tag: 'invalid',
    val: string,
  }
}
declare module 'cordon:ext/undo@0.1.1' {
  /**
   * Keeps all but build output, the smallest files first, and no more than `max-bytes` if that is given.
   * It returns before the hook's time is up. All that is kept for one tool call is one entry of the journal,
   * which is dropped if any hook denies the call.
   */
  export function keep(losses: Array<Loss>, maxBytes: bigint | undefined): Outcome;
  /**
   * What the call does at a path.
   * # Variants
   *
   * ## `"remove-file"`
   *
   * Removes a file or a link, and leaves a folder alone.
   * ## `"remove-tree"`
   *
   * Removes whatever is there, with all that is in it.
   * ## `"overwrite-file"`
   *
   * Replaces a file's content, and leaves a folder alone.
   * ## `"overwrite-tree"`
   *
   * Replaces the content of any file at or below the path.
   * ## `"discard-edits"`
   *
   * Drops the uncommitted edits to the files that git tracks there, as `git restore` does.
   * ## `"remove-untracked"`
   *
   * Removes the files there that git neither tracks nor ignores, as `git clean` does.
   * ## `"remove-untracked-and-ignored"`
   *
   * Removes all files there that git doesn't track, as `git clean -x` does.
   */
  export type Effect = 'remove-file' | 'remove-tree' | 'overwrite-file' | 'overwrite-tree' | 'discard-edits' | 'remove-untracked' | 'remove-untracked-and-ignored';
  export interface Loss {
    /**
     * Absolute. It stands for itself, and for all that its `*`, `?`, `[…]` and `**` match in any letter case.
     * They match hidden names too, except `.git`.
     */
    path: string,
    effect: Effect,
  }
  export interface Outcome {
    /**
     * How many files and links the journal now holds for these losses.
     */
    kept: number,
    /**
     * If it could not keep them all: which would be lost, and why.
     */
    missed?: string,
    /**
     * The linked git worktrees that would be removed, and that have uncommitted work.
     */
    worktrees: Array<string>,
  }
}
