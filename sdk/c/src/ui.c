// The user's window.
#include "host.h"

static bool was_unavailable;

static bool explain(cordon_ext_ui_error_t *error) {
    was_unavailable = error->tag == CORDON_EXT_UI_ERROR_UNAVAILABLE;
    // Cordon adds the cause of the first, and the line that mends it, to the result.
    if (error->tag == CORDON_EXT_UI_ERROR_DENIED) cordon_raise_("the use of the window was refused");
    else cordon_raise_("%s", cordon_read_(was_unavailable ? error->val.unavailable : error->val.invalid));
    cordon_ext_ui_error_free(error);
    return false;
}

static const char *text_at(const cordon_json *object, const char *key) {
    const char *text = cordon_json_string(cordon_json_get(object, key));
    return text ? text : "";
}

cordon_json *cordon_ui_state(void) {
    extension_string_t state;
    cordon_ext_ui_error_t error;
    bool is_read = !cordon_failed() && (cordon_ext_ui_state(&state, &error) || explain(&error));
    return is_read ? cordon_take_json_(&state) : NULL;
}

cordon_json *cordon_ui_run(const cordon_json *steps) {
    if (cordon_failed()) return NULL;
    extension_string_t command = cordon_lend_(cordon_json_text(steps)), reply;
    cordon_ext_ui_error_t error;
    was_unavailable = false;
    if (!(cordon_ext_ui_run(&command, &reply, &error) || explain(&error))) return NULL;

    cordon_json *ran = cordon_take_json_(&reply), *results = cordon_json_get(ran, "results");
    if (cordon_json_get(ran, "error")) cordon_raise_("%s", text_at(ran, "error"));
    for (size_t i = 0; i < cordon_json_count(results); i++) {
        const cordon_json *result = cordon_json_at(results, i);
        if (!cordon_json_boolean(cordon_json_get(result, "ok"), false)) {
            cordon_raise_("%s failed: %s", text_at(result, "op"), text_at(result, "error"));
        }
    }
    return ran;
}

bool cordon_ui_was_unavailable(void) {
    return was_unavailable;
}
