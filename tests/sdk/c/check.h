#include <string.h>

#include "core.h"

#define CHECK(truth) check_text((truth) ? "true" : "false", "true", __FILE__, __LINE__)
#define CHECK_TEXT(actual, expected) check_text(actual, expected, __FILE__, __LINE__)
#define CHECK_ERROR(expected) CHECK_TEXT(cordon_catch(), expected)
#define EACH(item, array)                                                                                    \
    for (__typeof__(&*array) item = array; item < array + sizeof array / sizeof *array; item++)

// Either text may be NULL.
void check_text(const char *actual, const char *expected, const char *file, int line);

static inline cordon_json *parse(const char *text) {
    return cordon_json_parse(cordon_bytes_of(text));
}

void test_text(void), test_json(void), test_tools(void), test_http(void);
