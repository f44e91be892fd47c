// What an HTTP request becomes before it is sent, and after a redirect.
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "core.h"

const char *cordon_header_value(const cordon_header *headers, const char *name) {
    for (; headers && headers->name; headers++) {
        if (!strcasecmp(headers->name, name)) return headers->value;
    }
    return NULL;
}

// A copy in which `name` has that value, or is absent for NULL.
static const cordon_header *with_header(const cordon_header *headers, const char *name, const char *value) {
    size_t count = 0, kept = 0;
    while (headers && headers[count].name) count++;
    cordon_header *copy = cordon_alloc_array_(count + 2, sizeof *copy);
    for (size_t i = 0; i < count; i++) {
        if (headers[i].value && strcasecmp(headers[i].name, name)) copy[kept++] = headers[i];
    }
    if (value) copy[kept] = (cordon_header){name, value};
    return copy;
}

cordon_request cordon_prepare_(cordon_request request) {
    if (request.json) {
        request.body = cordon_bytes_of(cordon_json_text(request.json));
        if (!cordon_header_value(request.headers, "content-type")) {
            request.headers = with_header(request.headers, "content-type", "application/json");
        }
    }
    const char *length = request.body.data ? cordon_format("%zu", request.body.size) : NULL;
    request.headers = with_header(request.headers, "content-length", length);

    char *method = cordon_format("%s", request.method ? request.method : request.body.data ? "POST" : "GET");
    for (char *letter = method; *letter; letter++) *letter = (char)toupper((unsigned char)*letter);
    request.method = method;
    return request;
}

bool cordon_redirect_(cordon_request *request, url_parts url, cordon_response response) {
    int status = response.status;
    const char *location = cordon_header_value(response.headers, "location");
    if (!location || !((status >= 301 && status <= 303) || status == 307 || status == 308)) return false;

    url_parts next;
    request->url = cordon_url_resolve_(url, location);
    if (!cordon_url_parse_(request->url, &next)) return true;
    if (strcmp(next.scheme, url.scheme) || strcasecmp(next.authority, url.authority)) {
        request->headers = with_header(with_header(request->headers, "authorization", NULL), "cookie", NULL);
    }
    bool is_head = !strcmp(request->method, "HEAD"), is_post = !strcmp(request->method, "POST");
    if ((status == 303 && !is_head) || (status < 303 && is_post)) {
        const cordon_header *headers = with_header(request->headers, "content-length", NULL);
        headers = with_header(headers, "content-type", NULL);
        *request = (cordon_request){.url = request->url, .method = "GET", .headers = headers};
    }
    return true;
}
