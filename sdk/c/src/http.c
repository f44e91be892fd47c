// HTTP over WASI. Each handle is dropped before the one that it came from, as WASI requires.
#include <string.h>

#include "host.h"

enum {
    MAX_REDIRECTS = 10,
    // The most that WASI takes in one blocking write.
    WRITE_SIZE = 4096,
    READ_SIZE = 64 * 1024,
};

static bool explain(wasi_http_types_error_code_t *error) {
    static const char *const REASONS[WASI_HTTP_TYPES_ERROR_CODE_INTERNAL_ERROR + 1] = {
        [WASI_HTTP_TYPES_ERROR_CODE_HTTP_REQUEST_DENIED] = "the sandbox refused the request",
        [WASI_HTTP_TYPES_ERROR_CODE_DNS_TIMEOUT] = "looking up the name took too long",
        [WASI_HTTP_TYPES_ERROR_CODE_DNS_ERROR] = "looking up the name failed",
        [WASI_HTTP_TYPES_ERROR_CODE_DESTINATION_NOT_FOUND] = "the name has no address",
        [WASI_HTTP_TYPES_ERROR_CODE_DESTINATION_UNAVAILABLE] = "it is unavailable",
        [WASI_HTTP_TYPES_ERROR_CODE_DESTINATION_IP_PROHIBITED] = "its address is not allowed",
        [WASI_HTTP_TYPES_ERROR_CODE_CONNECTION_REFUSED] = "the connection was refused",
        [WASI_HTTP_TYPES_ERROR_CODE_CONNECTION_TERMINATED] = "the connection was closed",
        [WASI_HTTP_TYPES_ERROR_CODE_CONNECTION_TIMEOUT] = "connecting took too long",
        [WASI_HTTP_TYPES_ERROR_CODE_CONNECTION_READ_TIMEOUT] = "the reply took too long",
        [WASI_HTTP_TYPES_ERROR_CODE_CONNECTION_LIMIT_REACHED] = "too many requests are open",
        [WASI_HTTP_TYPES_ERROR_CODE_TLS_PROTOCOL_ERROR] = "the TLS handshake failed",
        [WASI_HTTP_TYPES_ERROR_CODE_TLS_CERTIFICATE_ERROR] = "its certificate was not accepted",
        [WASI_HTTP_TYPES_ERROR_CODE_HTTP_REQUEST_URI_INVALID] = "the URL is malformed",
        [WASI_HTTP_TYPES_ERROR_CODE_HTTP_RESPONSE_INCOMPLETE] = "the reply broke off",
        [WASI_HTTP_TYPES_ERROR_CODE_HTTP_PROTOCOL_ERROR] = "the reply is not valid HTTP",
    };
    if (error->tag == WASI_HTTP_TYPES_ERROR_CODE_INTERNAL_ERROR && error->val.internal_error.is_some) {
        cordon_raise_("%s", cordon_take_(&error->val.internal_error.val));
    } else if (REASONS[error->tag]) {
        cordon_raise_("%s", REASONS[error->tag]);
    } else {
        cordon_raise_("it failed with case %d of WASI's `error-code`", error->tag);
    }
    wasi_http_types_error_code_free(error);
    return false;
}

static bool make_fields(const cordon_header *headers, wasi_http_types_own_fields_t *fields) {
    extension_list_tuple2_string_list_u8_t entries = {0};
    while (headers[entries.len].name) entries.len++;
    entries.ptr = cordon_alloc_array_(entries.len, sizeof *entries.ptr);
    for (size_t i = 0; i < entries.len; i++) {
        entries.ptr[i].f0 = cordon_lend_(headers[i].name);
        entries.ptr[i].f1 = cordon_lend_bytes_(cordon_bytes_of(headers[i].value));
    }
    wasi_http_types_header_error_t error;
    if (wasi_http_types_static_fields_from_list(&entries, fields, &error)) return true;
    bool is_forbidden = error.tag == WASI_HTTP_TYPES_HEADER_ERROR_FORBIDDEN;
    return cordon_raise_("a header is %s", is_forbidden ? "one that only Cordon may set" : "malformed");
}

static bool address(wasi_http_types_borrow_outgoing_request_t outgoing, const char *verb, url_parts url) {
    wasi_http_types_method_t method = {WASI_HTTP_TYPES_METHOD_OTHER, {cordon_lend_(verb)}};
    wasi_http_types_scheme_t scheme = {
        .tag = strcmp(url.scheme, "http") ? WASI_HTTP_TYPES_SCHEME_HTTPS : WASI_HTTP_TYPES_SCHEME_HTTP,
    };
    extension_string_t authority = cordon_lend_(url.authority), target = cordon_lend_(url.target);
    return wasi_http_types_method_outgoing_request_set_method(outgoing, &method) &&
           wasi_http_types_method_outgoing_request_set_scheme(outgoing, &scheme) &&
           wasi_http_types_method_outgoing_request_set_authority(outgoing, &authority) &&
           wasi_http_types_method_outgoing_request_set_path_with_query(outgoing, &target);
}

// Whether the stream just ended.
static bool is_closed(wasi_io_streams_stream_error_t error) {
    if (error.tag == WASI_IO_STREAMS_STREAM_ERROR_CLOSED) return true;
    wasi_io_error_error_drop_own(error.val.last_operation_failed);
    return false;
}

// If this fails, the response says why.
static void write_body(wasi_http_types_own_outgoing_body_t body, cordon_bytes bytes) {
    wasi_io_streams_own_output_stream_t stream;
    wasi_http_types_method_outgoing_body_write(wasi_http_types_borrow_outgoing_body(body), &stream);
    wasi_io_streams_borrow_output_stream_t writer = wasi_io_streams_borrow_output_stream(stream);
    for (size_t at = 0; at < bytes.size; at += WRITE_SIZE) {
        size_t left = bytes.size - at;
        extension_list_u8_t chunk = {(uint8_t *)bytes.data + at, left < WRITE_SIZE ? left : WRITE_SIZE};
        wasi_io_streams_stream_error_t error;
        if (!wasi_io_streams_method_output_stream_blocking_write_and_flush(writer, &chunk, &error)) {
            is_closed(error);
            break;
        }
    }
    wasi_io_streams_output_stream_drop_own(stream);
    wasi_http_types_error_code_t code;
    if (!wasi_http_types_static_outgoing_body_finish(body, NULL, &code)) {
        wasi_http_types_error_code_free(&code);
    }
}

static bool start(cordon_request request, url_parts url,
                  wasi_http_types_own_future_incoming_response_t *reply) {
    wasi_http_types_own_fields_t fields;
    if (!make_fields(request.headers, &fields)) return false;
    wasi_http_types_own_outgoing_request_t outgoing = wasi_http_types_constructor_outgoing_request(fields);
    if (!address(wasi_http_types_borrow_outgoing_request(outgoing), request.method, url)) {
        wasi_http_types_outgoing_request_drop_own(outgoing);
        return cordon_raise_("the method or URL is malformed");
    }
    wasi_http_types_own_outgoing_body_t body;
    bool has_body = request.body.data && wasi_http_types_method_outgoing_request_body(
                                             wasi_http_types_borrow_outgoing_request(outgoing), &body);
    wasi_http_types_error_code_t error;
    if (!wasi_http_outgoing_handler_handle(outgoing, NULL, reply, &error)) {
        if (has_body) wasi_http_types_outgoing_body_drop_own(body);
        return explain(&error);
    }
    if (has_body) write_body(body, request.body);
    return true;
}

static bool await(wasi_http_types_own_future_incoming_response_t reply,
                  wasi_http_types_own_incoming_response_t *incoming) {
    wasi_http_types_borrow_future_incoming_response_t future =
        wasi_http_types_borrow_future_incoming_response(reply);
    wasi_io_poll_own_pollable_t ready = wasi_http_types_method_future_incoming_response_subscribe(future);
    wasi_io_poll_method_pollable_block(wasi_io_poll_borrow_pollable(ready));
    wasi_io_poll_pollable_drop_own(ready);

    wasi_http_types_result_result_own_incoming_response_error_code_void_t outcome;
    wasi_http_types_method_future_incoming_response_get(future, &outcome);
    wasi_http_types_future_incoming_response_drop_own(reply);
    if (outcome.val.ok.is_err) return explain(&outcome.val.ok.val.err);
    *incoming = outcome.val.ok.val.ok;
    return true;
}

static const cordon_header *read_headers(wasi_http_types_borrow_incoming_response_t incoming) {
    wasi_http_types_own_fields_t fields = wasi_http_types_method_incoming_response_headers(incoming);
    extension_list_tuple2_string_list_u8_t entries;
    wasi_http_types_method_fields_entries(wasi_http_types_borrow_fields(fields), &entries);
    wasi_http_types_fields_drop_own(fields);
    cordon_header *headers = cordon_alloc_array_(entries.len + 1, sizeof *headers);
    for (size_t i = 0; i < entries.len; i++) {
        headers[i].name = cordon_take_(&entries.ptr[i].f0);
        headers[i].value = cordon_take_bytes_(&entries.ptr[i].f1).data;
    }
    extension_list_tuple2_string_list_u8_free(&entries);
    return headers;
}

static cordon_bytes read_body(wasi_http_types_borrow_incoming_response_t incoming) {
    wasi_http_types_own_incoming_body_t body;
    wasi_io_streams_own_input_stream_t stream;
    wasi_http_types_method_incoming_response_consume(incoming, &body);
    wasi_http_types_method_incoming_body_stream(wasi_http_types_borrow_incoming_body(body), &stream);
    wasi_io_streams_borrow_input_stream_t reader = wasi_io_streams_borrow_input_stream(stream);

    cordon_buffer content = {0};
    cordon_append_text_(&content, "");
    extension_list_u8_t chunk;
    wasi_io_streams_stream_error_t error;
    while (wasi_io_streams_method_input_stream_blocking_read(reader, READ_SIZE, &chunk, &error)) {
        cordon_append_bytes(&content, chunk.ptr, chunk.len);
        extension_list_u8_free(&chunk);
    }
    if (!is_closed(error)) cordon_raise_("the reply broke off");
    wasi_io_streams_input_stream_drop_own(stream);
    wasi_http_types_incoming_body_drop_own(body);
    return (cordon_bytes){content.data, content.size};
}

static bool exchange(cordon_request request, url_parts url, cordon_response *response) {
    wasi_http_types_own_future_incoming_response_t reply;
    wasi_http_types_own_incoming_response_t incoming;
    if (start(request, url, &reply) && await(reply, &incoming)) {
        wasi_http_types_borrow_incoming_response_t lent = wasi_http_types_borrow_incoming_response(incoming);
        response->status = wasi_http_types_method_incoming_response_status(lent);
        response->headers = read_headers(lent);
        response->body = read_body(lent);
        wasi_http_types_incoming_response_drop_own(incoming);
    }
    return !cordon_failed() || cordon_fail("can't reach %s: %s", url.authority, cordon_catch());
}

cordon_response cordon_fetch(cordon_request request) {
    static const cordon_header NO_HEADERS[1];
    request = cordon_prepare_(request);
    for (int redirects = 0; !cordon_failed(); redirects++) {
        url_parts url;
        cordon_response response = {0};
        if (!cordon_url_parse_(request.url, &url) || !exchange(request, url, &response)) break;
        if (!cordon_redirect_(&request, url, response)) return response;
        if (redirects == MAX_REDIRECTS) cordon_raise_("there were more than %d redirects", MAX_REDIRECTS);
    }
    return (cordon_response){.headers = NO_HEADERS, .body = cordon_bytes_of("")};
}
