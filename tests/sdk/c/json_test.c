#include <math.h>

#include "check.h"

static void valid_text_is_written_back(void) {
    static const struct {
        const char *text, *compact;
    } CASES[] = {
        {" { \"a\" : [ 1 , true, false,null ] ,\r\n\t\"\" : { } } ", "{\"a\":[1,true,false,null],\"\":{}}"},
        {"[-0,1.50,1E+2,12345678901234567890123]", "[-0,1.50,1E+2,12345678901234567890123]"},
        {"\"\\\"\\\\\\/\\b\\f\\n\\r\\t\\u0000\\u001F\"", "\"\\\"\\\\/\\b\\f\\n\\r\\t\\u0000\\u001f\""},
        {"\"\\u0041\\u00e9\\u20AC\\ud83d\\ude00é\"", "\"Aé€😀é\""},
    };
    EACH(c, CASES) CHECK_TEXT(cordon_json_text(parse(c->text)), c->compact);
}

static void invalid_text_says_where(void) {
    static const struct {
        const char *text, *error;
    } CASES[] = {
        {NULL, "expected a value at byte 0"},
        {"[1,]", "expected a value at byte 3"},
        {"+1", "expected a value at byte 0"},
        {"NaN", "expected a value at byte 0"},
        {"{\"a\":1,}", "expected a string at byte 7"},
        {"{\"a\" 1}", "expected `:` at byte 5"},
        {"[1}", "expected `,` or `]` at byte 2"},
        {"01", "text after the value at byte 1"},
        {"1.", "expected a digit at byte 2"},
        {"-", "expected a digit at byte 1"},
        {"1e+", "expected a digit at byte 3"},
        {"\"a", "an unclosed string at byte 2"},
        {"\"\n\"", "a control character at byte 1"},
        {"\"\\x\"", "an unknown escape at byte 2"},
        {"\"\\u12\"", "expected four hex digits at byte 5"},
        {"\"\\ud800\\u0041\"", "half a surrogate pair at byte 13"},
        {"\"\\udc00\"", "half a surrogate pair at byte 7"},
        {"\"\xC3\"", "malformed UTF-8 at byte 1"},
    };
    EACH(c, CASES) {
        CHECK(!parse(c->text));
        CHECK_ERROR(cordon_format("invalid JSON: %s", c->error));
    }
}

static void depth_is_limited(void) {
    char text[2 * MAX_JSON_DEPTH + 1] = {0};
    memset(text, '[', MAX_JSON_DEPTH);
    memset(text + MAX_JSON_DEPTH, ']', MAX_JSON_DEPTH);
    CHECK_TEXT(cordon_json_text(parse(text)), text);
    parse(cordon_format("[%s]", text));
    CHECK_ERROR("invalid JSON: too many levels at byte 129");

    cordon_json *loop = cordon_json_new_array();
    cordon_json_text(cordon_json_push(loop, loop));
    CHECK_ERROR("a JSON value has too many levels, or holds itself");
}

// Each text has no terminator, so the sanitizer sees a read past its end.
static void damaged_text_is_refused_or_read_whole(void) {
    static const char WHOLE[] = "{\"a\":[-1.5e3,true,null,\"é\\n\\ud83d\\ude00\"],\"b\":{}}";
    bool is_sound = true;
    for (size_t at = 0; at < sizeof WHOLE - 1; at++) {
        is_sound &= !cordon_json_parse((cordon_bytes){memcpy(cordon_alloc(at), WHOLE, at), at});
        cordon_catch();
        for (int byte = 0; byte < 256; byte++) {
            char *text = memcpy(cordon_alloc(sizeof WHOLE - 1), WHOLE, sizeof WHOLE - 1);
            text[at] = (char)byte;
            cordon_json *value = cordon_json_parse((cordon_bytes){text, sizeof WHOLE - 1});
            is_sound &= !value == (cordon_catch() != NULL);
            const char *written = cordon_json_text(value);
            is_sound &= !strcmp(cordon_json_text(parse(written)), written);
        }
    }
    CHECK(is_sound);
}

static void values_are_read(void) {
    cordon_json *root = parse("{\"a\":1,\"a\":[\"x\",\"y\\u0000z\",2.5,true],\"a\\u0000\":0}");
    cordon_json *list = cordon_json_get(root, "a");
    CHECK(cordon_json_count(list) == 4 && !cordon_json_at(list, 4) && !cordon_json_key(list, 0));
    CHECK_TEXT(cordon_json_key(root, 0), "a");
    CHECK_TEXT(cordon_json_string(cordon_json_at(list, 0)), "x");
    CHECK_TEXT(cordon_json_string(cordon_json_at(list, 1)), NULL);
    CHECK(cordon_json_bytes(cordon_json_at(list, 1)).size == 3);
    CHECK(cordon_json_number(cordon_json_at(list, 2), 0) == 2.5);
    CHECK(cordon_json_boolean(cordon_json_at(list, 3), false));
    CHECK(!cordon_json_string(cordon_json_at(cordon_json_get(cordon_json_get(root, "no"), "no"), 1)));

    static const struct {
        const char *text;
        int64_t integer;
    } CASES[] = {
        {"9223372036854775807", INT64_MAX}, {"-9223372036854775808", INT64_MIN}, {"9223372036854775808", 7},
        {"1e3", 1000}, {"2.0", 2}, {"2.5", 7}, {"1e999", 7}, {"\"1\"", 7},
    };
    EACH(c, CASES) CHECK(cordon_json_integer(parse(c->text), 7) == c->integer);
}

static void values_are_built(void) {
    cordon_json *list = cordon_json_new_array(), *root = cordon_json_new_object();
    const double numbers[] = {0.1, 0.1 + 0.2, 1e21, 3, NAN, INFINITY};
    EACH(number, numbers) cordon_json_push(list, cordon_json_new_number(*number));
    CHECK_TEXT(cordon_json_text(list), "[0.1,0.30000000000000004,1e+21,3,null,null]");

    cordon_json_set(root, "a", cordon_json_new_boolean(true));
    cordon_json_set(root, "\"", cordon_json_new_string("\xFF"));
    cordon_json_set(root, "a", cordon_json_new_integer(INT64_MIN));
    CHECK_TEXT(cordon_json_text(root), "{\"a\":-9223372036854775808,\"\\\"\":\"\xEF\xBF\xBD\"}");

    cordon_json_set(list, "a", NULL);
    CHECK_ERROR("cordon_json_set needs an object and a key");
    cordon_json_push(NULL, NULL);
    CHECK_ERROR("cordon_json_push needs an array");
}

static void values_are_found_in_prose(void) {
    static const struct {
        const char *text;
        cordon_json_type type;
        const char *found;
    } CASES[] = {
        {"See [1] and {this}: {\"a\": \"}\"} {}", CORDON_JSON_OBJECT, "{\"a\":\"}\"}"},
        {"{\"a\": [1]} [2]", CORDON_JSON_ARRAY, "[1]"},
        {"{{{{{{{{{{{{{{{{{{{[1]", CORDON_JSON_ARRAY, "[1]"},
        {"{{{{{{{{{{{{{{{{{{{{[1]", CORDON_JSON_ARRAY, NULL},
        {"{\"a\": 1", CORDON_JSON_OBJECT, NULL},
        {"{\"a\": {}, \"b", CORDON_JSON_OBJECT, NULL},
        {" 42\n", CORDON_JSON_NUMBER, "42"},
        {"42 or so", CORDON_JSON_NUMBER, NULL},
        {"true", CORDON_JSON_NUMBER, NULL},
        {"", CORDON_JSON_NULL, NULL},
    };
    EACH(c, CASES) {
        cordon_json *found = cordon_json_find_(c->text, c->type);
        CHECK_TEXT(found ? cordon_json_text(found) : NULL, c->found);
    }
}

void test_json(void) {
    values_are_found_in_prose();
    valid_text_is_written_back();
    invalid_text_says_where();
    depth_is_limited();
    damaged_text_is_refused_or_read_whole();
    values_are_read();
    values_are_built();
}
