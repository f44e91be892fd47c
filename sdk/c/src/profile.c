// The user's context files.
#include "host.h"

static bool explain(extension_string_t *error) {
    return cordon_raise_("%s", cordon_take_(error));
}

const char *cordon_profile_read(const char *path) {
    extension_string_t name = cordon_lend_(path), error;
    extension_option_string_t text;
    bool is_read = !cordon_failed() && (cordon_ext_profile_read(&name, &text, &error) || explain(&error));
    return is_read && text.is_some ? cordon_take_(&text.val) : NULL;
}

const char *cordon_profile_read_customized(const char *path) {
    const char *own = cordon_profile_read(cordon_format("customizations/%s", path));
    return own ? own : cordon_profile_read(cordon_format("system/%s", path));
}

cordon_strings cordon_profile_list_files(const char *folder) {
    extension_string_t name = cordon_lend_(folder), error;
    extension_list_string_t files;
    bool is_read =
        !cordon_failed() && (cordon_ext_profile_list_files(&name, &files, &error) || explain(&error));
    return is_read ? cordon_take_list_(&files) : (cordon_strings){0};
}

cordon_json *cordon_profile_config(void) {
    extension_string_t json, error;
    bool is_read = !cordon_failed() && (cordon_ext_profile_get_config(&json, &error) || explain(&error));
    return is_read ? cordon_take_json_(&json) : NULL;
}

const char *cordon_profile_local_time(void) {
    extension_string_t time, error;
    bool is_read = !cordon_failed() && (cordon_ext_profile_local_time(&time, &error) || explain(&error));
    return is_read ? cordon_take_(&time) : "";
}

cordon_folders cordon_profile_folders(void) {
    cordon_ext_profile_folders_t folders;
    extension_string_t error;
    bool is_read = !cordon_failed() && (cordon_ext_profile_get_folders(&folders, &error) || explain(&error));
    if (!is_read) return (cordon_folders){"", ""};
    return (cordon_folders){cordon_take_(&folders.home), cordon_take_(&folders.state)};
}
