// What an extension tells its owner and its caller on the way.
#include "host.h"

void cordon_log(cordon_log_level level, const char *format, ...) {
    static const cordon_ext_log_level_t LEVELS[] = {
        [CORDON_LOG_DEBUG] = CORDON_EXT_LOG_LEVEL_DEBUG,
        [CORDON_LOG_INFO] = CORDON_EXT_LOG_LEVEL_INFO,
        [CORDON_LOG_WARN] = CORDON_EXT_LOG_LEVEL_WARN,
        [CORDON_LOG_ERROR] = CORDON_EXT_LOG_LEVEL_ERROR,
    };
    FORMATTED(text, format);
    extension_string_t message = cordon_lend_(text.data);
    cordon_ext_log_write(LEVELS[level], &message);
}

void cordon_progress(double done, double total, const char *message) {
    extension_string_t text = cordon_lend_(message);
    cordon_ext_progress_report(done, total > 0 ? &total : NULL, message ? &text : NULL);
}
