// The conversation that is ending.
#include "host.h"

cordon_conversation cordon_transcript_read(void) {
    cordon_ext_transcript_conversation_t found;
    extension_string_t error;
    if (cordon_failed()) return (cordon_conversation){0};
    if (!cordon_ext_transcript_read(&found, &error)) {
        cordon_raise_("%s", cordon_take_(&error));
        return (cordon_conversation){0};
    }
    size_t count = found.entries.len;
    cordon_entry *entries = cordon_alloc_array_(count, sizeof(cordon_entry));
    for (size_t i = 0; i < count; i++) {
        cordon_ext_transcript_entry_t *entry = &found.entries.ptr[i];
        entries[i] = (cordon_entry){cordon_take_(&entry->kind), cordon_take_(&entry->text)};
    }
    cordon_ext_transcript_conversation_free(&found);
    return (cordon_conversation){entries, count, found.omitted};
}
