// JSON text to values. A step that fails leaves `problem` set and `at` where it went wrong.
#include <ctype.h>
#include <string.h>

#include "core.h"

// Of the brackets in prose at which JSON is looked for, since each try may read the rest of the text.
enum { MAX_STARTS = 20 };

typedef struct {
    const char *at, *end;
    const char *problem;
} parser;

static bool reject(parser *p, const char *problem) {
    p->problem = problem;
    return false;
}

static int peek(const parser *p) {
    return p->at < p->end ? (unsigned char)*p->at : 0;
}

static bool take(parser *p, const char *word) {
    size_t size = strlen(word);
    if ((size_t)(p->end - p->at) < size || memcmp(p->at, word, size)) return false;
    p->at += size;
    return true;
}

static void skip_space(parser *p) {
    while (peek(p) == ' ' || peek(p) == '\n' || peek(p) == '\r' || peek(p) == '\t') p->at++;
}

static bool read_digits(parser *p) {
    if (!isdigit(peek(p))) return reject(p, "expected a digit");
    while (isdigit(peek(p))) p->at++;
    return true;
}

static bool read_number(parser *p, cordon_bytes *text) {
    const char *start = p->at;
    take(p, "-");
    if (!take(p, "0") && !read_digits(p)) return false;
    if (take(p, ".") && !read_digits(p)) return false;
    if (take(p, "e") || take(p, "E")) {
        if (!take(p, "+")) take(p, "-");
        if (!read_digits(p)) return false;
    }
    *text = cordon_copy_(start, (size_t)(p->at - start));
    return true;
}

static bool read_hex(parser *p, uint32_t *unit) {
    *unit = 0;
    for (int i = 0; i < 4; i++, p->at++) {
        int digit = peek(p);
        if (!isxdigit(digit)) return reject(p, "expected four hex digits");
        *unit = *unit * 16 + (uint32_t)(isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + 10);
    }
    return true;
}

static void append_point(cordon_buffer *text, uint32_t point) {
    static const unsigned char LEAD[] = {[1] = 0, [2] = 0xC0, [3] = 0xE0, [4] = 0xF0};
    unsigned char bytes[4];
    size_t size = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, point >>= 6) bytes[i] = (unsigned char)(0x80 | (point & 0x3F));
    bytes[0] = (unsigned char)(LEAD[size] | point);
    cordon_append_bytes(text, bytes, size);
}

static bool read_escape(parser *p, cordon_buffer *text) {
    static const char NAMES[] = "\"\\/bfnrt", MEANINGS[] = "\"\\/\b\f\n\r\t";
    const char *name = memchr(NAMES, peek(p), sizeof NAMES - 1);
    if (name) {
        p->at++;
        cordon_append_bytes(text, &MEANINGS[name - NAMES], 1);
        return true;
    }
    uint32_t point, low;
    if (!take(p, "u")) return reject(p, "an unknown escape");
    if (!read_hex(p, &point)) return false;
    if (point >= 0xD800 && point <= 0xDFFF) {
        if (point >= 0xDC00 || !take(p, "\\u") || !read_hex(p, &low) || low < 0xDC00 || low > 0xDFFF) {
            return reject(p, "half a surrogate pair");
        }
        point = 0x10000 + ((point - 0xD800) << 10) + (low - 0xDC00);
    }
    append_point(text, point);
    return true;
}

static bool read_string(parser *p, cordon_bytes *content) {
    if (!take(p, "\"")) return reject(p, "expected a string");
    cordon_buffer text = {0};
    for (;;) {
        const char *start = p->at;
        while (peek(p) >= ' ' && peek(p) != '"' && peek(p) != '\\') {
            size_t step = cordon_utf8_step_(p->at, (size_t)(p->end - p->at));
            if (!step) return reject(p, "malformed UTF-8");
            p->at += step;
        }
        cordon_append_bytes(&text, start, (size_t)(p->at - start));
        if (take(p, "\"")) break;
        if (!take(p, "\\")) return reject(p, p->at < p->end ? "a control character" : "an unclosed string");
        if (!read_escape(p, &text)) return false;
    }
    *content = (cordon_bytes){text.data, text.size};
    return true;
}

static cordon_json *read_value(parser *p, int depth);

static bool read_members(parser *p, cordon_json *parent, int depth) {
    bool is_object = parent->type == CORDON_JSON_OBJECT;
    const char *close = is_object ? "}" : "]";
    if (depth > MAX_JSON_DEPTH) return reject(p, "too many levels");
    skip_space(p);
    if (take(p, close)) return true;
    do {
        cordon_bytes key = {0};
        if (is_object) {
            skip_space(p);
            if (!read_string(p, &key)) return false;
            skip_space(p);
            if (!take(p, ":")) return reject(p, "expected `:`");
        }
        cordon_json *value = read_value(p, depth);
        if (!value) return false;
        cordon_json_add_(parent, key, value);
    } while (take(p, ","));
    return take(p, close) || reject(p, is_object ? "expected `,` or `}`" : "expected `,` or `]`");
}

static cordon_json *read_value(parser *p, int depth) {
    skip_space(p);
    cordon_json *value = cordon_json_new_(CORDON_JSON_NULL, (cordon_bytes){0});
    int first = peek(p);
    bool is_read = true;
    if (first == '"') {
        value->type = CORDON_JSON_STRING;
        is_read = read_string(p, &value->text);
    } else if (first == '-' || isdigit(first)) {
        value->type = CORDON_JSON_NUMBER;
        is_read = read_number(p, &value->text);
    } else if (take(p, "{") || take(p, "[")) {
        value->type = first == '{' ? CORDON_JSON_OBJECT : CORDON_JSON_ARRAY;
        is_read = read_members(p, value, depth + 1);
    } else if (take(p, "true") || take(p, "false")) {
        value = cordon_json_new_boolean(first == 't');
    } else if (!take(p, "null")) {
        is_read = reject(p, "expected a value");
    }
    if (!is_read) return NULL;
    skip_space(p);
    return value;
}

cordon_json *cordon_json_parse(cordon_bytes text) {
    if (!text.data) text = cordon_bytes_of("");
    parser p = {.at = text.data, .end = text.data + text.size};
    cordon_json *value = read_value(&p, 0);
    if (value && p.at < p.end) reject(&p, "text after the value");
    if (!p.problem) return value;
    cordon_raise_("invalid JSON: %s at byte %zu", p.problem, (size_t)(p.at - text.data));
    return NULL;
}

cordon_json *cordon_json_find_(const char *text, cordon_json_type type) {
    const char *end = text + strlen(text);
    if (type != CORDON_JSON_OBJECT && type != CORDON_JSON_ARRAY) {
        parser p = {.at = text, .end = end};
        cordon_json *value = read_value(&p, 0);
        return value && p.at == end && value->type == type ? value : NULL;
    }
    const char *start = strpbrk(text, "{[");
    for (int tries = 0; start && tries < MAX_STARTS; tries++) {
        parser p = {.at = start, .end = end};
        cordon_json *value = read_value(&p, 0);
        if (value && value->type == type) return value;
        // A part of a torn value is no answer.
        start = strpbrk(value || p.at == start ? start + 1 : p.at, "{[");
    }
    return NULL;
}
