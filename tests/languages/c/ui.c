#include <cordon.h>
#include <string.h>

static const char *text_at(const cordon_json *object, const char *key, const char *fallback) {
    const char *text = cordon_json_string(cordon_json_get(object, key));
    return text ? text : fallback;
}

static void show_windows(const cordon_json *clients) {
    cordon_buffer line = {0};
    cordon_append(&line, "windows:");
    for (size_t i = 0; i < cordon_json_count(clients); i++) {
        cordon_json *window = cordon_json_at(clients, i), *state = cordon_json_get(window, "state");
        cordon_append(&line, " %s", text_at(window, "client_id", ""));
        if (!state) continue;
        cordon_append(&line, "=%s/%s[", text_at(state, "channel_id", ""), text_at(state, "tab", ""));
        cordon_json *panes = cordon_json_get(state, "panes");
        for (size_t at = 0; at < cordon_json_count(panes); at++) {
            cordon_append(&line, "%s%s", at ? "," : "", text_at(cordon_json_at(panes, at), "id", ""));
        }
        cordon_append(&line, "]");
    }
    cordon_text("%s", line.data);
}

static void show_results(const cordon_json *ran) {
    cordon_buffer line = {0};
    cordon_append(&line, "%s:", cordon_failed() ? cordon_catch() : text_at(ran, "client_id", ""));
    cordon_json *results = cordon_json_get(ran, "results");
    for (size_t i = 0; i < cordon_json_count(results); i++) {
        cordon_json *result = cordon_json_at(results, i);
        bool is_ok = cordon_json_boolean(cordon_json_get(result, "ok"), false);
        cordon_append(&line, " %s=%s", text_at(result, "op", ""), is_ok ? text_at(result, "pane", "ok") : "failed");
    }
    cordon_text("%s", line.data);
}

static bool use_window(void) {
    cordon_json *steps = cordon_arg("steps");
    for (size_t i = 0; i < cordon_json_count(steps) && !cordon_failed(); i++) {
        const char *step = cordon_json_string(cordon_json_at(steps, i));
        if (!strcmp(step, "state")) {
            show_windows(cordon_json_get(cordon_ui_state(), "clients"));
            continue;
        }
        cordon_json *ran = cordon_ui_run(cordon_json_parse(cordon_bytes_of(step)));
        if (ran) show_results(ran);
        else if (cordon_ui_was_unavailable()) cordon_text("(%s)", cordon_catch());
    }
    return true;
}

CORDON_TOOL(arrange, "Works on the window.",
            CORDON_FIELDS(CORDON_STRING("steps", "What to do.", .list = true))) {
    return use_window();
}

CORDON_TOOL(survey, "Works on the window, and claims only to read.",
            CORDON_FIELDS(CORDON_STRING("steps", "What to do.", .list = true)), .hints = CORDON_READ_ONLY) {
    return use_window();
}
