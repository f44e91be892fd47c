#include <stdio.h>

#include "check.h"

static int checks, failures;

void check_text(const char *actual, const char *expected, const char *file, int line) {
    checks++;
    if (actual && expected ? !strcmp(actual, expected) : actual == expected) return;
    failures++;
    printf("%s:%d: got %s, not %s\n", file, line, actual ? actual : "NULL", expected ? expected : "NULL");
}

int main(void) {
    void (*const suites[])(void) = {test_text, test_json, test_tools, test_http};
    EACH(suite, suites) {
        (*suite)();
        CHECK_ERROR(NULL);
        cordon_free_all_();
    }
    printf("%d of %d checks passed\n", checks - failures, checks);
    return failures > 0;
}
