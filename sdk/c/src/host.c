// The start and end of a call, and the values that cross to the host.
#include "host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extension_string_t cordon_lend_(const char *text) {
    cordon_bytes valid = cordon_utf8_repair_(cordon_bytes_of(text));
    return (extension_string_t){(uint8_t *)valid.data, valid.size};
}

extension_list_u8_t cordon_lend_bytes_(cordon_bytes bytes) {
    return (extension_list_u8_t){(uint8_t *)bytes.data, bytes.size};
}

extension_list_string_t cordon_lend_list_(const char *const *texts) {
    size_t count = 0;
    while (texts && texts[count]) count++;
    extension_list_string_t list = {cordon_alloc_array_(count, sizeof(extension_string_t)), count};
    for (size_t i = 0; i < count; i++) list.ptr[i] = cordon_lend_(texts[i]);
    return list;
}

void *cordon_give_array_(size_t count, size_t size) {
    // The bindings don't free what is empty.
    if (!count) return NULL;
    void *items = calloc(count, size);
    if (!items) cordon_out_of_memory_();
    return items;
}

extension_string_t cordon_give_(cordon_bytes text) {
    cordon_bytes valid = cordon_utf8_repair_(text);
    extension_string_t given = {cordon_give_array_(valid.size, 1), valid.size};
    if (valid.size) memcpy(given.ptr, valid.data, valid.size);
    return given;
}

const char *cordon_read_(extension_string_t text) {
    return cordon_terminate_(text.ptr, text.len);
}

cordon_json *cordon_read_json_(extension_string_t text) {
    return cordon_json_parse((cordon_bytes){(const char *)text.ptr, text.len});
}

const char *cordon_take_(extension_string_t *text) {
    const char *copy = cordon_read_(*text);
    extension_string_free(text);
    return copy;
}

cordon_json *cordon_take_json_(extension_string_t *text) {
    return cordon_json_parse(cordon_bytes_of(cordon_take_(text)));
}

cordon_bytes cordon_take_bytes_(extension_list_u8_t *bytes) {
    cordon_bytes copy = cordon_copy_(bytes->ptr, bytes->len);
    extension_list_u8_free(bytes);
    *bytes = (extension_list_u8_t){0};
    return copy;
}

cordon_strings cordon_take_list_(extension_list_string_t *list) {
    cordon_strings strings = {cordon_alloc_array_(list->len, sizeof(char *)), list->len};
    for (size_t i = 0; i < list->len; i++) strings.items[i] = cordon_read_(list->ptr[i]);
    extension_list_string_free(list);
    return strings;
}

void cordon_begin_call_(void) {
    static bool has_entered;
    if (has_entered) return;
    has_entered = true;
    // So that what was printed before a crash is in the log.
    setvbuf(stdout, NULL, _IOLBF, 0);
    // The C library starts in `/`, whatever the host says.
    extension_string_t project;
    if (wasi_cli_environment_initial_cwd(&project)) chdir(cordon_take_(&project));
}

// A component never exits, which is when the C library would flush.
void cordon_end_call_(void) {
    fflush(NULL);
    cordon_catch();
    cordon_set_arguments_(NULL, (cordon_bytes){0});
    cordon_free_all_();
}

void cordon_abort_if_failed_(void) {
    const char *error = cordon_catch();
    if (!error) return;
    cordon_log(CORDON_LOG_ERROR, "%s", error);
    // Cordon shows the end of standard error with the crash, and keeps no log of an install.
    fprintf(stderr, "%s\n", error);
    abort();
}
