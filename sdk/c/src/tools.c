// The `tools` interface, for the functions that CORDON_TOOL declares.
#include <string.h>

#include "host.h"

typedef exports_cordon_ext_tools_content_t content;

static cordon_tool *tools, **tools_end = &tools;
static size_t tool_count;
static bool is_running;

// The list is in the arena, and what its pieces point to is ready to give away.
static struct result {
    content *pieces;
    size_t count, capacity;
} result;

void cordon_register_(cordon_tool *tool) {
    if (!tool->name) tool->name = tool->id_;
    *tools_end = tool;
    tools_end = &tool->next_;
    tool_count++;
}

// NULL outside a tool, where nothing would free the piece.
static content *add(uint8_t tag) {
    if (!is_running) {
        cordon_raise_("only a tool has a result: a hook returns cordon_context");
        return NULL;
    }
    result.pieces = cordon_grow_(result.pieces, result.count, &result.capacity, sizeof(content));
    result.pieces[result.count].tag = tag;
    return &result.pieces[result.count++];
}

bool cordon_text(const char *format, ...) {
    FORMATTED(text, format);
    content *piece = add(EXPORTS_CORDON_EXT_TOOLS_CONTENT_TEXT);
    if (piece) piece->val.text = cordon_give_((cordon_bytes){text.data, text.size});
    return piece;
}

bool cordon_image(const char *media_type, const void *data, size_t size) {
    content *piece = add(EXPORTS_CORDON_EXT_TOOLS_CONTENT_IMAGE);
    if (!piece) return false;
    piece->val.image.media_type = cordon_give_(cordon_bytes_of(media_type));
    piece->val.image.data = (extension_list_u8_t){cordon_give_array_(size, 1), size};
    if (size) memcpy(piece->val.image.data.ptr, data, size);
    return true;
}

bool cordon_structured(const cordon_json *value) {
    content *piece = add(EXPORTS_CORDON_EXT_TOOLS_CONTENT_STRUCTURED);
    if (piece) piece->val.structured = cordon_give_(cordon_bytes_of(cordon_json_text(value)));
    return piece;
}

void exports_cordon_ext_tools_list_tools(exports_cordon_ext_tools_list_tool_t *list) {
    list->ptr = cordon_give_array_(tool_count, sizeof *list->ptr);
    list->len = 0;
    for (const cordon_tool *tool = tools; tool; tool = tool->next_) {
        list->ptr[list->len++] = (exports_cordon_ext_tools_tool_t){
            .name = cordon_give_(cordon_bytes_of(tool->name)),
            .description = cordon_give_(cordon_bytes_of(tool->description)),
            .input_schema = cordon_give_(cordon_bytes_of(cordon_schema_(tool))),
            .hints = cordon_give_(cordon_bytes_of(cordon_hints_(tool))),
        };
    }
    cordon_abort_if_failed_();
    cordon_end_call_();
}

static void run(const char *name, cordon_bytes arguments) {
    const cordon_tool *tool = tools;
    while (tool && strcmp(tool->name, name)) tool = tool->next_;
    if (!tool) cordon_fail("there is no such tool");
    cordon_set_arguments_(tool, arguments);
    if (cordon_failed()) return;

    is_running = true;
    if (!tool->run_()) cordon_raise_("`%s` failed without saying why", name);
    if (!result.count) cordon_text("done");
    is_running = false;
}

static void discard(exports_cordon_ext_tools_list_content_t *list) {
    for (size_t i = 0; i < list->len; i++) {
        content *piece = &list->ptr[i];
        if (piece->tag == EXPORTS_CORDON_EXT_TOOLS_CONTENT_IMAGE) cordon_take_bytes_(&piece->val.image.data);
    }
    exports_cordon_ext_tools_list_content_free(list);
}

bool exports_cordon_ext_tools_call_tool(extension_string_t *name, exports_cordon_ext_tools_json_t *arguments,
                                        exports_cordon_ext_tools_list_content_t *list,
                                        extension_string_t *error) {
    cordon_begin_call_();
    run(cordon_take_(name), (cordon_bytes){(const char *)arguments->ptr, arguments->len});
    extension_string_free(arguments);

    list->ptr = cordon_give_array_(result.count, sizeof(content));
    list->len = result.count;
    for (size_t i = 0; i < result.count; i++) list->ptr[i] = result.pieces[i];
    result = (struct result){0};

    const char *message = cordon_catch();
    if (message) {
        discard(list);
        *error = cordon_give_(cordon_bytes_of(message));
    }
    cordon_end_call_();
    return !message;
}
