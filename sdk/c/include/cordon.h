// Write Cordon extensions in C. Files and variables come from stdio, dirent and getenv.
//
// Memory: whatever a function here returns lives until the call ends. Don't free it or keep it longer.
//
// Failure: a function that fails gives false or an empty value, and its message becomes the call's error
// unless cordon_catch takes it. Until then the functions that need a capability do nothing.
#ifndef CORDON_H
#define CORDON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CORDON_PRINTF_(at) __attribute__((format(printf, at, at + 1)))

// ---- Memory and text ----

/// Bytes, or none if `data` is NULL. Those from the SDK are followed by a zero, so `data` is also a string.
typedef struct {
    const char *data;
    size_t size;
} cordon_bytes;

typedef struct {
    const char **items;
    size_t count;
} cordon_strings;

/// Text that grows. Start with `{0}`, where `data` is NULL until the first append.
typedef struct {
    char *data;
    size_t size, capacity;
} cordon_buffer;

/// Zeroed memory, never NULL.
void *cordon_alloc(size_t size);
char *cordon_format(const char *format, ...) CORDON_PRINTF_(1);
void cordon_append(cordon_buffer *buffer, const char *format, ...) CORDON_PRINTF_(2);
void cordon_append_bytes(cordon_buffer *buffer, const void *data, size_t size);
const char *cordon_join(cordon_strings strings, const char *separator);
/// A string's bytes, or none for NULL.
cordon_bytes cordon_bytes_of(const char *text);

// ---- Failure ----

/// Sets the call's error, in place of any earlier one, and gives false.
bool cordon_fail(const char *format, ...) CORDON_PRINTF_(1);
bool cordon_failed(void);
/// Takes the error away and gives its message, or NULL if nothing failed.
const char *cordon_catch(void);

// ---- JSON ----

/// Readers take NULL, and give NULL, 0 or the fallback for what is missing or of another type.
typedef struct cordon_json cordon_json;

typedef enum {
    CORDON_JSON_NULL,
    CORDON_JSON_BOOLEAN,
    CORDON_JSON_NUMBER,
    CORDON_JSON_STRING,
    CORDON_JSON_ARRAY,
    CORDON_JSON_OBJECT,
} cordon_json_type;

/// Fails unless the text is one value of RFC 8259, at most 128 levels deep.
cordon_json *cordon_json_parse(cordon_bytes text);
/// Compact JSON text.
const char *cordon_json_text(const cordon_json *value);

cordon_json_type cordon_json_type_of(const cordon_json *value);
cordon_json *cordon_json_get(const cordon_json *object, const char *key);
/// These three go through an array or an object.
size_t cordon_json_count(const cordon_json *value);
cordon_json *cordon_json_at(const cordon_json *value, size_t index);
const char *cordon_json_key(const cordon_json *value, size_t index);
/// NULL too for a string that holds U+0000, which only cordon_json_bytes can give whole.
const char *cordon_json_string(const cordon_json *value);
cordon_bytes cordon_json_bytes(const cordon_json *value);
int64_t cordon_json_integer(const cordon_json *value, int64_t fallback);
double cordon_json_number(const cordon_json *value, double fallback);
bool cordon_json_boolean(const cordon_json *value, bool fallback);

/// NULL stands for null, as do a NULL string and a number that isn't finite. Strings and keys are copied.
cordon_json *cordon_json_new_object(void);
cordon_json *cordon_json_new_array(void);
cordon_json *cordon_json_new_string(const char *text);
cordon_json *cordon_json_new_integer(int64_t number);
cordon_json *cordon_json_new_number(double number);
cordon_json *cordon_json_new_boolean(bool truth);
/// Both give their first argument back.
cordon_json *cordon_json_set(cordon_json *object, const char *key, cordon_json *value);
cordon_json *cordon_json_push(cordon_json *array, cordon_json *value);

// ---- Tools ----

/// Declares a tool, from its name, its description and any members of cordon_tool. The body follows, and
/// returns whether it succeeded:
///
///     CORDON_TOOL(greet, "Greets someone.", CORDON_FIELDS(CORDON_STRING("name", "Who to greet."))) {
///         return cordon_text("Hello, %s!", cordon_arg_string("name"));
///     }
#define CORDON_TOOL(id, ...)                                                                                 \
    static bool tool_##id(void);                                                                             \
    cordon_tool cordon_tool_##id##_ = {.id_ = #id, .run_ = tool_##id, .description = __VA_ARGS__};           \
    __attribute__((constructor)) static void cordon_add_##id##_(void) {                                      \
        cordon_register_(&cordon_tool_##id##_);                                                              \
    }                                                                                                        \
    static bool tool_##id(void)

/// The fields of a tool's arguments or of an object. Each has a name, a description and any members of
/// cordon_field.
#define CORDON_FIELDS(...) .fields = (const cordon_field[]){__VA_ARGS__, {0}}
#define CORDON_STRING(key, ...) {.name = key, .type = "string", .description = __VA_ARGS__}
#define CORDON_INTEGER(key, ...) {.name = key, .type = "integer", .description = __VA_ARGS__}
#define CORDON_NUMBER(key, ...) {.name = key, .type = "number", .description = __VA_ARGS__}
#define CORDON_BOOLEAN(key, ...) {.name = key, .type = "boolean", .description = __VA_ARGS__}
#define CORDON_OBJECT(key, ...) {.name = key, .type = "object", .description = __VA_ARGS__}
#define CORDON_ANY(key, ...) {.name = key, .description = __VA_ARGS__}

typedef struct cordon_field {
    const char *name, *type, *description;
    bool optional;
    /// An array of the type.
    bool list;
    /// The strings that it may be, as in `open|closed`.
    const char *choices;
    const struct cordon_field *fields;
    /// More keywords for the type, as in `{"minimum": 1}`.
    const char *schema;
} cordon_field;

/// MCP's hints. Cordon refuses a read-only tool's writes to files.
enum {
    CORDON_READ_ONLY = 1,
    CORDON_IDEMPOTENT = 2,
    CORDON_DESTRUCTIVE = 4,
    CORDON_NOT_DESTRUCTIVE = 8,
    CORDON_OPEN_WORLD = 16,
    CORDON_CLOSED_WORLD = 32,
};

typedef struct cordon_tool {
    const char *description;
    const cordon_field *fields;
    /// A JSON Schema for the arguments, in place of fields.
    const char *schema;
    unsigned hints;
    const char *title;
    /// For a name that isn't a C identifier.
    const char *name;

    const char *id_;
    bool (*run_)(void);
    struct cordon_tool *next_;
} cordon_tool;

void cordon_register_(cordon_tool *tool);

/// An absent argument is NULL or the fallback. Reading an undeclared one, or as the wrong type, fails.
const char *cordon_arg_string(const char *name);
int64_t cordon_arg_integer(const char *name, int64_t fallback);
double cordon_arg_number(const char *name, double fallback);
bool cordon_arg_boolean(const char *name, bool fallback);
cordon_json *cordon_arg(const char *name);
cordon_json *cordon_args(void);

/// Each adds a piece to the result and gives true. A result without any says `done`.
bool cordon_text(const char *format, ...) CORDON_PRINTF_(1);
bool cordon_image(const char *media_type, const void *data, size_t size);
/// A value for programs, at most one per result. Models get it as text, unless the result has other text.
bool cordon_structured(const cordon_json *value);

// ---- Hooks ----

/// Handles session_start, session_end, prompt_submit, tool_before, tool_after or turn_end, each at most once.
/// The tool events take a matcher. The body follows, sees `event`, and returns an answer:
///
///     CORDON_HOOK(tool_before, "shell") {
///         return strstr(event->command, "sudo") ? cordon_ask("This runs as root.") : cordon_pass();
///     }
#define CORDON_HOOK(...) CORDON_HOOK_(__VA_ARGS__, NULL, NULL)
#define CORDON_HOOK_(id, matcher, ...)                                                                       \
    _Static_assert(sizeof cordon_on_##id##_, "");                                                            \
    static cordon_answer hook_##id(const cordon_event *event);                                               \
    const cordon_hook_ cordon_on_##id##_ = {matcher, hook_##id};                                             \
    static cordon_answer hook_##id(__attribute__((unused)) const cordon_event *event)

typedef enum {
    CORDON_ACTION_NONE,
    CORDON_ACTION_SHELL,
    CORDON_ACTION_READ,
    CORDON_ACTION_WRITE,
    CORDON_ACTION_DELETE,
    CORDON_ACTION_OTHER,
} cordon_action;

/// A string that doesn't apply is empty, never NULL.
typedef struct {
    struct {
        const char *assistant, *id, *directory, *project, *home;
        /// How much context the assistant takes for one event, from all hooks together, in UTF-16 units.
        uint32_t context_limit;
    } session;
    /// Why the session starts or ends.
    const char *reason;
    const char *prompt;
    /// The assistant's name for the tool.
    const char *tool;
    cordon_action action;
    /// A shell command and where it runs.
    const char *command, *directory;
    /// What is read, written or deleted, as an absolute path.
    const char *path;
    /// Any other action.
    const char *kind;
    cordon_json *fields;
    /// After a tool has run.
    const char *output;
    bool failed;
    /// At a turn's end: what the assistant said last, and how many times hooks have had it go on since the prompt.
    const char *message;
    uint32_t continued;
} cordon_event;

typedef struct {
    uint8_t kind_;
    const char *text_;
} cordon_answer;

cordon_answer cordon_pass(void);
/// Text for the model.
cordon_answer cordon_context(const char *format, ...) CORDON_PRINTF_(1);
/// A reason may start with `[rule-name] `, which Cordon then shows as the rule.
cordon_answer cordon_ask(const char *format, ...) CORDON_PRINTF_(1);
/// Stops the call, or keeps the prompt from the model. At a turn's end it has the assistant go on.
cordon_answer cordon_deny(const char *format, ...) CORDON_PRINTF_(1);

typedef struct {
    const char *matcher;
    cordon_answer (*run)(const cordon_event *event);
} cordon_hook_;

extern const cordon_hook_ cordon_on_session_start_, cordon_on_session_end_, cordon_on_prompt_submit_,
    cordon_on_tool_before_, cordon_on_tool_after_, cordon_on_turn_end_;

// ---- Log, progress and settings, which need no capability ----

typedef enum { CORDON_LOG_DEBUG, CORDON_LOG_INFO, CORDON_LOG_WARN, CORDON_LOG_ERROR } cordon_log_level;

void cordon_log(cordon_log_level level, const char *format, ...) CORDON_PRINTF_(2);
/// `done` must rise from one report to the next. `total` may be 0 if it isn't known, and `message` NULL.
void cordon_progress(double done, double total, const char *message);
/// Fails if the manifest has no such setting.
cordon_json *cordon_setting(const char *key);
cordon_json *cordon_settings(void);

// ---- HTTP, which needs `net` or `net-private` for each host ----

#define CORDON_HEADERS(...) .headers = (const cordon_header[]){__VA_ARGS__, {0}}

typedef struct {
    const char *name, *value;
} cordon_header;

typedef struct {
    const char *url;
    /// By default POST if there is a body, else GET.
    const char *method;
    /// Ends with a NULL name, as in `CORDON_HEADERS({"accept", "text/plain"})`.
    const cordon_header *headers;
    cordon_bytes body;
    /// In place of `body`, with its content type.
    const cordon_json *json;
} cordon_request;

typedef struct {
    /// 0 if the request failed.
    int status;
    /// With names in lower case. Ends with a NULL name.
    const cordon_header *headers;
    cordon_bytes body;
} cordon_response;

/// Follows redirects, each of which needs its own grant. Any status is a response, not a failure.
cordon_response cordon_fetch(cordon_request request);
const char *cordon_header_value(const cordon_header *headers, const char *name);
/// Text as one part of a path or query, whatever characters it has.
const char *cordon_url_escape(const char *text);

// ---- A private, durable store, which needs `kv` ----

cordon_bytes cordon_kv_get(const char *key);
bool cordon_kv_set(const char *key, cordon_bytes value);
bool cordon_kv_delete(const char *key);
/// The keys that start with `prefix`, in byte order.
cordon_strings cordon_kv_keys(const char *prefix);
/// Stores `value` only if the key still holds `expected`, and says whether it did. None is an absent key.
bool cordon_kv_swap(const char *key, cordon_bytes expected, cordon_bytes value);
/// Changes a value that is stored as JSON, and gives the new one. `old` is NULL for an absent key. No other
/// call's change is lost, since `change` runs again if one came between.
cordon_json *cordon_kv_update(const char *key, cordon_json *(*change)(cordon_json *old, void *context),
                              void *context);

// ---- The user's context files, which need `profile` ----

typedef struct {
    const char *home, *state;
} cordon_folders;

/// A file in `user/`, `customizations/` or `system/`, by its path in Cordon's home. NULL if there is none.
const char *cordon_profile_read(const char *path);
/// The user's copy of a file in `system/`, else that file.
const char *cordon_profile_read_customized(const char *path);
cordon_strings cordon_profile_list_files(const char *folder);
/// The settings of `config.json` that are in force, defaults too.
cordon_json *cordon_profile_config(void);
/// As in `2026-03-04T09:30:00+01:00`.
const char *cordon_profile_local_time(void);
cordon_folders cordon_profile_folders(void);

// ---- Where an absolute path leads, which needs `paths` ----

/// The path with its links followed. Its end need not exist.
const char *cordon_paths_resolve(const char *path);
bool cordon_paths_exists(const char *path);
/// Whether a file is in a git checkout that neither tracks nor ignores it.
bool cordon_paths_is_new_to_git(const char *path);

// ---- Having the journal keep what a tool call is about to destroy, which needs `undo` ----

/// What the call does at a path. Those that end in `_FILE` leave a folder alone, and the last three are git's.
typedef enum {
    CORDON_REMOVE_FILE,
    CORDON_REMOVE_TREE,
    CORDON_OVERWRITE_FILE,
    CORDON_OVERWRITE_TREE,
    CORDON_DISCARD_EDITS,
    CORDON_REMOVE_UNTRACKED,
    CORDON_REMOVE_UNTRACKED_AND_IGNORED,
} cordon_effect;

typedef struct {
    /// Absolute. It may have `*`, `?`, `[…]` and `**`.
    const char *path;
    cordon_effect effect;
} cordon_loss;

typedef struct {
    /// How many files and links the journal now holds for these losses.
    size_t count;
    /// Which would be lost, and why. It is empty if all were kept.
    const char *missed;
    /// The linked git worktrees that would be removed, and that have uncommitted work.
    cordon_strings worktrees;
} cordon_kept;

/// Keeps all but build output, the smallest files first, and no more than `max_bytes` unless that is 0.
/// Fails outside a tool_before hook.
cordon_kept cordon_undo_keep(const cordon_loss *losses, size_t count, uint64_t max_bytes);

// ---- Terminals in containers that have the extension's grants, which need `panes` ----
//
// A pane outlasts the call, and only this extension reaches it, from the same project. A read-only tool can't
// open, type into or close one.

#define CORDON_COMMAND(...) ((const char *const[]){__VA_ARGS__, NULL})

/// Below the 30 s that a call may take by default.
enum { CORDON_PANE_TIMEOUT_MS = 25000 };

typedef struct {
    /// The id is for cordon_panes_get, in a later call.
    const char *id, *title;
    /// Whether its program ran when this value was made. One that has ended can still be read.
    bool running;
} cordon_pane;

typedef struct {
    cordon_pane *items;
    size_t count;
} cordon_panes;

typedef enum {
    CORDON_WAIT_FAILED,
    CORDON_WAIT_MATCHED,
    /// With no pattern: the shell's command ended, or another program fell silent.
    CORDON_WAIT_FINISHED,
    CORDON_WAIT_TIMED_OUT,
    /// The pane's program ended.
    CORDON_WAIT_ENDED,
} cordon_outcome;

typedef struct {
    cordon_outcome outcome;
    /// What the pattern matched, or empty.
    const char *matched;
    /// The last 16 KiB, without escape sequences or the echo of the input.
    const char *output;
    /// Of the command that was sent to a shell, or of the pane's program once that has ended. Else -1.
    int exit_status;
} cordon_waited;

/// Starts a program, as in `CORDON_COMMAND("make", "test")`, or a shell for NULL. The title may be NULL too.
/// What it writes reaches the host when it ends.
cordon_pane cordon_panes_open(const char *title, const char *const *command);
/// The oldest comes first.
cordon_panes cordon_panes_list(void);
cordon_pane cordon_panes_get(const char *id);
/// The last 16 KiB of its screen and history, without escape sequences.
const char *cordon_pane_read(cordon_pane pane);
/// Types at most 16 KiB and then Enter, and says whether Enter was pressed.
bool cordon_pane_send(cordon_pane pane, const char *text);
/// Types with no Enter.
bool cordon_pane_type(cordon_pane pane, const char *text);
/// Until the output since the last send matches, or for NULL until the command has finished. The pattern has
/// the syntax of Rust's `regex`, and its `^` and `$` match at each line. A timeout is no failure.
cordon_waited cordon_pane_wait(cordon_pane pane, const char *pattern);
cordon_waited cordon_pane_wait_within(cordon_pane pane, const char *pattern, uint32_t timeout_ms);
/// If its program still runs, nothing that it wrote reaches the host.
bool cordon_pane_close(cordon_pane pane);

// ---- The user's window, in the caller's project, which needs `ui` ----
//
// No step may add, close or touch a terminal or a chat. A read-only tool can only look.

/// `{"version", "clients"}`. The first window is the one that steps go to. One that shows no channel of this
/// project has no `state`.
cordon_json *cordon_ui_state(void);
/// Runs an array of steps, as in `[{"op": "add_pane", "panel": "git"}]`, in the project's channel unless the
/// first selects another. Gives `{"client_id", "results"}`, whose first result is always a `select_channel`'s.
/// If a step fails or the window closes, it fails and still gives the results so far. NULL means that none ran.
cordon_json *cordon_ui_run(const cordon_json *steps);
/// Whether the last run failed because no window is open, or the project has no channel.
bool cordon_ui_was_unavailable(void);

// ---- The user's cheap model, which has no tools and needs `inference` ----

/// The two texts may have 512 KiB together, and `system` may be NULL. What looks like a secret is taken out.
const char *cordon_inference_ask(const char *prompt, const char *system);
/// The first JSON of this type in the answer, whatever stands around it. The prompt must ask for it.
cordon_json *cordon_inference_ask_json(const char *prompt, const char *system, cordon_json_type type);
/// Whether the last question failed because there is no model, or the day's calls are used up.
bool cordon_inference_was_unavailable(void);

// ---- The conversation that is ending, which needs `transcript` ----

typedef struct {
    /// `user` or `assistant` for what was said, `shell` for a command, `read`, `write` or `delete` for a
    /// path, `tool` for another call, and `failure` for why the call before it failed. More may be added.
    const char *kind;
    const char *text;
} cordon_entry;

/// At most 100,000 bytes of it, from its start and its end. What looks like a secret is taken out.
typedef struct {
    cordon_entry *entries;
    size_t count;
    /// How many entries are left out.
    size_t omitted;
} cordon_conversation;

/// Fails outside a session_end hook. A transcript that is missing or in an unknown format has no entries.
cordon_conversation cordon_transcript_read(void);

// ---- What the user's assistants have learned, which needs `memory:read` or `memory:write` ----
//
// What an extension writes is marked with its name. A read-only tool can't write.

#define CORDON_TAGS(...) .tags = (const char *const[]){__VA_ARGS__, NULL}

/// A string that doesn't apply is empty, never NULL.
typedef struct {
    /// `session`, `learning`, `archived`, `knowledge` or `rollup`. More may be added.
    const char *kind;
    /// From a search, the text is the part around the match.
    const char *title, *text;
    /// As in `2026-03-04`.
    const char *date;
    /// Of a learning.
    const char *category;
    /// The folders that it is about. `*` is all of them.
    cordon_strings directories;
    /// The file that holds it, and the third-party extension that wrote it.
    const char *file, *source;
} cordon_note;

typedef struct {
    cordon_note *items;
    size_t count;
} cordon_notes;

/// Only the text is needed.
typedef struct {
    /// Words in double quotes must stand together.
    const char *text;
    /// Needs `memory:read-all`.
    bool all_projects;
    /// `session`, `learning` (archived ones too), `archived` or `knowledge`.
    const char *kind;
    /// Only learnings of this category.
    const char *category;
    /// Only notes about a folder whose path holds this text.
    const char *directory;
    /// At most 100, or 0 for the user's setting.
    uint32_t limit;
} cordon_query;

typedef struct {
    /// The body is Markdown, with sections that start with `##`.
    const char *title, *body;
    /// NULL, or ends with NULL, as in `CORDON_TAGS("login", "tests")`.
    const char *const *tags;
    /// It was made without a model, and so never takes the place of one that was made with one.
    bool plain;
} cordon_summary;

/// The best match comes first.
cordon_notes cordon_memory_search(cordon_query query);
/// What a new conversation in the project should know, within the user's budgets.
cordon_notes cordon_memory_recall(void);
/// Adds a learning to the project, or reinforces the extension's own of that title. The categories are
/// `correction`, `preference`, `pattern` and `fact`.
bool cordon_memory_learn(const char *category, const char *title, const char *body);
/// Keeps a summary of the conversation that is ending. Fails outside a session_end hook.
bool cordon_memory_save_summary(cordon_summary summary);

#endif
