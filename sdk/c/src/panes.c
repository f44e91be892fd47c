// Terminals in containers.
#include <string.h>

#include "host.h"

static const cordon_pane NO_PANE = {"", "", false};

static bool not_found(void) {
    return cordon_raise_("the extension has no such pane in this project");
}

static bool explain(cordon_ext_panes_error_t *error) {
    // Cordon adds the cause of the first, and the line that mends it, to the result.
    if (error->tag == CORDON_EXT_PANES_ERROR_DENIED) cordon_raise_("the use of panes was refused");
    else if (error->tag == CORDON_EXT_PANES_ERROR_NOT_FOUND) not_found();
    else cordon_raise_("%s", cordon_read_(error->val.other));
    cordon_ext_panes_error_free(error);
    return false;
}

static cordon_pane take_pane(cordon_ext_panes_pane_t *pane) {
    return (cordon_pane){cordon_take_(&pane->id), cordon_take_(&pane->title), pane->running};
}

cordon_pane cordon_panes_open(const char *title, const char *const *command) {
    extension_list_string_t words = cordon_lend_list_(command);
    extension_string_t label = cordon_lend_(title);
    cordon_ext_panes_pane_t pane;
    cordon_ext_panes_error_t error;
    bool is_open =
        !cordon_failed() && (cordon_ext_panes_open(&words, &label, &pane, &error) || explain(&error));
    return is_open ? take_pane(&pane) : NO_PANE;
}

cordon_panes cordon_panes_list(void) {
    cordon_ext_panes_list_pane_t found;
    cordon_ext_panes_error_t error;
    bool is_read = !cordon_failed() && (cordon_ext_panes_list(&found, &error) || explain(&error));
    if (!is_read) return (cordon_panes){0};
    cordon_panes panes = {cordon_alloc_array_(found.len, sizeof(cordon_pane)), found.len};
    for (size_t i = 0; i < found.len; i++) panes.items[i] = take_pane(&found.ptr[i]);
    cordon_ext_panes_list_pane_free(&found);
    return panes;
}

cordon_pane cordon_panes_get(const char *id) {
    cordon_panes panes = cordon_panes_list();
    for (size_t i = 0; id && i < panes.count; i++) {
        if (!strcmp(panes.items[i].id, id)) return panes.items[i];
    }
    not_found();
    return NO_PANE;
}

const char *cordon_pane_read(cordon_pane pane) {
    extension_string_t id = cordon_lend_(pane.id), text;
    cordon_ext_panes_error_t error;
    bool is_read = !cordon_failed() && (cordon_ext_panes_read(&id, &text, &error) || explain(&error));
    return is_read ? cordon_take_(&text) : "";
}

static bool type_into(cordon_pane pane, const char *text, bool enter, bool *is_entered) {
    extension_string_t id = cordon_lend_(pane.id), input = cordon_lend_(text);
    cordon_ext_panes_error_t error;
    return !cordon_failed() &&
           (cordon_ext_panes_send(&id, &input, enter, is_entered, &error) || explain(&error));
}

bool cordon_pane_send(cordon_pane pane, const char *text) {
    bool is_entered;
    return type_into(pane, text, true, &is_entered) && is_entered;
}

bool cordon_pane_type(cordon_pane pane, const char *text) {
    bool is_entered;
    return type_into(pane, text, false, &is_entered);
}

cordon_waited cordon_pane_wait(cordon_pane pane, const char *pattern) {
    return cordon_pane_wait_within(pane, pattern, CORDON_PANE_TIMEOUT_MS);
}

cordon_waited cordon_pane_wait_within(cordon_pane pane, const char *pattern, uint32_t timeout_ms) {
    static const cordon_outcome OUTCOMES[] = {
        [CORDON_EXT_PANES_OUTCOME_MATCHED] = CORDON_WAIT_MATCHED,
        [CORDON_EXT_PANES_OUTCOME_FINISHED] = CORDON_WAIT_FINISHED,
        [CORDON_EXT_PANES_OUTCOME_TIMED_OUT] = CORDON_WAIT_TIMED_OUT,
        [CORDON_EXT_PANES_OUTCOME_ENDED] = CORDON_WAIT_ENDED,
    };
    extension_string_t id = cordon_lend_(pane.id), wanted = cordon_lend_(pattern);
    cordon_ext_panes_waited_t found;
    cordon_ext_panes_error_t error;
    bool is_over =
        !cordon_failed() &&
        (cordon_ext_panes_wait(&id, pattern ? &wanted : NULL, timeout_ms, &found, &error) || explain(&error));
    if (!is_over) return (cordon_waited){CORDON_WAIT_FAILED, "", "", -1};
    return (cordon_waited){
        .outcome = OUTCOMES[found.outcome],
        .matched = found.matched.is_some ? cordon_take_(&found.matched.val) : "",
        .output = cordon_take_(&found.output),
        .exit_status = found.exit_status.is_some ? found.exit_status.val : -1,
    };
}

bool cordon_pane_close(cordon_pane pane) {
    extension_string_t id = cordon_lend_(pane.id);
    cordon_ext_panes_error_t error;
    return !cordon_failed() && (cordon_ext_panes_close(&id, &error) || explain(&error));
}
