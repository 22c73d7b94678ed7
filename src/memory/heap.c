#include "memory/heap.h"

#define HOT [[gnu::always_inline]] static inline

typedef struct bin {
    int level, index;
} bin;

/* Level 0 has a bin for each size; each later level splits one power of two into equal bins. */
HOT bin bin_of(int64_t size)
{
    uint64_t grains = (uint64_t)size / KEEL__GRAIN;
    int shift = 63 - __builtin_clzll(grains | KEEL__BINS) - __builtin_ctz(KEEL__BINS);
    int place = shift * KEEL__BINS + (int)(grains >> shift);
    return (bin){place / KEEL__BINS, place % KEEL__BINS};
}

HOT void link_free(keel__heap *heap, keel__block *block)
{
    bin b = bin_of(block->size);
    keel__block **first = &heap->bins[b.level][b.index];
    block->requested = 0;
    block->previous = NULL;
    block->next = *first;
    (*first ? *first : &heap->top)->previous = block; /* no branch: `top` is in no bin */
    *first = block;
    heap->bins_in_use[b.level] |= 1u << b.index;
    heap->levels_in_use |= UINT64_C(1) << b.level;
}

HOT void unlink_free(keel__heap *heap, keel__block *block)
{
    bin b = bin_of(block->size);
    keel__block **first = &heap->bins[b.level][b.index];
    *(block->previous ? &block->previous->next : first) = block->next;
    (block->next ? block->next : &heap->top)->previous = block->previous;
    heap->bins_in_use[b.level] &= ~((uint32_t)!*first << b.index);
    heap->levels_in_use &= ~((uint64_t)!heap->bins_in_use[b.level] << b.level);
}

/* The first block in the first bin after b that has one. */
HOT keel__block *first_after(const keel__heap *heap, bin b)
{
    uint32_t later = heap->bins_in_use[b.level] & (~1u << b.index);
    if (!later) {
        uint64_t levels = heap->levels_in_use & (~UINT64_C(1) << b.level);
        if (!levels) return NULL;
        b.level = __builtin_ctzll(levels);
        later = heap->bins_in_use[b.level];
    }
    return heap->bins[b.level][__builtin_ctz(later)];
}

HOT keel__block *new_node(keel__heap *heap)
{
    keel__block *node = heap->spare;
    if (!node) return aligned_alloc(sizeof *node, sizeof *node);
    heap->spare = node->next;
    return node;
}

HOT void drop_node(keel__heap *heap, keel__block *node)
{
    node->next = heap->spare;
    heap->spare = node;
}

HOT void join(keel__block *before, keel__block *after)
{
    if (before) before->after = after;
    if (after) after->before = before;
}

HOT keel__block **chain_of(const keel__heap *heap, int64_t start)
{
    return &heap->live[(uint64_t)start * UINT64_C(0x9e3779b97f4a7c15) >> (64 - heap->live_bits)];
}

HOT void link_live(keel__heap *heap, keel__block *block)
{
    keel__block **chain = chain_of(heap, block->start);
    block->next = *chain;
    *chain = block;
}

static bool grow_table(keel__heap *heap)
{
    keel__block **old = heap->live;
    int64_t old_size = old ? INT64_C(1) << heap->live_bits : 0;
    int bits = old ? heap->live_bits + 1 : 8;
    keel__block **grown = calloc((size_t)1 << bits, sizeof(keel__block *));
    if (!grown) return false;
    heap->live = grown;
    heap->live_bits = bits;
    for (int64_t i = 0; i < old_size; i++)
        for (keel__block *block = old[i], *next; block; block = next) {
            next = block->next;
            link_live(heap, block);
        }
    free(old);
    return true;
}

/* Memory that grows at its top can give nothing back, so placement there takes more care. It is the
 * best fit but for the top block, whose free bytes would shorten the next extension. */
static keel__block *find_with_care(const keel__heap *heap, int64_t size, int64_t tries)
{
    keel__block *top = heap->top.before, *best = NULL;
    for (keel__block *block = NULL; (block = keel__heap_next_free(heap, block, size));) {
        if (block->size >= size && block != top &&
            (!best || block->size < best->size ||
             (block->size == best->size && block->start < best->start)))
            best = block;
        if (best && (!block->next || --tries <= 0)) return best;
    }
    return best ? best : top->requested == 0 && top->size >= size ? top : NULL;
}

keel__block *keel__heap_find(const keel__heap *heap, int64_t size, bool thorough)
{
    if (heap->top.before) return find_with_care(heap, size, 32);
    bin b = bin_of(size);
    int64_t tries = thorough ? INT64_MAX : 4;
    for (keel__block *block = heap->bins[b.level][b.index]; block && tries-- > 0;
         block = block->next)
        if (block->size >= size) return block;
    return first_after(heap, b);
}

/* A new block goes beside the older neighbour, so the rest lies by the one that is freed sooner. */
HOT bool goes_at_the_back(const keel__heap *heap, const keel__block *block)
{
    return heap->top.before && block->before && block->after && block->after != &heap->top &&
           block->after->birth < block->before->birth;
}

keel__block *keel__heap_take(keel__heap *heap, keel__block *block, int64_t requested)
{
    int64_t size = keel__round_to(requested, KEEL__GRAIN);
    if (4 * heap->live_count >= (INT64_C(1) << heap->live_bits) - 1 && !grow_table(heap))
        return NULL;
    keel__block *rest = NULL;
    if (block->size > size && !(rest = new_node(heap))) return NULL;
    unlink_free(heap, block);
    if (rest) {
        rest->size = block->size - size;
        if (goes_at_the_back(heap, block)) {
            rest->start = block->start;
            block->start += rest->size;
            join(block->before, rest);
            join(rest, block);
        } else {
            rest->start = block->start + size;
            join(rest, block->after);
            join(block, rest);
        }
        link_free(heap, rest);
    }
    block->birth = heap->births++;
    block->size = size;
    block->requested = requested;
    block->notes = NULL;
    link_live(heap, block);
    heap->live_count++;
    return block;
}

keel__block **keel__heap_lookup(keel__heap *heap, int64_t start)
{
    if (!heap->live) return &heap->top.next; /* always NULL */
    keel__block **link = chain_of(heap, start);
    while (*link && (*link)->start != start) link = &(*link)->next;
    return link;
}

keel__block *keel__heap_retire(keel__heap *heap, keel__block **link)
{
    keel__block *block = *link;
    *link = block->next;
    heap->live_count--;
    return block;
}

void keel__heap_put(keel__heap *heap, keel__block *block)
{
    keel__block *before = block->before, *after = block->after;
    if (after && after->requested == 0) {
        unlink_free(heap, after);
        block->size += after->size;
        join(block, after->after);
        drop_node(heap, after);
    }
    if (before && before->requested == 0) {
        unlink_free(heap, before);
        before->size += block->size;
        join(before, block->after);
        drop_node(heap, block);
        block = before;
    }
    link_free(heap, block);
}

bool keel__heap_add(keel__heap *heap, int64_t start, int64_t size, bool extension)
{
    keel__block *block = new_node(heap), *top = &heap->top;
    if (!block) return false;
    *block = (keel__block){start, size};
    if (extension) {
        join(top->before, start == top->start ? block : NULL);
        join(block, top);
        top->start = start + size;
        top->requested = 1; /* so that nothing merges with it */
    }
    keel__heap_put(heap, block);
    return true;
}

bool keel__heap_cut(keel__heap *heap, keel__block *block, int64_t start, int64_t size)
{
    int64_t end = start + size, block_end = block->start + block->size;
    keel__block *after = block->after, *right = NULL, *left = block->before;
    if (end < block_end && !(right = new_node(heap))) return false;
    unlink_free(heap, block);
    if (start > block->start) {
        block->size = start - block->start;
        link_free(heap, block);
        left = block;
    } else {
        drop_node(heap, block);
    }

    if (!right && after == &heap->top) { /* the next extension can take the range's place */
        heap->top.start = start;
        join(left, after);
        return true;
    }
    if (right) {
        *right = (keel__block){end, block_end - end};
        link_free(heap, right);
    }
    join(left, NULL);
    join(right, after);
    return true;
}

keel__block *keel__heap_next_free(const keel__heap *heap, const keel__block *block, int64_t least)
{
    bin b = bin_of(block ? block->size : least);
    keel__block *next = block ? block->next : heap->bins[b.level][b.index];
    return next ? next : first_after(heap, b);
}

void keel__heap_release(keel__heap *heap)
{
    while (heap->spare) free(new_node(heap));
    free(heap->live);
    memset(heap, 0, sizeof *heap);
}
