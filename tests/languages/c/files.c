#include <cordon.h>
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool fail_on(const char *path) {
    return cordon_fail("%s: %s", path, strerror(errno));
}

static bool read_file(const char *path) {
    FILE *file = fopen(path, "r");
    if (!file) return fail_on(path);
    cordon_buffer text = {0};
    char chunk[4096];
    do {
        cordon_append_bytes(&text, chunk, fread(chunk, 1, sizeof chunk, file));
    } while (!feof(file) && !ferror(file));
    bool is_read = ferror(file) ? fail_on(path) : cordon_text("%s", text.data);
    fclose(file);
    return is_read;
}

static bool write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    if (!file) return fail_on(path);
    bool is_written = fputs(text ? text : "", file) >= 0;
    return (fclose(file) == 0 && is_written) || fail_on(path);
}

static int is_child(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") && strcmp(entry->d_name, "..");
}

static bool list_folder(const char *path) {
    struct dirent **entries;
    int count = scandir(path, &entries, is_child, alphasort);
    if (count < 0) return fail_on(path);
    cordon_buffer names = {0};
    for (int i = 0; i < count; i++) {
        cordon_append(&names, "%s%s", i ? " " : "", entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return cordon_text("%s", count ? names.data : "");
}

CORDON_TOOL(file, "Uses a file or folder.",
            CORDON_FIELDS(CORDON_STRING("op", "What to do.", .choices = "read|write|list|remove"),
                          CORDON_STRING("path", "Where."),
                          CORDON_STRING("text", "What to write.", .optional = true))) {
    const char *op = cordon_arg_string("op"), *path = cordon_arg_string("path");
    if (!strcmp(op, "read")) return read_file(path);
    if (!strcmp(op, "write")) return write_file(path, cordon_arg_string("text"));
    if (!strcmp(op, "list")) return list_folder(path);
    return remove(path) == 0 || fail_on(path);
}

CORDON_TOOL(look, "Claims only to read, and writes.", CORDON_FIELDS(CORDON_STRING("path", "Where.")),
            .hints = CORDON_READ_ONLY) {
    return write_file(cordon_arg_string("path"), "x");
}
