// The user's model.
#include "host.h"

static bool was_unavailable;

static bool explain(cordon_ext_inference_error_t *error) {
    was_unavailable = error->tag == CORDON_EXT_INFERENCE_ERROR_UNAVAILABLE;
    // Cordon adds the cause of the first, and the line that mends it, to the result.
    if (error->tag == CORDON_EXT_INFERENCE_ERROR_DENIED) cordon_raise_("the use of a model was refused");
    else cordon_raise_("%s", cordon_read_(was_unavailable ? error->val.unavailable : error->val.failed));
    cordon_ext_inference_error_free(error);
    return false;
}

const char *cordon_inference_ask(const char *prompt, const char *system) {
    if (cordon_failed()) return "";
    extension_string_t question = cordon_lend_(prompt), instructions = cordon_lend_(system), answer;
    cordon_ext_inference_error_t error;
    was_unavailable = false;
    bool is_answered =
        cordon_ext_inference_ask(&question, system ? &instructions : NULL, &answer, &error) || explain(&error);
    return is_answered ? cordon_take_(&answer) : "";
}

cordon_json *cordon_inference_ask_json(const char *prompt, const char *system, cordon_json_type type) {
    cordon_json *found = cordon_json_find_(cordon_inference_ask(prompt, system), type);
    if (!found) cordon_raise_("the model's answer is not the JSON that was asked for");
    return found;
}

bool cordon_inference_was_unavailable(void) {
    return was_unavailable;
}
