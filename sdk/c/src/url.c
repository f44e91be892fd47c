// Taking URLs apart and putting them together.
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "core.h"

static void append_escaped(cordon_buffer *out, const char *text, size_t size, const char *kept) {
    cordon_append_text_(out, "");
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = (unsigned char)text[i];
        if (isalnum(byte) || strchr(kept, byte)) cordon_append_bytes(out, &byte, 1);
        else cordon_append(out, "%%%02X", byte);
    }
}

const char *cordon_url_escape(const char *text) {
    cordon_buffer escaped = {0};
    append_escaped(&escaped, text, cordon_bytes_of(text).size, "-_.~");
    return escaped.data;
}

bool cordon_url_parse_(const char *url, url_parts *parts) {
    if (!url) return cordon_raise_("the request has no URL");
    if (!strncasecmp(url, "https://", strlen("https://"))) parts->scheme = "https";
    else if (!strncasecmp(url, "http://", strlen("http://"))) parts->scheme = "http";
    else return cordon_raise_("the URL must start with https:// or http://, and `%s` doesn't", url);

    const char *authority = url + strlen(parts->scheme) + strlen("://");
    size_t size = strcspn(authority, "/?#");
    if (!size) return cordon_raise_("the URL `%s` has no host", url);
    parts->authority = cordon_copy_(authority, size).data;

    const char *rest = authority + size;
    cordon_buffer target = {0};
    if (*rest != '/') cordon_append_text_(&target, "/");
    append_escaped(&target, rest, strcspn(rest, "#"), "-_.~%/?:@!$&'()*+,;=[]");
    parts->target = target.data;
    return true;
}

static bool has_scheme(const char *url) {
    if (!isalpha((unsigned char)*url)) return false;
    while (isalnum((unsigned char)*url) || *url == '+' || *url == '-' || *url == '.') url++;
    return *url == ':';
}

// The path starts with a slash. Its query is left as it is.
static const char *without_dots(const char *path) {
    char *out = cordon_alloc(strlen(path) + 1);
    size_t size = 0;
    while (*path == '/') {
        size_t segment = 1 + strcspn(path + 1, "/?#");
        bool is_dots = (segment == 2 || segment == 3) && !strncmp(path, "/..", segment);
        if (!is_dots) {
            memcpy(out + size, path, segment);
            size += segment;
        } else if (segment == 3) {
            while (size && out[--size] != '/') continue;
        }
        path += segment;
        if (is_dots && *path != '/') out[size++] = '/';
    }
    strcpy(out + size, path);
    return out;
}

const char *cordon_url_resolve_(url_parts base, const char *location) {
    if (has_scheme(location)) return location;
    if (!strncmp(location, "//", 2)) return cordon_format("%s:%s", base.scheme, location);
    size_t kept = strcspn(base.target, "?");
    if (*location == '/') {
        kept = 0;
    } else if (!*location || *location == '#') {
        kept = strlen(base.target);
    } else if (*location != '?') {
        while (base.target[kept - 1] != '/') kept--;
    }
    const char *target = without_dots(cordon_format("%.*s%s", (int)kept, base.target, location));
    return cordon_format("%s://%s%s", base.scheme, base.authority, target);
}
