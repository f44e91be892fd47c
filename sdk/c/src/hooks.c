// The `hooks` interface, for the functions that CORDON_HOOK declares.
#include "host.h"

// The author's own take the place of these.
__attribute__((weak)) const cordon_hook_ cordon_on_session_start_, cordon_on_session_end_,
    cordon_on_prompt_submit_, cordon_on_tool_before_, cordon_on_tool_after_, cordon_on_turn_end_;

// The events that arrive as `other` follow those that have a case of their own.
enum { TURN_END = EXPORTS_CORDON_EXT_HOOKS_EVENT_OTHER };

static const struct {
    const char *event;
    const cordon_hook_ *hook;
} HOOKS[] = {
    [EXPORTS_CORDON_EXT_HOOKS_EVENT_SESSION_START] = {"session.start", &cordon_on_session_start_},
    [EXPORTS_CORDON_EXT_HOOKS_EVENT_SESSION_END] = {"session.end", &cordon_on_session_end_},
    [EXPORTS_CORDON_EXT_HOOKS_EVENT_PROMPT_SUBMIT] = {"prompt.submit", &cordon_on_prompt_submit_},
    [EXPORTS_CORDON_EXT_HOOKS_EVENT_TOOL_BEFORE] = {"tool.before", &cordon_on_tool_before_},
    [EXPORTS_CORDON_EXT_HOOKS_EVENT_TOOL_AFTER] = {"tool.after", &cordon_on_tool_after_},
    [TURN_END] = {"turn.end", &cordon_on_turn_end_},
};

enum { HOOK_COUNT = sizeof HOOKS / sizeof *HOOKS };

cordon_answer cordon_pass(void) {
    return (cordon_answer){EXPORTS_CORDON_EXT_HOOKS_ANSWER_PASS, NULL};
}

cordon_answer cordon_context(const char *format, ...) {
    FORMATTED(text, format);
    return (cordon_answer){EXPORTS_CORDON_EXT_HOOKS_ANSWER_CONTEXT, text.data};
}

cordon_answer cordon_ask(const char *format, ...) {
    FORMATTED(text, format);
    return (cordon_answer){EXPORTS_CORDON_EXT_HOOKS_ANSWER_ASK, text.data};
}

cordon_answer cordon_deny(const char *format, ...) {
    FORMATTED(text, format);
    return (cordon_answer){EXPORTS_CORDON_EXT_HOOKS_ANSWER_DENY, text.data};
}

void exports_cordon_ext_hooks_subscriptions(exports_cordon_ext_hooks_list_subscription_t *list) {
    size_t count = 0;
    for (size_t i = 0; i < HOOK_COUNT; i++) count += HOOKS[i].hook->run != NULL;
    list->ptr = cordon_give_array_(count, sizeof *list->ptr);
    list->len = 0;
    for (size_t i = 0; i < HOOK_COUNT; i++) {
        const cordon_hook_ *hook = HOOKS[i].hook;
        if (!hook->run) continue;
        list->ptr[list->len++] = (exports_cordon_ext_hooks_subscription_t){
            .event = cordon_give_(cordon_bytes_of(HOOKS[i].event)),
            .matcher = {hook->matcher != NULL, cordon_give_(cordon_bytes_of(hook->matcher))},
        };
    }
    cordon_end_call_();
}

static void take_session(cordon_event *event, exports_cordon_ext_hooks_session_t *session) {
    event->session.assistant = cordon_take_(&session->assistant);
    event->session.id = cordon_take_(&session->id);
    event->session.directory = cordon_take_(&session->directory);
    event->session.project = session->project.is_some ? cordon_take_(&session->project.val) : "";
    event->session.home = cordon_take_(&session->home);
    event->session.context_limit = session->context_limit;
}

static void read_call(cordon_event *event, const exports_cordon_ext_hooks_tool_call_t *call) {
    event->tool = cordon_read_(call->name);
    switch (call->action.tag) {
    case EXPORTS_CORDON_EXT_HOOKS_ACTION_SHELL:
        event->action = CORDON_ACTION_SHELL;
        event->command = cordon_read_(call->action.val.shell.command);
        event->directory = cordon_read_(call->action.val.shell.directory);
        break;
    case EXPORTS_CORDON_EXT_HOOKS_ACTION_READ:
        event->action = CORDON_ACTION_READ;
        event->path = cordon_read_(call->action.val.read);
        break;
    case EXPORTS_CORDON_EXT_HOOKS_ACTION_WRITE:
        event->action = CORDON_ACTION_WRITE;
        event->path = cordon_read_(call->action.val.write);
        break;
    case EXPORTS_CORDON_EXT_HOOKS_ACTION_DELETE:
        event->action = CORDON_ACTION_DELETE;
        event->path = cordon_read_(call->action.val.delete_);
        break;
    default:
        event->action = CORDON_ACTION_OTHER;
        event->kind = cordon_read_(call->action.val.other.kind);
        event->fields = cordon_read_json_(call->action.val.other.fields);
    }
}

static cordon_event read_event(const exports_cordon_ext_hooks_event_t *raw) {
    cordon_event event = {0};
    event.reason = event.prompt = event.tool = event.command = event.directory = "";
    event.path = event.kind = event.output = event.message = "";
    switch (raw->tag) {
    case EXPORTS_CORDON_EXT_HOOKS_EVENT_SESSION_START:
        event.reason = cordon_read_(raw->val.session_start);
        break;
    case EXPORTS_CORDON_EXT_HOOKS_EVENT_SESSION_END:
        event.reason = cordon_read_(raw->val.session_end);
        break;
    case EXPORTS_CORDON_EXT_HOOKS_EVENT_PROMPT_SUBMIT:
        event.prompt = cordon_read_(raw->val.prompt_submit);
        break;
    case EXPORTS_CORDON_EXT_HOOKS_EVENT_TOOL_BEFORE:
        read_call(&event, &raw->val.tool_before);
        break;
    case EXPORTS_CORDON_EXT_HOOKS_EVENT_TOOL_AFTER:
        read_call(&event, &raw->val.tool_after.call);
        event.output = cordon_read_(raw->val.tool_after.output);
        event.failed = raw->val.tool_after.failed;
        break;
    case TURN_END: {
        const cordon_json *fields = cordon_read_json_(raw->val.other.fields);
        const char *message = cordon_json_bytes(cordon_json_get(fields, "message")).data;
        event.message = message ? message : "";
        event.continued = (uint32_t)cordon_json_integer(cordon_json_get(fields, "continued"), 0);
        break;
    }
    }
    return event;
}

void exports_cordon_ext_hooks_handle(exports_cordon_ext_hooks_session_t *session,
                                     exports_cordon_ext_hooks_event_t *raw,
                                     exports_cordon_ext_hooks_answer_t *result) {
    cordon_begin_call_();
    cordon_event event = read_event(raw);
    take_session(&event, session);
    bool is_handled = raw->tag < HOOK_COUNT && HOOKS[raw->tag].hook->run;
    cordon_answer answer = is_handled ? HOOKS[raw->tag].hook->run(&event) : cordon_pass();
    cordon_abort_if_failed_();

    // Each answer with text has it in the same place.
    result->tag = answer.kind_;
    result->val.context = cordon_give_(cordon_bytes_of(answer.text_));
    exports_cordon_ext_hooks_event_free(raw);
    cordon_end_call_();
}
