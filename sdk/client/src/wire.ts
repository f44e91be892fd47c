// Generated from host/protocol by `CORDON_REGENERATE=1 cargo test -p cordon-generated`. Don't edit it.

export type AgentStatus = "blocked" | "working" | "done" | "idle" | "unknown";

export interface AgentStatusRequest {
  /**
   * A session's name, or else a pane as `cordon send` takes it.
   */
  session: string;
  status: AgentStatus;
  /**
   * 60000 by default, and at most a day.
   */
  timeoutMs?: number;
}

export interface AgentStatusWaited {
  session: string;
  /**
   * As it was last seen.
   */
  status: AgentStatus;
  /**
   * False if the time ran out.
   */
  ok: boolean;
}

export interface Answer {
  /**
   * The id of one of the card's choices.
   */
  choice: string;
  /**
   * For each question, the labels that were picked or what was written.
   */
  answers?: string[][];
}

export interface AuditEntry {
  /**
   * Rises with each entry. Zero until it is stored.
   *
   * @default 0
   */
  id: number;
  time: string;
  kind: Kind;
  caller: Principal;
  project?: string;
  extension?: ExtensionName;
  tool?: ToolName;
  /**
   * For a call: `ok`, `error`, `invalid`, `stopped` or `cancelled`.
   */
  message: string;
  micros?: number;
}

export type Author =
  | "user"
  | "assistant"
  | "thinking"
  | "tool"
  | "card"
  /**
   * A notice, such as why a turn failed.
   */
  | "cordon";

export type Capability = string;

export interface CapabilityState {
  capability: Capability;
  /**
   * The manifest's reason, or none if it did not ask.
   */
  reason: string | null;
  granted: boolean;
}

/**
 * Something that an assistant waits for the user to answer.
 */
export interface Card {
  kind: CardKind;
  title: string;
  /**
   * Markdown for a plan. For an approval, exactly what would be done, as plain text.
   */
  detail: string;
  /**
   * Its buttons. There is always one that doesn't allow.
   */
  choices: Choice[];
  questions?: Question[];
}

export type CardKind = "approval" | "plan" | "question";

export interface Changed {
  /**
   * Relative to the channel's folder.
   */
  path: string;
  /**
   * Its name before it was renamed.
   */
  from: string | null;
  /**
   * Git's letters. An untracked file is `?` and a conflict `U`, both unstaged.
   */
  staged: string | null;
  unstaged: string | null;
}

export interface Channel {
  channel_id: ChannelId;
  name: string;
  description: string;
  dir_path: string;
  /**
   * The project's main checkout.
   */
  root_dir_path: string;
  /**
   * Some for a thread.
   */
  parent_id: ChannelId | null;
  worktree: boolean;
  branch: string | null;
  /**
   * The one that its chat and its `docker-agent` panes use. None if none is installed.
   */
  assistant: string | null;
  mode: Mode;
  /**
   * Its own. A thread has its channel's too.
   */
  grants: Capability[];
  /**
   * Whether its chat's container runs.
   */
  container_running: boolean;
  agent_running: boolean;
  /**
   * Whether a card waits for its answer.
   */
  agent_waiting: boolean;
}

export interface ChannelChange {
  /**
   * @default null
   */
  name?: string;
  /**
   * @default null
   */
  description?: string;
  /**
   * @default null
   */
  assistant?: string;
  /**
   * @default null
   */
  mode?: Mode;
  /**
   * @default []
   */
  grant?: Capability[];
  /**
   * @default []
   */
  revoke?: Capability[];
}

export type ChannelId = string;

export interface Choice {
  id: string;
  label: string;
  /**
   * Whether it approves, or submits the answers.
   */
  allows: boolean;
}

/**
 * What runs in a pane's foreground.
 */
export type Class =
  | "busy"
  /**
   * An assistant.
   */
  | "agent"
  /**
   * A shell.
   */
  | "idle";

export interface Commit {
  id: string;
  subject: string;
  author: string;
  time: string;
}

export type DaemonEvent =
  | {
      type: "ready";
    }
  | {
      type: "channels";
    }
  | {
      type: "layout";
      channel_id: ChannelId;
      layout: {
        [k: string]: unknown;
      };
      by: string;
    }
  | {
      type: "message";
      channel_id: ChannelId;
      message: Message;
    }
  | {
      type: "unqueued";
      channel_id: ChannelId;
      id: number;
    }
  | {
      type: "explanations";
      channel_id: ChannelId;
    }
  | {
      type: "proposals";
      channel_id: ChannelId;
    }
  | {
      type: "audit";
    };

export interface Diff {
  /**
   * In git's unified form.
   */
  diff: string;
  truncated: boolean;
}

export type Digest = string;

export type Direction = "horizontal" | "vertical";

export interface Discovery {
  version: Version;
  panes: ListedPane[];
  source: Endpoint | null;
}

export interface DiskFile {
  /**
   * With its links resolved, and relative if it is in the channel's own folder.
   */
  path: string;
  version: string;
  writable: boolean;
  /**
   * With its own line endings and byte order mark.
   */
  text?: string;
}

/**
 * All that is kept of an operation.
 */
export type Done =
  | {
      kind: "send";
      submitted: boolean;
    }
  | {
      kind: "read";
      capturedBytes: number;
      returnedBytes: number;
      truncated: boolean;
    };

/**
 * One process in one pane. Take it from a list of panes, and pass it on unchanged.
 */
export interface Endpoint {
  kind: EndpointKind;
  environmentId: string;
  serverScope: ServerScope;
  /**
   * Another for each process that tmux starts in the pane.
   */
  paneLifetimeId: string;
  workspaceName: string;
  semanticPaneId: string;
}

export type EndpointKind = "pane";

export type EnvName = string;

export interface Explanation {
  turn: number;
  status: Status;
  /**
   * The first line of the turn's prompt.
   */
  prompt: string;
  /**
   * The account, or why there is none.
   */
  text: string;
}

export interface Extension {
  name: ExtensionName;
  /**
   * None for a component without a manifest.
   */
  version: string | null;
  description: string;
  /**
   * What is installed for its scripts.
   *
   * @default {"pypi":[],"npm":[]}
   */
  packages: Packages;
  source: string;
  digest: Digest;
  /**
   * The fingerprint of the key that signed it.
   */
  signer: string | null;
  /**
   * In a registry, the `:TAG` or `@DIGEST` that an update follows.
   */
  reference: string | null;
  /**
   * The version, or else the digest, that a rollback goes to.
   */
  previous: string | null;
  state: ExtensionState;
  instance: Instance;
  /**
   * The built-in whose place it takes.
   */
  replaces: ExtensionName | null;
  hooks: Subscription[];
  script_hooks: ScriptHook[];
  skill: Skill | null;
  pin: Pin | null;
  /**
   * Where its tools run. A skill's scripts each have their own place.
   */
  runs_in: RunsIn | null;
  server: ServerInfo | null;
  plugin: PluginInfo | null;
  /**
   * The only projects in which it is offered, if there are any.
   */
  projects: string[];
  /**
   * What the manifest asks for and what the owner granted.
   */
  capabilities: CapabilityState[];
  tools: Tool[];
  withheld: Withheld[];
  settings: {
    [k: string]: unknown;
  };
  /**
   * The variables that have a value.
   */
  variables: EnvName[];
  /**
   * The limits of its first part.
   */
  limits: {
    [k: string]: string;
  };
  parts: PartLimits[];
  /**
   * The grants because of which an assistant asks before each call of its tools.
   */
  prompts_for: Capability[];
  /**
   * What the owner still has to do, each with its command.
   */
  notes: string[];
}

export type ExtensionName = string;

export type ExtensionState =
  | "enabled"
  | "disabled"
  /**
   * Listed in `extensions.json`, but never agreed to on this machine.
   */
  | "needs-consent";

export interface FoundPane {
  endpoint: Endpoint;
  paneId: string;
  name: string | null;
  title: string | null;
  role: string | null;
  class: Class;
  isWorking: boolean;
}

export type FromTerminal =
  | {
      type: "screen";
      cols: number;
      rows: number;
    }
  | {
      type: "ended";
      code: number | null;
    }
  | {
      type: "gone";
      reason: string;
    };

export interface GitStatus {
  /**
   * None while the head is detached.
   */
  branch: string | null;
  upstream: string | null;
  ahead: number;
  behind: number;
  files: Changed[];
  truncated: boolean;
  /**
   * The latest first.
   */
  commits: Commit[];
}

export interface Handle {
  generation: string;
  operationId: string;
}

export interface Hints {
  title?: string;
  readOnlyHint?: boolean;
  destructiveHint?: boolean;
  idempotentHint?: boolean;
  openWorldHint?: boolean;
}

export interface History {
  /**
   * The oldest first.
   */
  messages: Message[];
  has_earlier: boolean;
  queue: Message[];
}

export type HookEvent = string;

export interface InstalledAssistant {
  name: string;
  title: string;
}

export type Instance =
  /**
   * A new instance for each call.
   */
  | "fresh"
  /**
   * One instance for each checkout, kept between calls.
   */
  | "warm";

export type Intent =
  | {
      kind: "read";
      target: Endpoint;
      source: Endpoint | null;
    }
  | {
      kind: "send";
      target: Endpoint;
      source: Endpoint | null;
      /**
       * For a send: at most 16 KiB without NUL, typed as it is.
       */
      text: string;
      /**
       * Required for a send: press Enter after the text.
       */
      enter: boolean;
    };

export type Kind = string;

export interface Learned {
  proposals: Proposal[];
  /**
   * The id under which its messages are read and sent.
   */
  thread: ChannelId;
}

export interface Listed {
  name: string;
  is_folder: boolean;
  is_link: boolean;
}

export interface ListedPane {
  endpoint: Endpoint;
  title: string | null;
  sessionName: string;
}

export interface Listing {
  /**
   * Folders first.
   */
  entries: Listed[];
  truncated: boolean;
}

export interface Message {
  /**
   * Rises in the order in which messages are shown, so a queued one gets a new id when its turn begins.
   */
  id: number;
  /**
   * The id of the user's message that began its turn.
   */
  turn: number;
  author: Author;
  status: Status;
  time: string;
  /**
   * For a tool, one line that says what it does.
   */
  text: string;
  /**
   * What a tool was given, and what it gave.
   */
  input?: string;
  output?: string;
  card?: Card;
  answer?: Answer;
  /**
   * Who sent the user's message, if it came by the bridge.
   */
  sender?: string;
}

/**
 * How much an assistant does without asking.
 */
export type Mode =
  /**
   * It asks before it changes anything.
   */
  | "ask"
  /**
   * It changes nothing, and proposes a plan.
   */
  | "plan"
  /**
   * It asks only what the guard holds.
   */
  | "auto";

export type Op =
  | "select_channel"
  | "set_tab"
  | "create_tab"
  | "rename_tab"
  | "remove_tab"
  | "add_pane"
  | "replace_pane"
  | "remove_pane"
  | "maximize_pane"
  | "restore_pane"
  | "open_file"
  | "show_message"
  | "open_side"
  | "close_side"
  | "send_input"
  | "read_output"
  | "wait_for";

/**
 * Which conversation an assistant's pane starts with: the chat's own, a copy of it, or a new one.
 */
export type OpenMode = "resume" | "fork" | "fresh";

export type Outcome =
  | "matched"
  | "quiet"
  | "timed-out"
  | "pane-gone"
  | "server-gone"
  /**
   * The shell is back at its prompt.
   */
  | "finished"
  /**
   * The pane is still there, and its program has ended.
   */
  | "program-exited";

export interface Packages {
  /**
   * Each is a name with its versions, such as `pypdf>=5`.
   *
   * @default []
   */
  pypi: string[];
  /**
   * Each is a name with its versions, such as `docx@9`.
   *
   * @default []
   */
  npm: string[];
}

export type Panel =
  | "chat"
  | "chat-side"
  | "docker-agent"
  | "docker-shell"
  | "host-shell"
  | "editor"
  | "file-tree"
  | "git"
  | "memory"
  | "audit"
  | "extensions";

export type PartKind = "component" | "skill" | "server" | "plugin" | "script-hooks";

/**
 * One of an extension's parts, with the limits that hold for it.
 */
export interface PartLimits {
  kind: PartKind;
  limits: {
    [k: string]: string;
  };
}

export interface Paths {
  paths: string[];
  truncated: boolean;
}

/**
 * Where a skill that Cordon packed came from.
 */
export interface Pin {
  provider: Provider;
  /**
   * A URL, `@OWNER/NAME` on ClawHub, or a folder.
   */
  from: string;
  /**
   * ClawHub's id for the publisher, since a handle can pass to someone else.
   */
  publisher?: string;
  /**
   * The skill's folder in that repository, archive or folder.
   */
  path?: string;
  /**
   * The branch, tag or version that was asked for, and that an update follows.
   */
  reference?: string;
  /**
   * The commit or version that was installed.
   */
  revision?: string;
}

/**
 * A plugin as `inspect` and `plugin list` show it.
 */
export interface PluginInfo {
  tree: Digest;
  scripts: string[];
  members: PluginMember[];
  servers: {
    [k: string]: PluginServerInfo;
  };
  left_out: string[];
}

/**
 * One of a plugin's skills, commands or agents.
 */
export interface PluginMember {
  kind: PluginMemberKind;
  /**
   * The name that assistants know. It starts with the plugin's if the plain one was taken.
   */
  name: string;
  /**
   * What follows `PLUGIN:` in the plugin's own texts.
   */
  own_name: string;
  /**
   * A skill's folder in the plugin, or else the file.
   */
  path: string;
}

export type PluginMemberKind = "skill" | "command" | "agent";

/**
 * A server as `inspect` shows it.
 */
export interface PluginServerInfo {
  source: string;
  runs_in: RunsIn;
  /**
   * Why it runs where it does.
   */
  why: string;
  arguments: string[];
  /**
   * What it may read without a grant, since those are its own program's files.
   */
  reads: Capability[];
  optional_variables: EnvName[];
  prompts: ToolName[];
  /**
   * For each tool, the name by which the server knows it.
   */
  own_names: {
    [k: string]: string;
  };
}

export type Principal =
  /**
   * The user, through the command line or the owner token.
   */
  | "owner"
  /**
   * An assistant on the host.
   */
  | "agent"
  /**
   * An assistant, or anything else, in a workspace container.
   */
  | "contained-agent";

export type Progress =
  | {
      status: "reserved";
    }
  | {
      status: "running";
    }
  | {
      status: "completed";
      result: Done;
    }
  | {
      status: "outcome-unknown";
    };

export interface Proposal {
  id: number;
  turn: number;
  kind: ProposalKind;
  status: ProposalStatus;
  title: string;
  /**
   * The learning's text, the new name or the description.
   */
  detail: string;
  /**
   * A learning's.
   */
  category: string;
  why: string;
  error?: string;
}

/**
 * Other kinds would widen someone's rights.
 */
export type ProposalKind = "memory" | "rename" | "description";

export type ProposalStatus = "pending" | "applied" | "dismissed" | "failed" | "withdrawn";

export type Provider = "github" | "git" | "clawhub" | "folder";

export interface Question {
  text: string;
  /**
   * The user may write another answer.
   */
  options: Suggestion[];
  multiple: boolean;
}

export type Read =
  | {
      availability: "available";
      text: string;
    }
  | {
      availability: "replay-unavailable";
      text: null;
    };

/**
 * Its fields are described in `wit/`.
 */
export interface Remembered {
  /**
   * A learning's id, or a file's path in the memory folder.
   */
  id: string;
  type: string;
  title: string;
  text: string;
  date: string;
  category: string | null;
  directories: string[];
  file: string;
  source: string | null;
  /**
   * A learning's id.
   */
  learning?: string;
}

export interface Reserved {
  version: Version;
  handle: Handle;
}

export type RunsIn = "wasm" | "container" | "remote";

/**
 * Those of Claude Code's events that every assistant has, under its names for them.
 */
export type ScriptEvent =
  | "SessionStart"
  | "SessionEnd"
  | "UserPromptSubmit"
  | "PreToolUse"
  | "PostToolUse"
  | "PostToolUseFailure"
  | "Stop";

export interface ScriptHook {
  event: ScriptEvent;
  matcher: ScriptMatcher;
  /**
   * A permission rule, such as `Bash(git push:*)`, that a tool call must also fit.
   */
  condition: string | null;
  program: ScriptProgram;
  /**
   * In milliseconds.
   */
  timeout: number | null;
  timing: ScriptTiming;
  /**
   * Whether a failure stops the call, which otherwise goes on.
   */
  blocks_on_failure: boolean;
}

export type ScriptMatcher =
  | "any"
  | {
      names: string[];
      pattern?: never;
    }
  /**
   * A regular expression, which may match any part of a name.
   */
  | {
      pattern: string;
      names?: never;
    };

export type ScriptProgram =
  | {
      shell: string;
      words?: never;
    }
  /**
   * A program and its arguments, which no shell reads.
   */
  | {
      words: string[];
      shell?: never;
    };

export type ScriptTiming =
  /**
   * The assistant waits for its answer.
   */
  | "awaited"
  /**
   * It runs in the background, and its answer comes with a later event.
   */
  | "background"
  /**
   * The same, but the turn doesn't end before it does, so that its objection can have the assistant go on.
   */
  | "rewaking";

/**
 * A server as `inspect` shows it.
 */
export interface ServerInfo {
  /**
   * Why it runs where it does.
   */
  why: string;
  arguments: string[];
  /**
   * What it may read without a grant, since those are its own program's files.
   */
  reads: Capability[];
  optional_variables: EnvName[];
  prompts: ToolName[];
  /**
   * For each tool, the name by which the server knows it.
   */
  own_names: {
    [k: string]: string;
  };
}

export interface ServerScope {
  serverId: string;
  /**
   * Another for each tmux process.
   */
  generation: string;
}

export type Side = "before" | "after";

/**
 * A `chat-side` pane's conversation.
 */
export interface SideChat {
  channel_id: ChannelId;
  mode: Mode;
}

export type SideView = "learn" | "explain" | "shell";

export type Since = "screen" | "now";

export interface Skill {
  description: string;
  /**
   * The digest of its files.
   */
  tree: Digest;
  scripts: string[];
  installed_at: string;
}

export type Status =
  | "queued"
  | "done"
  | "failed"
  | "stopped"
  /**
   * For the user's message, its turn is. A card waits for its answer.
   */
  | "running";

export type Step =
  | {
      op: "select_channel";
      /**
       * For select_channel.
       */
      channel_id: string;
    }
  | {
      op: "set_tab";
      /**
       * A tab's name, for set_tab, create_tab, rename_tab and remove_tab.
       */
      tab: string;
    }
  | {
      op: "create_tab";
      /**
       * A tab's name, for set_tab, create_tab, rename_tab and remove_tab.
       */
      tab?: string;
      /**
       * For create_tab: free tiles in place of splits.
       */
      canvas?: boolean;
    }
  | {
      op: "rename_tab";
      /**
       * A tab's name, for set_tab, create_tab, rename_tab and remove_tab.
       */
      tab: string;
      /**
       * The new name, for rename_tab.
       */
      name: string;
    }
  | {
      op: "remove_tab";
      /**
       * A tab's name, for set_tab, create_tab, rename_tab and remove_tab.
       */
      tab: string;
    }
  | {
      op: "add_pane";
      /**
       * For add_pane and replace_pane.
       */
      panel: Panel;
      /**
       * For add_pane: a pane, as in `pane`. Without it, the tab's edge.
       */
      next_to?: Panel | "side" | `$${number}` | (string & {});
      /**
       * For add_pane: horizontal, the default, is left or right.
       */
      direction?: Direction;
      /**
       * For add_pane: before is left or above. The default is after.
       */
      side?: Side;
      /**
       * Which conversation a docker-agent or chat-side starts with. The default is fork, a copy of the chat's.
       */
      open_mode?: OpenMode;
    }
  | {
      op: "replace_pane";
      /**
       * A pane's id from ui_state, a panel type for the first such pane, `side`, or `$n` for step n's pane, counted from 1.
       */
      pane: Panel | "side" | `$${number}` | (string & {});
      /**
       * For add_pane and replace_pane.
       */
      panel: Panel;
      /**
       * Which conversation a docker-agent or chat-side starts with. The default is fork, a copy of the chat's.
       */
      open_mode?: OpenMode;
    }
  | {
      op: "remove_pane";
      /**
       * A pane's id from ui_state, a panel type for the first such pane, `side`, or `$n` for step n's pane, counted from 1.
       */
      pane: Panel | "side" | `$${number}` | (string & {});
    }
  | {
      op: "maximize_pane";
      /**
       * A pane's id from ui_state, a panel type for the first such pane, `side`, or `$n` for step n's pane, counted from 1.
       */
      pane: Panel | "side" | `$${number}` | (string & {});
    }
  | {
      op: "restore_pane";
    }
  | {
      op: "open_file";
      /**
       * For open_file: in the channel's folder.
       */
      path: string;
      /**
       * For open_file.
       */
      line?: number;
    }
  | {
      op: "show_message";
      /**
       * For show_message.
       */
      message_id: number;
    }
  | {
      op: "open_side";
      /**
       * For open_side.
       */
      view: SideView;
    }
  | {
      op: "close_side";
    }
  | {
      op: "send_input";
      /**
       * A pane's id from ui_state, a panel type for the first such pane, `side`, or `$n` for step n's pane, counted from 1.
       */
      pane: Panel | "side" | `$${number}` | (string & {});
      /**
       * For send_input.
       */
      text: string;
      /**
       * For send_input: press Enter, which is the default.
       */
      submit?: boolean;
    }
  | {
      op: "read_output";
      /**
       * A pane's id from ui_state, a panel type for the first such pane, `side`, or `$n` for step n's pane, counted from 1.
       */
      pane: Panel | "side" | `$${number}` | (string & {});
      /**
       * For read_output and wait_for: how many of the last lines; 50 by default.
       */
      lines?: number;
    }
  | {
      op: "wait_for";
      /**
       * A pane's id from ui_state, a panel type for the first such pane, `side`, or `$n` for step n's pane, counted from 1.
       */
      pane: Panel | "side" | `$${number}` | (string & {});
      /**
       * For wait_for: a regular expression in RE2 syntax, in which ^ and $ match at each line.
       */
      match?: string;
      /**
       * For wait_for without match: how long a silence must be; 2000 by default.
       */
      quiet_ms?: number;
      /**
       * For read_output and wait_for: how many of the last lines; 50 by default.
       */
      lines?: number;
    };

export interface StepResult {
  /**
   * @default ""
   */
  op: string;
  /**
   * @default false
   */
  ok: boolean;
  error?: string;
  pane?: string;
  tab?: string;
  output?: string;
  /**
   * For a wait with a pattern.
   */
  matched?: boolean;
  /**
   * Whether the terminal's program has ended.
   */
  ended?: boolean;
}

export interface Subscription {
  event: HookEvent;
  matcher: string | null;
}

export interface Suggestion {
  label: string;
  description: string;
}

export type ToWindow =
  | {
      type: "command";
      id: string;
      steps: unknown[];
      timeout_ms: number;
      restricted: boolean;
    }
  | {
      type: "go";
      id: string;
    }
  | {
      type: "cancel";
      id: string;
    }
  | {
      type: "done";
      id: string;
      result: StepResult;
    };

export interface Tool {
  name: ToolName;
  description: string;
  inputSchema: {
    [k: string]: unknown;
  };
  annotations: Hints;
  [k: string]: unknown;
}

export type ToolName = string;

export interface UiState {
  /**
   * Changes whenever a window connects, leaves or reports. It starts again with the daemon.
   */
  version: number;
  /**
   * The first is the one that a command goes to.
   */
  clients: UiWindow[];
}

export interface UiWindow {
  client_id: string;
  focused: boolean;
  /**
   * In RFC 3339, as is `focused_at`.
   */
  connected_at: string;
  focused_at?: string;
  /**
   * As the window reported it.
   */
  state?: {
    [k: string]: unknown;
  };
}

/**
 * The number 1.
 */
export type Version = 1;

/**
 * It has a `handle` or a `target`.
 */
export interface Wait {
  /**
   * A send, whose output alone counts.
   *
   * @default null
   */
  handle?: Handle;
  /**
   * In place of a handle, to wait on a pane.
   *
   * @default null
   */
  target?: Endpoint;
  /**
   * With a target, where to start; `screen` counts the last 200 lines too. Without it, at the last send if
   * there was one, and else as `screen`.
   *
   * @default null
   */
  since?: Since;
  /**
   * A regular expression in Rust's syntax, in which ^ and $ match at each line.
   *
   * @default null
   */
  match?: string;
  /**
   * 60000 by default. After a timeout you can wait again.
   *
   * @default null
   */
  timeoutMs?: number;
  /**
   * How long a silence ends a wait with no `match`, where the pane is no shell. 800 by default.
   *
   * @default null
   */
  quietMs?: number;
}

export interface Waited {
  outcome: Outcome;
  matched: string | null;
  exitStatus: number | null;
  /**
   * The end of what was printed, without escape sequences or the echo of the send.
   */
  output: string;
  truncated: boolean;
  /**
   * Some output was never seen, so a match may have been missed.
   */
  gap: boolean;
}

/**
 * A tool that agents are not offered.
 */
export interface Withheld {
  name: string;
  reason: string;
}

export const PANELS = ["chat","chat-side","docker-agent","docker-shell","host-shell","editor","file-tree","git","memory","audit","extensions"] as const;
export const OPEN_MODES = ["resume","fork","fresh"] as const;
export const DIRECTIONS = ["horizontal","vertical"] as const;
export const SIDES = ["before","after"] as const;
export const STEP_FIELDS = ["op","channel_id","tab","name","canvas","pane","panel","next_to","direction","side","open_mode","path","line","message_id","view","text","submit","lines","match","quiet_ms"] as const;
export const MAX_LINES = 2000 as const;
