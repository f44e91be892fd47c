// The running tool's arguments, by name.
#include <string.h>

#include "core.h"

static const cordon_tool *running;
static cordon_json *arguments;

void cordon_set_arguments_(const cordon_tool *tool, cordon_bytes json) {
    running = tool;
    arguments = tool ? cordon_json_parse(json) : NULL;
}

static bool is_declared(const char *name) {
    if (!running) return false;
    for (const cordon_field *field = running->fields; field && field->name; field++) {
        if (!strcmp(field->name, name)) return true;
    }
    return running->schema != NULL;
}

cordon_json *cordon_args(void) {
    return arguments;
}

cordon_json *cordon_arg(const char *name) {
    if (!is_declared(name)) cordon_raise_("the argument `%s` is read, but isn't in CORDON_FIELDS", name);
    return cordon_json_get(arguments, name);
}

static cordon_json *typed(const char *name, cordon_json_type type, const char *noun) {
    cordon_json *value = cordon_arg(name);
    if (cordon_json_type_of(value) == type) return value;
    if (cordon_json_type_of(value) != CORDON_JSON_NULL) cordon_raise_("`%s` must be %s", name, noun);
    return NULL;
}

const char *cordon_arg_string(const char *name) {
    cordon_json *value = typed(name, CORDON_JSON_STRING, "a string");
    const char *text = cordon_json_string(value);
    if (!value || text) return text;
    // The body goes on, and expects a string. Only an empty one can't name the wrong file.
    cordon_raise_("`%s` can't hold the character U+0000", name);
    return "";
}

int64_t cordon_arg_integer(const char *name, int64_t fallback) {
    cordon_json *value = typed(name, CORDON_JSON_NUMBER, "an integer");
    bool fits = cordon_json_integer(value, 0) == cordon_json_integer(value, 1);
    if (value && !fits) cordon_raise_("`%s` must be an integer that fits in 64 bits", name);
    return cordon_json_integer(value, fallback);
}

double cordon_arg_number(const char *name, double fallback) {
    return cordon_json_number(typed(name, CORDON_JSON_NUMBER, "a number"), fallback);
}

bool cordon_arg_boolean(const char *name, bool fallback) {
    return cordon_json_boolean(typed(name, CORDON_JSON_BOOLEAN, "true or false"), fallback);
}
