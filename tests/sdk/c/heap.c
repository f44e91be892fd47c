// In place of the arena: one block for each allocation, whose ends the sanitizer can see.
#include <assert.h>
#include <stdlib.h>

#include "core.h"

static void **blocks;
static size_t count, capacity;

void *cordon_alloc(size_t size) {
    if (count == capacity) blocks = realloc(blocks, (capacity = 2 * capacity + 1) * sizeof *blocks);
    void *block = calloc(1, size);
    assert(blocks && block);
    return blocks[count++] = block;
}

void cordon_free_all_(void) {
    while (count) free(blocks[--count]);
}
