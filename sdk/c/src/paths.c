// Where a path leads.
#include "host.h"

static bool explain(extension_string_t *error) {
    return cordon_raise_("%s", cordon_take_(error));
}

const char *cordon_paths_resolve(const char *path) {
    extension_string_t name = cordon_lend_(path), target, error;
    bool is_read = !cordon_failed() && (cordon_ext_paths_resolve(&name, &target, &error) || explain(&error));
    return is_read ? cordon_take_(&target) : "";
}

bool cordon_paths_exists(const char *path) {
    extension_string_t name = cordon_lend_(path), error;
    bool exists;
    return !cordon_failed() && (cordon_ext_paths_exists(&name, &exists, &error) || explain(&error)) && exists;
}

bool cordon_paths_is_new_to_git(const char *path) {
    extension_string_t name = cordon_lend_(path), error;
    bool is_new;
    return !cordon_failed() && (cordon_ext_paths_is_new_to_git(&name, &is_new, &error) || explain(&error)) && is_new;
}
