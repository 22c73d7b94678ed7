/* The placement core: segregated fit with coalescing, over ranges of numbers. It knows no device,
 * takes no lock and never touches the memory that it places. */
#ifndef KEEL_MEMORY_HEAP_H
#define KEEL_MEMORY_HEAP_H

#include "core/common.h"

enum {
    KEEL__GRAIN = 256, /* every start and size is a multiple of this */
    KEEL__BINS = 32,   /* for each power of two */
    KEEL__LEVELS = 40
};
static constexpr int64_t KEEL__LARGEST_BLOCK = INT64_C(1) << 48;

typedef struct keel__block {
    int64_t start, size;
    int64_t requested;                  /* 0 while it is free */
    struct keel__block *before, *after; /* the blocks that it touches and may merge with */
    struct keel__block *next;           /* in its bin; when live, in its hash chain */
    union {
        struct keel__block *previous; /* in its bin */
        int64_t birth;                /* when live */
    };
    struct keel__notes *notes; /* the user's; NULL when it is taken */
} keel__block;

/* Starts as all zeros, and must not move. */
typedef struct keel__heap {
    keel__block **live; /* a hash table by start */
    int live_bits;
    int64_t live_count, births;
    keel__block *spare;
    keel__block top; /* an empty block that follows the last extension */
    uint64_t levels_in_use;
    uint32_t bins_in_use[KEEL__LEVELS];
    keel__block *bins[KEEL__LEVELS][KEEL__BINS];
} keel__heap;

/* The functions that return false or NULL for lack of host memory change nothing then. */

/* Adds a free range. An extension merges with the one before if it starts at heap->top.start. */
bool keel__heap_add(keel__heap *heap, int64_t start, int64_t size, bool extension);

/* Takes a range within a free block out of the heap. */
bool keel__heap_cut(keel__heap *heap, keel__block *free_block, int64_t start, int64_t size);

/* A free block of at least `size`, close to the best fit; or NULL. Unless it is `thorough` it looks
 * at only a few blocks, and may miss one that barely fits. */
keel__block *keel__heap_find(const keel__heap *heap, int64_t size, bool thorough);

/* Makes one end of the free block live. */
keel__block *keel__heap_take(keel__heap *heap, keel__block *free_block, int64_t requested);

/* The link to the live block with this start; what it points at is NULL if there is none. */
keel__block **keel__heap_lookup(keel__heap *heap, int64_t start);

/* Freeing has two steps, between which a block is neither live nor free. */
keel__block *keel__heap_retire(keel__heap *heap, keel__block **link);
void keel__heap_put(keel__heap *heap, keel__block *block);

/* Walks the free blocks, from the bin of `least` up: pass NULL, then the block before. */
keel__block *keel__heap_next_free(const keel__heap *heap, const keel__block *block, int64_t least);

/* Frees the bookkeeping of a heap that has no ranges left. */
void keel__heap_release(keel__heap *heap);

static inline int64_t keel__round_to(int64_t bytes, int64_t unit)
{
    return (bytes + unit - 1) & -unit;
}

#endif
