// Between the SDK and the generated bindings, whose values are on malloc's heap and belong to their receiver.
#ifndef CORDON_HOST_H
#define CORDON_HOST_H

#include "core.h"
#include "extension.h"

// For the arguments of an import. They point into the original or the arena, so they are never freed.
extension_string_t cordon_lend_(const char *text);
extension_list_u8_t cordon_lend_bytes_(cordon_bytes bytes);
// The list ends with NULL, or is NULL.
extension_list_string_t cordon_lend_list_(const char *const *texts);
// For the result of an export, which the bindings free.
extension_string_t cordon_give_(cordon_bytes text);
void *cordon_give_array_(size_t count, size_t size);

// These copy to the arena.
const char *cordon_read_(extension_string_t text);
cordon_json *cordon_read_json_(extension_string_t text);
// These also free the original and leave it empty. The bindings' own functions to free a record or option
// skip a `list<u8>` or `option<string>` inside it, so take those out first.
const char *cordon_take_(extension_string_t *text);
cordon_json *cordon_take_json_(extension_string_t *text);
cordon_bytes cordon_take_bytes_(extension_list_u8_t *bytes);
cordon_strings cordon_take_list_(extension_list_string_t *list);

void cordon_begin_call_(void);
void cordon_end_call_(void);
// For an export that has no way to return the call's error: logs it and traps.
void cordon_abort_if_failed_(void);

#endif
