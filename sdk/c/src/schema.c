// A tool's declaration as JSON.
#include <string.h>

#include "core.h"

static void set_string(cordon_json *object, const char *key, const char *text) {
    if (text && *text) cordon_json_set(object, key, cordon_json_new_string(text));
}

static cordon_json *parse_schema(const char *text, const char *owner) {
    if (cordon_failed()) return NULL;
    cordon_json *schema = cordon_json_parse(cordon_bytes_of(text));
    if (!schema) cordon_fail("the schema of `%s` is %s", owner, cordon_catch());
    else if (schema->type != CORDON_JSON_OBJECT) cordon_fail("the schema of `%s` must be an object", owner);
    return schema;
}

static cordon_json *split_choices(const char *choices) {
    cordon_json *names = cordon_json_new_array();
    do {
        size_t size = strcspn(choices, "|");
        cordon_json_push(names, cordon_json_new_(CORDON_JSON_STRING, cordon_copy_(choices, size)));
        choices += size;
    } while (*choices++);
    return names;
}

static void add_fields(cordon_json *schema, const cordon_field *fields);

static cordon_json *field_schema(const cordon_field *field) {
    cordon_json *schema = field->schema ? parse_schema(field->schema, field->name) : cordon_json_new_object();
    set_string(schema, "type", field->type);
    if (field->choices) cordon_json_set(schema, "enum", split_choices(field->choices));
    if (field->fields) add_fields(schema, field->fields);
    if (field->list) {
        cordon_json *list = cordon_json_new_object();
        set_string(list, "type", "array");
        schema = cordon_json_set(list, "items", schema);
    }
    set_string(schema, "description", field->description);
    return schema;
}

static void add_fields(cordon_json *schema, const cordon_field *fields) {
    cordon_json *properties = cordon_json_new_object(), *required = cordon_json_new_array();
    for (const cordon_field *field = fields; field && field->name; field++) {
        if (cordon_json_get(properties, field->name)) cordon_raise_("two fields are named `%s`", field->name);
        cordon_json_set(properties, field->name, field_schema(field));
        if (!field->optional) cordon_json_push(required, cordon_json_new_string(field->name));
    }
    cordon_json_set(schema, "properties", properties);
    if (required->count) cordon_json_set(schema, "required", required);
    cordon_json_set(schema, "additionalProperties", cordon_json_new_boolean(false));
}

const char *cordon_schema_(const cordon_tool *tool) {
    if (tool->schema && tool->fields) cordon_raise_("`%s` has fields and a schema: keep one", tool->id_);
    if (tool->schema) return cordon_json_text(parse_schema(tool->schema, tool->id_));
    cordon_json *schema = cordon_json_new_object();
    set_string(schema, "type", "object");
    add_fields(schema, tool->fields);
    return cordon_json_text(schema);
}

const char *cordon_hints_(const cordon_tool *tool) {
    static const struct {
        const char *key;
        unsigned yes, no;
    } HINTS[] = {
        {"readOnlyHint", CORDON_READ_ONLY, 0},
        {"idempotentHint", CORDON_IDEMPOTENT, 0},
        {"destructiveHint", CORDON_DESTRUCTIVE, CORDON_NOT_DESTRUCTIVE},
        {"openWorldHint", CORDON_OPEN_WORLD, CORDON_CLOSED_WORLD},
    };
    cordon_json *hints = cordon_json_new_object();
    set_string(hints, "title", tool->title);
    for (size_t i = 0; i < sizeof HINTS / sizeof *HINTS; i++) {
        if (tool->hints & (HINTS[i].yes | HINTS[i].no)) {
            cordon_json_set(hints, HINTS[i].key, cordon_json_new_boolean(tool->hints & HINTS[i].yes));
        }
    }
    return cordon_json_text(hints);
}
