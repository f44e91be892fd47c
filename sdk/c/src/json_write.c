// Values to JSON text.
#include <string.h>

#include "core.h"

static void write_string(cordon_buffer *out, cordon_bytes content) {
    static const char MEANINGS[] = "\"\\\b\f\n\r\t", NAMES[] = "\"\\bfnrt";
    cordon_bytes text = cordon_utf8_repair_(content);
    size_t copied = 0;
    cordon_append_text_(out, "\"");
    for (size_t at = 0; at < text.size; at++) {
        unsigned char byte = (unsigned char)text.data[at];
        if (byte >= ' ' && byte != '"' && byte != '\\') continue;
        cordon_append_bytes(out, text.data + copied, at - copied);
        copied = at + 1;
        const char *meaning = memchr(MEANINGS, byte, sizeof MEANINGS - 1);
        if (meaning) cordon_append_bytes(out, (char[]){'\\', NAMES[meaning - MEANINGS]}, 2);
        else cordon_append(out, "\\u%04x", byte);
    }
    cordon_append_bytes(out, text.data + copied, text.size - copied);
    cordon_append_text_(out, "\"");
}

static bool write_value(cordon_buffer *out, const cordon_json *value, int depth);

static bool write_members(cordon_buffer *out, const cordon_json *parent, int depth) {
    if (depth > MAX_JSON_DEPTH) return cordon_raise_("a JSON value has too many levels, or holds itself");
    bool is_object = parent->type == CORDON_JSON_OBJECT;
    cordon_append_text_(out, is_object ? "{" : "[");
    for (size_t i = 0; i < parent->count; i++) {
        if (i) cordon_append_text_(out, ",");
        if (is_object) {
            write_string(out, parent->members[i].key);
            cordon_append_text_(out, ":");
        }
        if (!write_value(out, parent->members[i].value, depth)) return false;
    }
    cordon_append_text_(out, is_object ? "}" : "]");
    return true;
}

static bool write_value(cordon_buffer *out, const cordon_json *value, int depth) {
    switch (cordon_json_type_of(value)) {
    case CORDON_JSON_NULL: cordon_append_text_(out, "null"); break;
    case CORDON_JSON_BOOLEAN:
    case CORDON_JSON_NUMBER: cordon_append_text_(out, value->text.data); break;
    case CORDON_JSON_STRING: write_string(out, value->text); break;
    case CORDON_JSON_ARRAY:
    case CORDON_JSON_OBJECT: return write_members(out, value, depth + 1);
    }
    return true;
}

const char *cordon_json_text(const cordon_json *value) {
    cordon_buffer out = {0};
    return write_value(&out, value, 0) ? out.data : "null";
}
