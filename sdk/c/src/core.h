// What the SDK's files share that needs no host, so that it can be tested anywhere.
#ifndef CORDON_CORE_H
#define CORDON_CORE_H

#include <stdarg.h>

#include "cordon.h"

// As deep as Cordon's own parser goes, and far from the end of the stack.
enum { MAX_JSON_DEPTH = 128 };

typedef struct {
    cordon_bytes key;
    cordon_json *value;
} json_member;

struct cordon_json {
    cordon_json_type type;
    // A string's content, or how a number or boolean is written. Numbers stay text so that none is rounded.
    cordon_bytes text;
    json_member *members;
    size_t count, capacity;
};

typedef struct {
    const char *scheme, *authority;
    // The path and query, without the fragment.
    const char *target;
} url_parts;

// Declares `text`, made from the enclosing function's format and what follows it.
#define FORMATTED(text, format)                                                                              \
    cordon_buffer text = {0};                                                                                \
    va_list text##_values;                                                                                   \
    va_start(text##_values, format);                                                                         \
    cordon_append_list_(&text, format, text##_values);                                                       \
    va_end(text##_values)

void cordon_free_all_(void);
_Noreturn void cordon_out_of_memory_(void);
void *cordon_alloc_array_(size_t count, size_t size);
// Room for one more item. The array may move.
void *cordon_grow_(void *items, size_t count, size_t *capacity, size_t size);

void cordon_append_list_(cordon_buffer *buffer, const char *format, va_list values)
    __attribute__((format(printf, 2, 0)));
void cordon_append_text_(cordon_buffer *buffer, const char *text);
cordon_bytes cordon_copy_(const void *data, size_t size);
// As cordon_fail, but an earlier error stays, being the likely cause.
bool cordon_raise_(const char *format, ...) CORDON_PRINTF_(1);

// The size of the character that starts the text, or 0 if it is malformed.
size_t cordon_utf8_step_(const char *text, size_t size);
// The same bytes if they are UTF-8, else a copy with U+FFFD for each byte that isn't.
cordon_bytes cordon_utf8_repair_(cordon_bytes text);
// A C string with U+FFFD for each zero, so that a zero can't hide what follows it.
const char *cordon_terminate_(const void *data, size_t size);

cordon_json *cordon_json_new_(cordon_json_type type, cordon_bytes text);
void cordon_json_add_(cordon_json *parent, cordon_bytes key, cordon_json *value);
// The first object or array in prose, or a value of another type that is the whole text. NULL is no failure.
cordon_json *cordon_json_find_(const char *text, cordon_json_type type);

const char *cordon_schema_(const cordon_tool *tool);
const char *cordon_hints_(const cordon_tool *tool);
void cordon_set_arguments_(const cordon_tool *tool, cordon_bytes json);

bool cordon_url_parse_(const char *url, url_parts *parts);
const char *cordon_url_resolve_(url_parts base, const char *location);
// Puts in the default method, and makes `json` the body.
cordon_request cordon_prepare_(cordon_request request);
// Makes the request that the response asks for, if it is a redirect.
bool cordon_redirect_(cordon_request *request, url_parts url, cordon_response response);

#endif
