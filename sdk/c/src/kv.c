// The key-value store.
#include "host.h"

static bool explain(cordon_ext_kv_error_t *error) {
    // Cordon adds the line that mends the first two to the result.
    if (error->tag == CORDON_EXT_KV_ERROR_DENIED) cordon_raise_("the key-value store was not granted");
    else if (error->tag == CORDON_EXT_KV_ERROR_FULL) cordon_raise_("the key-value store is full");
    else cordon_raise_("%s", cordon_read_(error->val.other));
    cordon_ext_kv_error_free(error);
    return false;
}

// Repairing a key could make it another's. False too if something failed before.
static bool lend_key(const char *key, extension_string_t *lent) {
    *lent = cordon_lend_(key);
    if (!key || (const char *)lent->ptr != key) cordon_raise_("a key must be UTF-8 text");
    return !cordon_failed();
}

cordon_bytes cordon_kv_get(const char *key) {
    extension_string_t name;
    extension_option_list_u8_t found;
    cordon_ext_kv_error_t error;
    bool is_read = lend_key(key, &name) && (cordon_ext_kv_get(&name, &found, &error) || explain(&error));
    return is_read && found.is_some ? cordon_take_bytes_(&found.val) : (cordon_bytes){0};
}

bool cordon_kv_set(const char *key, cordon_bytes value) {
    extension_string_t name;
    extension_list_u8_t bytes = cordon_lend_bytes_(value);
    cordon_ext_kv_error_t error;
    return lend_key(key, &name) && (cordon_ext_kv_set(&name, &bytes, &error) || explain(&error));
}

bool cordon_kv_delete(const char *key) {
    extension_string_t name;
    cordon_ext_kv_error_t error;
    return lend_key(key, &name) && (cordon_ext_kv_delete(&name, &error) || explain(&error));
}

cordon_strings cordon_kv_keys(const char *prefix) {
    extension_string_t start;
    extension_list_string_t keys;
    cordon_ext_kv_error_t error;
    bool is_read = lend_key(prefix, &start) && (cordon_ext_kv_keys(&start, &keys, &error) || explain(&error));
    return is_read ? cordon_take_list_(&keys) : (cordon_strings){0};
}

bool cordon_kv_swap(const char *key, cordon_bytes expected, cordon_bytes value) {
    extension_string_t name;
    extension_list_u8_t old = cordon_lend_bytes_(expected), new = cordon_lend_bytes_(value);
    cordon_ext_kv_error_t error;
    bool is_swapped;
    if (!lend_key(key, &name)) return false;
    if (!cordon_ext_kv_swap(&name, old.ptr ? &old : NULL, new.ptr ? &new : NULL, &is_swapped, &error)) {
        return explain(&error);
    }
    return is_swapped;
}

cordon_json *cordon_kv_update(const char *key, cordon_json *(*change)(cordon_json *old, void *context),
                              void *context) {
    for (;;) {
        cordon_bytes stored = cordon_kv_get(key);
        cordon_json *old = stored.data ? cordon_json_parse(stored) : NULL;
        if (cordon_failed()) return NULL;
        cordon_json *new = change(old, context);
        if (cordon_kv_swap(key, stored, cordon_bytes_of(cordon_json_text(new)))) return new;
    }
}
