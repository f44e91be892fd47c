// Memory that lives until the call ends.
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core.h"

// Most calls fit in the first block, and so never grow the instance's memory. With malloc's own header a
// block stays within one WebAssembly page.
enum { BLOCK_SIZE = 60 * 1024, ALIGNMENT = alignof(max_align_t) };

typedef struct block {
    struct block *next;
    alignas(max_align_t) char data[];
} block;

static alignas(max_align_t) char first[BLOCK_SIZE];
static char *current = first;
static size_t used;
static block *blocks;

void cordon_out_of_memory_(void) {
    fputs("out of memory\n", stderr);
    abort();
}

static char *add_block(size_t size) {
    block *added = size < SIZE_MAX / 2 ? malloc(sizeof(block) + size) : NULL;
    if (!added) cordon_out_of_memory_();
    added->next = blocks;
    blocks = added;
    return added->data;
}

void *cordon_alloc(size_t size) {
    if (size > BLOCK_SIZE / 4) return memset(add_block(size), 0, size);
    size_t rounded = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (rounded > BLOCK_SIZE - used) {
        current = add_block(BLOCK_SIZE);
        used = 0;
    }
    char *start = current + used;
    used += rounded;
    return memset(start, 0, size);
}

void cordon_free_all_(void) {
    while (blocks) {
        block *next = blocks->next;
        free(blocks);
        blocks = next;
    }
    current = first;
    used = 0;
}
