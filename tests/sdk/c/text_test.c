#include <stdalign.h>

#include "check.h"

#define BAD "\xEF\xBF\xBD"

static void memory_is_zeroed_and_aligned_when_used_again(void) {
    for (int call = 0; call < 2; call++) {
        bool is_clean = true;
        for (size_t size = 1; size < 100000; size += 997) {
            char *block = cordon_alloc(size);
            is_clean &= (uintptr_t)block % alignof(max_align_t) == 0 && !block[0] && !block[size - 1];
            memset(block, 'x', size);
        }
        CHECK(is_clean);
        cordon_free_all_();
    }
}

static void text_grows(void) {
    for (int size = 250; size < 260; size++) CHECK(strlen(cordon_format("%*s", size, "")) == (size_t)size);
    cordon_buffer text = {0};
    cordon_append(&text, "%s", "ab");
    for (int i = 0; i < 16; i++) cordon_append(&text, "%s", text.data);
    CHECK(text.size == 2 << 16 && strspn(text.data, "ab") == text.size && !text.data[text.size]);
    CHECK_TEXT(cordon_join((cordon_strings){(const char *[]){"a", "", "b"}, 3}, ", "), "a, , b");
    CHECK_TEXT(cordon_join((cordon_strings){0}, ", "), "");
}

static void malformed_text_is_repaired(void) {
    static const struct {
        const char *text, *repaired;
    } CASES[] = {
        {"aé€😀\xF4\x8F\xBF\xBF", "aé€😀\xF4\x8F\xBF\xBF"},
        {"x\xFFy", "x" BAD "y"},
        {"\xC0\xAF", BAD BAD},
        {"\xE0\x9F\xBF", BAD BAD BAD},
        {"\xED\xA0\x80", BAD BAD BAD},
        {"\xF4\x90\x80\x80", BAD BAD BAD BAD},
        {"cut \xE2\x82", "cut " BAD BAD},
    };
    EACH(c, CASES) CHECK_TEXT(cordon_utf8_repair_(cordon_bytes_of(c->text)).data, c->repaired);
    CHECK_TEXT(cordon_terminate_("\0ls\0; rm\0", 9), BAD "ls" BAD "; rm" BAD);
    CHECK_TEXT(cordon_terminate_(NULL, 0), "");
}

static void the_first_failure_stays_unless_the_author_replaces_it(void) {
    cordon_raise_("first");
    cordon_raise_("second");
    CHECK(cordon_failed());
    cordon_fail("because %s", cordon_catch());
    CHECK_ERROR("because first");
    CHECK(!cordon_failed());
}

void test_text(void) {
    memory_is_zeroed_and_aligned_when_used_again();
    text_grows();
    malformed_text_is_repaired();
    the_first_failure_stays_unless_the_author_replaces_it();
}
