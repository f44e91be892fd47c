#include "check.h"

static url_parts parts_of(const char *url) {
    url_parts parts = {0};
    cordon_url_parse_(url, &parts);
    return parts;
}

static void urls_are_taken_apart(void) {
    static const struct {
        const char *url, *parts;
    } CASES[] = {
        {"HTTPS://a.test", "https a.test /"},
        {"http://a.test:8080?q=1#part", "http a.test:8080 /?q=1"},
        {"http://[::1]/a b/é%20?x=\r\n", "http [::1] /a%20b/%C3%A9%20?x=%0D%0A"},
    };
    EACH(c, CASES) {
        url_parts url = parts_of(c->url);
        CHECK_TEXT(cordon_format("%s %s %s", url.scheme, url.authority, url.target), c->parts);
    }
    parts_of("a.test");
    CHECK_ERROR("the URL must start with https:// or http://, and `a.test` doesn't");
    parts_of("http:///x");
    CHECK_ERROR("the URL `http:///x` has no host");
    parts_of(NULL);
    CHECK_ERROR("the request has no URL");
    CHECK_TEXT(cordon_url_escape("a-_.~ /&é"), "a-_.~%20%2F%26%C3%A9");
    CHECK_TEXT(cordon_url_escape(""), "");
}

static void locations_are_resolved(void) {
    static const struct {
        const char *location, *url;
    } CASES[] = {
        {"http://b.test/x", "http://b.test/x"},
        {"//b.test/x", "https://b.test/x"},
        {"/x", "https://a.test/x"},
        {"x?to=http://b/../c", "https://a.test/p/q/x?to=http://b/../c"},
        {"?n=2", "https://a.test/p/q/r?n=2"},
        {"", "https://a.test/p/q/r?s=/t"},
        {"./x/.", "https://a.test/p/q/x/"},
        {"..", "https://a.test/p/"},
        {"../../../..x", "https://a.test/..x"},
    };
    url_parts base = parts_of("https://a.test/p/q/r?s=/t");
    EACH(c, CASES) CHECK_TEXT(cordon_url_resolve_(base, c->location), c->url);
}

static const char *describe(cordon_request request) {
    cordon_buffer text = {0};
    cordon_append(&text, "%s", request.method);
    for (const cordon_header *header = request.headers; header->name; header++) {
        cordon_append(&text, " %s=%s", header->name, header->value);
    }
    if (request.body.data) cordon_append(&text, " %s", request.body.data);
    return text.data;
}

static void requests_get_their_defaults(void) {
    CHECK_TEXT(describe(cordon_prepare_((cordon_request){CORDON_HEADERS({"Content-Length", "9"})})), "GET");
    CHECK_TEXT(describe(cordon_prepare_((cordon_request){.json = parse("[1]")})),
               "POST content-type=application/json content-length=3 [1]");
}

static void redirects_change_the_request(void) {
    static const struct {
        const char *method;
        int status;
        const char *location, *next;
    } CASES[] = {
        {"post", 302, "/x", "GET Authorization=a cookie=c"},
        {"put", 302, "/x", "PUT Authorization=a cookie=c content-length=2 hi"},
        {"put", 303, "https://b.test/", "GET"},
        {"post", 307, "http://a.test/", "POST content-length=2 hi"},
        {"post", 308, "https://a.test:444/", "POST content-length=2 hi"},
        {"get", 304, "/x", NULL},
        {"get", 301, NULL, NULL},
    };
    EACH(c, CASES) {
        cordon_request request = cordon_prepare_((cordon_request){
            .method = c->method,
            CORDON_HEADERS({"Authorization", "a"}, {"cookie", "c"}),
            .body = cordon_bytes_of("hi"),
        });
        cordon_response response = {.status = c->status, CORDON_HEADERS({"location", c->location})};
        bool is_redirect = cordon_redirect_(&request, parts_of("https://a.test/"), response);
        CHECK_TEXT(is_redirect ? describe(request) : NULL, c->next);
    }
}

void test_http(void) {
    urls_are_taken_apart();
    locations_are_resolved();
    requests_get_their_defaults();
    redirects_change_the_request();
}
