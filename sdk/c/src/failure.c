// The call's error.
#include "core.h"

static const char *pending;

bool cordon_fail(const char *format, ...) {
    FORMATTED(message, format);
    pending = message.data;
    return false;
}

bool cordon_raise_(const char *format, ...) {
    if (pending) return false;
    FORMATTED(message, format);
    pending = message.data;
    return false;
}

bool cordon_failed(void) {
    return pending != NULL;
}

const char *cordon_catch(void) {
    const char *message = pending;
    pending = NULL;
    return message;
}
