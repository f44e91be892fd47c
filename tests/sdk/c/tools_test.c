#include "check.h"

static const cordon_tool SEARCH = {
    CORDON_FIELDS(CORDON_STRING("text", "Say \"what\"."),
                  CORDON_INTEGER("limit", NULL, .optional = true, .schema = "{\"minimum\": 1}"),
                  CORDON_STRING("states", "Which.", .list = true, .choices = "open|shut"),
                  CORDON_OBJECT("at", NULL, CORDON_FIELDS(CORDON_ANY("x", NULL)))),
};

static void fields_make_a_schema(void) {
    CHECK_TEXT(cordon_schema_(&SEARCH),
               "{\"type\":\"object\",\"properties\":{"
               "\"text\":{\"type\":\"string\",\"description\":\"Say \\\"what\\\".\"},"
               "\"limit\":{\"minimum\":1,\"type\":\"integer\"},"
               "\"states\":{\"type\":\"array\",\"items\":{\"type\":\"string\",\"enum\":[\"open\",\"shut\"]},"
               "\"description\":\"Which.\"},"
               "\"at\":{\"type\":\"object\",\"properties\":{\"x\":{}},\"required\":[\"x\"],"
               "\"additionalProperties\":false}},"
               "\"required\":[\"text\",\"states\",\"at\"],\"additionalProperties\":false}");
    CHECK_TEXT(cordon_schema_(&(cordon_tool){0}),
               "{\"type\":\"object\",\"properties\":{},\"additionalProperties\":false}");
    CHECK_TEXT(cordon_schema_(&(cordon_tool){.schema = "{ \"type\": \"object\" }"}), "{\"type\":\"object\"}");
    CHECK_TEXT(cordon_hints_(&(cordon_tool){.title = "T", .hints = CORDON_READ_ONLY | CORDON_CLOSED_WORLD}),
               "{\"title\":\"T\",\"readOnlyHint\":true,\"openWorldHint\":false}");
}

static void a_wrong_declaration_is_named(void) {
    const struct {
        cordon_tool tool;
        const char *error;
    } cases[] = {
        {{.id_ = "t", .schema = "{"}, "the schema of `t` is invalid JSON: expected a string at byte 1"},
        {{CORDON_FIELDS(CORDON_ANY("f", NULL, .schema = "[]"))}, "the schema of `f` must be an object"},
        {{CORDON_FIELDS(CORDON_ANY("f", NULL), CORDON_ANY("f", NULL))}, "two fields are named `f`"},
        {{.id_ = "t", .schema = "{}", .fields = SEARCH.fields}, "`t` has fields and a schema: keep one"},
    };
    EACH(c, cases) {
        cordon_schema_(&c->tool);
        CHECK_ERROR(c->error);
    }
}

static void arguments_are_read_by_name(void) {
    cordon_set_arguments_(&SEARCH, cordon_bytes_of("{\"text\":\"a\",\"at\":{\"x\":2}}"));
    CHECK_TEXT(cordon_arg_string("text"), "a");
    CHECK(cordon_arg_integer("limit", 20) == 20);
    CHECK(cordon_json_integer(cordon_json_get(cordon_arg("at"), "x"), 0) == 2);
    CHECK_ERROR(NULL);
    cordon_arg_string("txet");
    CHECK_ERROR("the argument `txet` is read, but isn't in CORDON_FIELDS");
    cordon_arg_boolean("text", false);
    CHECK_ERROR("`text` must be true or false");

    cordon_set_arguments_(&SEARCH, cordon_bytes_of("{\"text\":\"a\\u0000b\",\"limit\":1e30}"));
    CHECK_TEXT(cordon_arg_string("text"), "");
    CHECK_ERROR("`text` can't hold the character U+0000");
    cordon_arg_integer("limit", 20);
    CHECK_ERROR("`limit` must be an integer that fits in 64 bits");
}

void test_tools(void) {
    fields_make_a_schema();
    a_wrong_declaration_is_named();
    arguments_are_read_by_name();
}
