// Between C's strings and the host's, which must be UTF-8 and may hold zeros.
#include <string.h>

#include "core.h"

static const char REPLACEMENT[] = "\xEF\xBF\xBD";

size_t cordon_utf8_step_(const char *text, size_t size) {
    static const uint32_t LEAST[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80) return 1;
    if (bytes[0] < 0xC0 || bytes[0] >= 0xF8) return 0;
    size_t length = bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
    if (length > size) return 0;
    uint32_t point = bytes[0] & (0x7Fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80) return 0;
        point = point << 6 | (bytes[i] & 0x3Fu);
    }
    bool is_surrogate = point >= 0xD800 && point <= 0xDFFF;
    return point < LEAST[length] || point > 0x10FFFF || is_surrogate ? 0 : length;
}

cordon_bytes cordon_utf8_repair_(cordon_bytes text) {
    cordon_buffer repaired = {0};
    size_t copied = 0;
    for (size_t at = 0; at < text.size;) {
        size_t step = cordon_utf8_step_(text.data + at, text.size - at);
        if (step) {
            at += step;
            continue;
        }
        cordon_append_bytes(&repaired, text.data + copied, at - copied);
        cordon_append_text_(&repaired, REPLACEMENT);
        copied = ++at;
    }
    if (!copied) return text;
    cordon_append_bytes(&repaired, text.data + copied, text.size - copied);
    return (cordon_bytes){repaired.data, repaired.size};
}

const char *cordon_terminate_(const void *data, size_t size) {
    cordon_buffer text = {0};
    const char *rest = data;
    for (const char *zero; size && (zero = memchr(rest, 0, size)); rest = zero + 1) {
        size_t before = (size_t)(zero - rest);
        cordon_append_bytes(&text, rest, before);
        cordon_append_text_(&text, REPLACEMENT);
        size -= before + 1;
    }
    cordon_append_bytes(&text, rest, size);
    return text.data;
}
