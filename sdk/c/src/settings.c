// The manifest's `[settings]`, with the owner's changes.
#include "host.h"

cordon_json *cordon_setting(const char *key) {
    extension_string_t name = cordon_lend_(key), json;
    if (cordon_ext_settings_get(&name, &json)) return cordon_take_json_(&json);
    cordon_raise_("the manifest has no setting `%s`", key);
    return NULL;
}

cordon_json *cordon_settings(void) {
    extension_string_t json;
    cordon_ext_settings_all(&json);
    return cordon_take_json_(&json);
}
