#include <cordon.h>
#include <stdlib.h>
#include <string.h>

// NULL for one that is empty or missing.
static const char *part(const char *step, int index) {
    while (index-- && step) step = strchr(step, '|') ? strchr(step, '|') + 1 : NULL;
    int size = step ? (int)strcspn(step, "|") : 0;
    return size ? cordon_format("%.*s", size, step) : NULL;
}

static const char *show(cordon_notes notes) {
    cordon_buffer line = {0};
    cordon_append(&line, "notes:");
    for (cordon_note *n = notes.items; n < notes.items + notes.count; n++) {
        cordon_append(&line, " [%s|%s|%s|%s|%s]", n->kind, n->category, n->source, n->title, n->text);
    }
    return line.data;
}

static const char *where(cordon_notes notes) {
    if (!notes.count) return "";
    cordon_note note = notes.items[0];
    return cordon_format("%s|%s|%s", note.date, cordon_join(note.directories, ","), note.file);
}

static const char *conversation(void) {
    cordon_conversation read = cordon_transcript_read();
    cordon_buffer line = {0};
    cordon_append(&line, "%zu omitted", read.omitted);
    for (size_t i = 0; i < read.count; i++) {
        cordon_append(&line, ", %s: %s", read.entries[i].kind, read.entries[i].text);
    }
    return line.data;
}

static const char *ask(const char *prompt, const char *system) {
    const char *answer = cordon_inference_ask(prompt, system);
    return cordon_inference_was_unavailable() && cordon_catch() ? "(no model)" : answer;
}

static const char *take_step(const char *step) {
    const char *op = part(step, 0), *a = part(step, 1), *b = part(step, 2), *c = part(step, 3);
    if (!strcmp(op, "ask")) return ask(a, b);
    if (!strcmp(op, "recall")) return show(cordon_memory_recall());
    if (!strcmp(op, "transcript")) return conversation();
    if (!strcmp(op, "where")) return where(cordon_memory_search((cordon_query){.text = a}));
    if (!strcmp(op, "json")) {
        cordon_json *reply = cordon_inference_ask_json(a, NULL, CORDON_JSON_OBJECT);
        return cordon_json_text(cordon_json_get(reply, "answer"));
    }
    if (!strcmp(op, "search") || !strcmp(op, "everywhere")) {
        uint32_t limit = part(step, 5) ? (uint32_t)atoi(part(step, 5)) : 0;
        cordon_query query = {a, !strcmp(op, "everywhere"), b, c, part(step, 4), limit};
        return show(cordon_memory_search(query));
    }
    if (!strcmp(op, "learn")) {
        cordon_memory_learn(a, b, c);
    } else {
        const char *body = b ? b : conversation();
        cordon_memory_save_summary((cordon_summary){a, body, CORDON_TAGS("one", "twö"), .plain = c != NULL});
    }
    return "kept";
}

static bool take_steps(void) {
    cordon_json *steps = cordon_arg("steps");
    for (size_t i = 0; i < cordon_json_count(steps); i++) {
        cordon_text("%s", take_step(cordon_json_string(cordon_json_at(steps, i))));
    }
    return true;
}

CORDON_TOOL(remember, "Uses memory.", CORDON_FIELDS(CORDON_STRING("steps", "What to do.", .list = true))) {
    return take_steps();
}

CORDON_TOOL(consult, "Uses memory, and claims only to read.",
            CORDON_FIELDS(CORDON_STRING("steps", "What to do.", .list = true)), .hints = CORDON_READ_ONLY) {
    return take_steps();
}

CORDON_HOOK(session_end) {
    cordon_buffer lines = {0};
    for (char *step = strtok(cordon_format("%s", event->reason), ";"); step; step = strtok(NULL, ";")) {
        cordon_append(&lines, "%s%s", lines.data ? "\n" : "", take_step(step));
    }
    return cordon_context("%s", lines.data);
}
