#include <cordon.h>
#include <stdlib.h>
#include <string.h>

static bool op_is(const char *op) {
    return !strcmp(cordon_arg_string("op"), op);
}

static bool text_or(const char *text, const char *otherwise) {
    return cordon_text("%s", text ? text : otherwise);
}

static bool truth(bool value) {
    return cordon_text(value ? "true" : "false");
}

CORDON_TOOL(echo, "Repeats a message.", CORDON_FIELDS(CORDON_STRING("message", "What to repeat."))) {
    return cordon_text("Echo: %s", cordon_arg_string("message"));
}

CORDON_TOOL(fetch, "Makes a request.",
            CORDON_FIELDS(CORDON_STRING("url", "Where to."),
                          CORDON_STRING("method", "How.", .optional = true),
                          CORDON_STRING("body", "What to send.", .optional = true))) {
    cordon_response response = cordon_fetch((cordon_request){
        .url = cordon_arg_string("url"),
        .method = cordon_arg_string("method"),
        .body = cordon_bytes_of(cordon_arg_string("body")),
    });
    return cordon_text("%d %s", response.status, response.body.data);
}

CORDON_TOOL(store, "Uses the key-value store.",
            CORDON_FIELDS(CORDON_STRING("op", "What to do.", .choices = "get|set|delete|keys|swap"),
                          CORDON_STRING("key", "The key or prefix."),
                          CORDON_STRING("value", "The new value.", .optional = true),
                          CORDON_STRING("expected", "The old value.", .optional = true))) {
    const char *key = cordon_arg_string("key");
    cordon_bytes value = cordon_bytes_of(cordon_arg_string("value"));
    if (op_is("get")) return text_or(cordon_kv_get(key).data, "(none)");
    if (op_is("set")) return cordon_kv_set(key, value);
    if (op_is("delete")) return cordon_kv_delete(key);
    if (op_is("keys")) return cordon_text("%s", cordon_join(cordon_kv_keys(key), " "));
    return truth(cordon_kv_swap(key, cordon_bytes_of(cordon_arg_string("expected")), value));
}

CORDON_TOOL(env, "Reads a variable.", CORDON_FIELDS(CORDON_STRING("name", "Which."))) {
    return text_or(getenv(cordon_arg_string("name")), "(unset)");
}

CORDON_TOOL(setting, "Reads a setting.", CORDON_FIELDS(CORDON_STRING("key", "Which."))) {
    return cordon_text("%s", cordon_json_text(cordon_setting(cordon_arg_string("key"))));
}

CORDON_TOOL(profile, "Reads the profile.",
            CORDON_FIELDS(CORDON_STRING("op", "What to do.", .choices = "read|list|config|time|home"),
                          CORDON_STRING("path", "Where.", .optional = true))) {
    const char *path = cordon_arg_string("path");
    if (op_is("read")) return text_or(cordon_profile_read(path), "(none)");
    if (op_is("list")) return cordon_text("%s", cordon_join(cordon_profile_list_files(path), " "));
    if (op_is("config")) return cordon_text("%s", cordon_json_text(cordon_profile_config()));
    return cordon_text("%s", op_is("time") ? cordon_profile_local_time() : cordon_profile_folders().home);
}

CORDON_TOOL(paths, "Says where a path leads.",
            CORDON_FIELDS(CORDON_STRING("op", "What to do.", .choices = "resolve|exists|new"),
                          CORDON_STRING("path", "Which."))) {
    const char *path = cordon_arg_string("path");
    if (op_is("exists")) return truth(cordon_paths_exists(path));
    if (op_is("new")) return truth(cordon_paths_is_new_to_git(path));
    return cordon_text("%s", cordon_paths_resolve(path));
}

CORDON_TOOL(report, "Logs and reports progress.") {
    cordon_log(CORDON_LOG_WARN, "noted");
    cordon_progress(1, 2, "half");
    return true;
}

CORDON_TOOL(random, "Gives a random number.") {
    return cordon_text("%u", arc4random());
}

CORDON_TOOL(fail, "Fails.", CORDON_FIELDS(CORDON_STRING("message", "The error."))) {
    return cordon_fail("%s", cordon_arg_string("message"));
}

CORDON_TOOL(mixed, "Gives content of each kind.") {
    const uint8_t image[] = {1, 2, 3};
    cordon_json *value = cordon_json_new_object();
    cordon_json_set(value, "answer", cordon_json_new_integer(42));
    cordon_text("words");
    cordon_image("image/png", image, sizeof image);
    return cordon_structured(value);
}

CORDON_TOOL(count, "Counts this instance's calls.") {
    static int calls;
    return cordon_text("%d", ++calls);
}
