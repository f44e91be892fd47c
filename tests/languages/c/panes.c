#include <cordon.h>
#include <string.h>

static const char *const OUTCOMES[] = {"failed", "matched", "finished", "timed-out", "ended"};

static void show_match(cordon_waited waited) {
    cordon_text("%s [%s]", OUTCOMES[waited.outcome], waited.matched);
}

static void show_end(cordon_waited waited) {
    cordon_text("%s %d [%s]", OUTCOMES[waited.outcome], waited.exit_status, waited.output);
}

static void show_list(cordon_panes panes) {
    cordon_buffer line = {0};
    cordon_append(&line, "panes:");
    for (size_t i = 0; i < panes.count; i++) {
        cordon_append(&line, " %s=%s", panes.items[i].title, panes.items[i].running ? "true" : "false");
    }
    cordon_text("%s", line.data);
}

static bool take_steps(void) {
    cordon_json *steps = cordon_arg("steps");
    cordon_pane pane = {.id = "unknown"};
    for (size_t i = 0; i < cordon_json_count(steps); i++) {
        const char *step = cordon_json_string(cordon_json_at(steps, i)), *space = strchr(step, ' ');
        const char *op = cordon_format("%.*s", (int)strcspn(step, " "), step), *text = space ? space + 1 : "";
        if (!strcmp(op, "shell")) pane = cordon_panes_open(text, NULL);
        else if (!strcmp(op, "run")) pane = cordon_panes_open("program", CORDON_COMMAND("sh", "-c", text));
        else if (!strcmp(op, "get")) pane = cordon_panes_get(text);
        else if (!strcmp(op, "id")) cordon_text("%s", pane.id);
        else if (!strcmp(op, "send")) cordon_pane_send(pane, text);
        else if (!strcmp(op, "type")) cordon_pane_type(pane, text);
        else if (!strcmp(op, "match")) show_match(cordon_pane_wait(pane, text));
        else if (!strcmp(op, "glance")) show_match(cordon_pane_wait_within(pane, text, 100));
        else if (!strcmp(op, "wait")) show_end(cordon_pane_wait(pane, NULL));
        else if (!strcmp(op, "read")) cordon_text("%s", cordon_pane_read(pane));
        else if (!strcmp(op, "list")) show_list(cordon_panes_list());
        else cordon_pane_close(pane);
    }
    return true;
}

CORDON_TOOL(pane, "Works on panes.", CORDON_FIELDS(CORDON_STRING("steps", "What to do.", .list = true))) {
    return take_steps();
}

CORDON_TOOL(watch, "Works on panes, and claims only to read.",
            CORDON_FIELDS(CORDON_STRING("steps", "What to do.", .list = true)), .hints = CORDON_READ_ONLY) {
    return take_steps();
}
