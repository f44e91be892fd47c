// What the user's assistants have learned.
#include <stdlib.h>

#include "host.h"

static bool explain(cordon_ext_memory_error_t *error) {
    // Cordon adds the cause of the first, and the line that mends it, to the result.
    if (error->tag == CORDON_EXT_MEMORY_ERROR_DENIED) cordon_raise_("the use of memory was refused");
    else cordon_raise_("%s", cordon_read_(error->val.other));
    cordon_ext_memory_error_free(error);
    return false;
}

static extension_option_string_t lend_optional(const char *text) {
    return (extension_option_string_t){text != NULL, cordon_lend_(text)};
}

static const char *take_optional(extension_option_string_t *text) {
    return text->is_some ? cordon_take_(&text->val) : "";
}

static cordon_notes take_notes(cordon_ext_memory_list_note_t *found) {
    cordon_notes notes = {cordon_alloc_array_(found->len, sizeof(cordon_note)), found->len};
    for (size_t i = 0; i < found->len; i++) {
        cordon_ext_memory_note_t *note = &found->ptr[i];
        notes.items[i] = (cordon_note){
            .kind = cordon_take_(&note->kind),
            .title = cordon_take_(&note->title),
            .text = cordon_take_(&note->text),
            .date = cordon_take_(&note->date),
            .category = take_optional(&note->category),
            .directories = cordon_take_list_(&note->directories),
            .file = cordon_take_(&note->file),
            .source = take_optional(&note->source),
        };
    }
    // The bindings' own function could free the directories a second time.
    if (found->len) free(found->ptr);
    return notes;
}

cordon_notes cordon_memory_search(cordon_query query) {
    cordon_ext_memory_query_t lent = {
        .text = cordon_lend_(query.text),
        .all_projects = query.all_projects,
        .kind = lend_optional(query.kind),
        .category = lend_optional(query.category),
        .directory = lend_optional(query.directory),
        .limit = {query.limit > 0, query.limit},
    };
    cordon_ext_memory_list_note_t found;
    cordon_ext_memory_error_t error;
    bool is_read = !cordon_failed() && (cordon_ext_memory_search(&lent, &found, &error) || explain(&error));
    return is_read ? take_notes(&found) : (cordon_notes){0};
}

cordon_notes cordon_memory_recall(void) {
    cordon_ext_memory_list_note_t found;
    cordon_ext_memory_error_t error;
    bool is_read = !cordon_failed() && (cordon_ext_memory_recall(&found, &error) || explain(&error));
    return is_read ? take_notes(&found) : (cordon_notes){0};
}

bool cordon_memory_learn(const char *category, const char *title, const char *body) {
    extension_string_t kind = cordon_lend_(category), heading = cordon_lend_(title), text = cordon_lend_(body);
    cordon_ext_memory_error_t error;
    return !cordon_failed() && (cordon_ext_memory_learn(&kind, &heading, &text, &error) || explain(&error));
}

bool cordon_memory_save_summary(cordon_summary summary) {
    cordon_ext_memory_summary_t lent = {
        .title = cordon_lend_(summary.title),
        .tags = cordon_lend_list_(summary.tags),
        .body = cordon_lend_(summary.body),
        .plain = summary.plain,
    };
    cordon_ext_memory_error_t error;
    return !cordon_failed() && (cordon_ext_memory_save_summary(&lent, &error) || explain(&error));
}
