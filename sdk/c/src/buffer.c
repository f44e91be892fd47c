// Arrays and text that grow.
#include <stdio.h>
#include <string.h>

#include "core.h"

// A size that overflows becomes one that can't be had.
static size_t sum(size_t a, size_t b) {
    return a > SIZE_MAX - b ? SIZE_MAX : a + b;
}

void *cordon_alloc_array_(size_t count, size_t size) {
    return cordon_alloc(count > SIZE_MAX / size ? SIZE_MAX : count * size);
}

void *cordon_grow_(void *items, size_t count, size_t *capacity, size_t size) {
    if (count < *capacity) return items;
    *capacity = count ? sum(count, count) : 4;
    void *moved = cordon_alloc_array_(*capacity, size);
    return count ? memcpy(moved, items, count * size) : moved;
}

static char *extend(cordon_buffer *buffer, size_t more) {
    size_t needed = sum(sum(buffer->size, more), 1);
    if (needed > buffer->capacity) {
        buffer->capacity = sum(needed, buffer->size);
        char *moved = cordon_alloc(buffer->capacity);
        buffer->data = buffer->size ? memcpy(moved, buffer->data, buffer->size) : moved;
    }
    buffer->size += more;
    return buffer->data + buffer->size - more;
}

void cordon_append_bytes(cordon_buffer *buffer, const void *data, size_t size) {
    char *end = extend(buffer, size);
    if (size) memcpy(end, data, size);
    end[size] = '\0';
}

void cordon_append_text_(cordon_buffer *buffer, const char *text) {
    cordon_append_bytes(buffer, text, strlen(text));
}

void cordon_append_list_(cordon_buffer *buffer, const char *format, va_list values) {
    char brief[256];
    va_list again;
    va_copy(again, values);
    int size = vsnprintf(brief, sizeof brief, format, values);
    if (size < 0) {
        cordon_append_text_(buffer, "");
        cordon_raise_("can't format text with `%s`", format);
    } else if ((size_t)size < sizeof brief) {
        cordon_append_bytes(buffer, brief, (size_t)size);
    } else {
        // A value may be the buffer's own text, whose end must not move while it is read.
        char *text = cordon_alloc((size_t)size + 1);
        vsnprintf(text, (size_t)size + 1, format, again);
        if (buffer->data) cordon_append_bytes(buffer, text, (size_t)size);
        else *buffer = (cordon_buffer){text, (size_t)size, (size_t)size + 1};
    }
    va_end(again);
}

void cordon_append(cordon_buffer *buffer, const char *format, ...) {
    va_list values;
    va_start(values, format);
    cordon_append_list_(buffer, format, values);
    va_end(values);
}

char *cordon_format(const char *format, ...) {
    FORMATTED(text, format);
    return text.data;
}

const char *cordon_join(cordon_strings strings, const char *separator) {
    cordon_buffer joined = {0};
    for (size_t i = 0; i < strings.count; i++) {
        if (i) cordon_append_text_(&joined, separator);
        cordon_append_text_(&joined, strings.items[i]);
    }
    return joined.data ? joined.data : "";
}

cordon_bytes cordon_bytes_of(const char *text) {
    return (cordon_bytes){text, text ? strlen(text) : 0};
}

cordon_bytes cordon_copy_(const void *data, size_t size) {
    cordon_buffer copy = {0};
    cordon_append_bytes(&copy, data, size);
    return (cordon_bytes){copy.data, size};
}
