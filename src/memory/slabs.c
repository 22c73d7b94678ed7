/* Takes memory from the driver and gives it back, in the way of the pool's source. */
#include "memory/pool.h"

enum {
    LARGEST_SPARE = 16 << 20,  /* of a slab that is larger than its request */
    LARGEST_MAPPING = 32 << 20 /* since one can be given back only whole */
};

/* The number of slabs that start before the address. */
static int64_t slabs_before(const keel__arena *arena, int64_t address)
{
    int64_t low = 0, high = arena->slab_count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (arena->slabs[middle].start < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool enlist(keel__arena *arena, keel__slab slab, bool extension)
{
    if (arena->slab_count == arena->slab_room) {
        int64_t room = 2 * arena->slab_room + 16;
        keel__slab *grown = realloc(arena->slabs, (size_t)room * sizeof *grown);
        if (!grown) return false;
        arena->slabs = grown;
        arena->slab_room = room;
    }
    keel__arena_lock(arena);
    bool added = keel__heap_add(&arena->heap, slab.start, slab.size, extension);
    keel__arena_unlock(arena);
    if (!added) return false;
    int64_t at = slabs_before(arena, slab.start);
    memmove(arena->slabs + at + 1, arena->slabs + at,
            (size_t)(arena->slab_count++ - at) * sizeof slab);
    arena->slabs[at] = slab;
    arena->reserved += slab.size;
    return true;
}

/* Takes out a wholly free slab of `least` to `most` bytes. Earlier work may still be using it. */
static bool withdraw(keel__arena *arena, int64_t least, int64_t most, keel__slab *slab)
{
    int64_t at = -1;
    keel__arena_lock(arena);
    for (keel__block *block = NULL;
         at < 0 && (block = keel__heap_next_free(&arena->heap, block, least));) {
        /* The last one first, so that growable memory shrinks from its top. */
        int64_t end = block->start + block->size, last = slabs_before(arena, end) - 1;
        if (arena->slabs[last].start + arena->slabs[last].size > end) last--;
        if (last < 0) continue;
        *slab = arena->slabs[last];
        if (slab->start >= block->start && slab->size >= least && slab->size <= most &&
            keel__heap_cut(&arena->heap, block, slab->start, slab->size))
            at = last;
    }
    keel__arena_unlock(arena);
    if (at < 0) return false;
    memmove(arena->slabs + at, arena->slabs + at + 1,
            (size_t)(--arena->slab_count - at) * sizeof *slab);
    arena->reserved -= slab->size;
    return true;
}

void keel__span_drop(keel__pool *pool, keel__span *span)
{
    if (!span || --span->users > 0) return;
    pool->backend->memory->unreserve(pool->device, (void *)span->start, (size_t)span->size);
    free(span);
}

static void count_driver_call(keel__pool *pool, int64_t bytes)
{
    pool->driver_calls++;
    pool->reserved += bytes;
    pool->reserved_peak = keel__max(pool->reserved_peak, pool->reserved);
}

static void give_back(keel__pool *pool, keel__slab slab)
{
    if (slab.span)
        pool->backend->memory->unmap(pool->device, (void *)slab.start, (size_t)slab.size);
    else
        pool->backend->memory->free(pool->device, pool->pinned, (void *)slab.start);
    keel__span_drop(pool, slab.span);
    count_driver_call(pool, -slab.size);
}

/* Undoes withdraw(). The heap has a spare node from that unless the slab was part of a larger
 * block; without host memory for one, the slab stays reserved and unused. */
static void put_back(keel__arena *arena, keel__slab slab)
{
    enlist(arena, slab, slab.span && slab.start == arena->heap.top.start);
}

void keel__arena_shrink(const keel__caller *caller, keel__arena *arena)
{
    keel__pool *pool = arena->pool;
    bool live_graph = arena->owner.kind == KEEL__GRAPH && !arena->graph_ended;
    int64_t least = keel__is_direct(arena->source) ? KEEL__GRAIN : KEEL__PAGE;
    /* Slabs leave first and the wait comes after, so that it covers every free into them. */
    for (int count = 1; !live_graph && count > 0;) {
        keel__slab slabs[256];
        for (count = 0;
             count < KEEL__LENGTH(slabs) && withdraw(arena, least, INT64_MAX, &slabs[count]);) {
            if (slabs[count].ordered && arena == caller->arena &&
                pool->backend->memory->ordered_free(&caller->stream->queue,
                                                    (void *)slabs[count].start) == KEEL_OK)
                count_driver_call(pool, -slabs[count].size);
            else
                count++;
        }
        if (count > 0 && !keel__arena_settle(caller, arena, false)) {
            while (count > 0) put_back(arena, slabs[--count]);
        }
        for (int i = 0; i < count; i++) give_back(pool, slabs[i]);
    }
}

bool keel__arena_steal(const keel__caller *caller, keel__arena *victim, int64_t bytes)
{
    keel__slab slab;
    int64_t least = keel__max(keel__round_to(bytes, KEEL__GRAIN), KEEL__PAGE);
    if (!withdraw(victim, least, keel__max(4 * bytes, KEEL__LARGEST_SHARED_SLAB), &slab))
        return false;
    if (keel__arena_settle(caller, victim, true) && enlist(caller->arena, slab, false)) return true;
    put_back(victim, slab);
    return false;
}

/* The free bytes at the top of growable memory, if a block of `size` can start there. */
static int64_t free_at_top(keel__arena *arena, int64_t size)
{
    keel__arena_lock(arena);
    const keel__block *last = arena->heap.top.before;
    int64_t bytes = last && last->requested == 0 ? last->size : 0, top = arena->heap.top.start;
    keel__arena_unlock(arena);
    const keel__span *span = arena->span;
    return span && top > span->start && top + size + KEEL__PAGE <= span->start + span->size ? bytes
                                                                                            : 0;
}

int64_t keel__growth_for(keel__arena *arena, int64_t bytes, bool tight)
{
    int64_t size = keel__round_to(bytes, KEEL__GRAIN);
    if (keel__is_direct(arena->source)) return size;
    if (arena->source == KEEL_POOL_GROWABLE) size = keel__max(size - free_at_top(arena, size), 1);
    /* Slabs start small and double, so that a stream with little to hold reserves little. */
    else if (!tight)
        size = keel__max(size, keel__min(arena->reserved, LARGEST_SPARE));
    return keel__round_to(size, KEEL__PAGE);
}

static keel_status new_span(keel__arena *arena, int64_t least)
{
    keel__pool *pool = arena->pool;
    keel__span *span = NULL;
    void *start;
    int64_t size =
        keel__round_to(keel__max(2 * pool->properties.memory_bytes, 2 * least), KEEL__PAGE);
    KEEL_PASS(KEEL__HOST_NEW(span, 1));
    keel_status status = pool->backend->memory->reserve(pool->device, (size_t)size, &start);
    if (status != KEEL_OK) {
        free(span);
        return status;
    }
    *span = (keel__span){(int64_t)start, size, 1};
    keel__span_drop(pool, arena->span);
    arena->span = span;
    return KEEL_OK;
}

static keel_status add_slab(keel__arena *arena, keel__slab slab)
{
    count_driver_call(arena->pool, slab.size);
    if (slab.span) slab.span->users++;
    if (enlist(arena, slab, slab.span)) return KEEL_OK;
    give_back(arena->pool, slab);
    return keel__out_of_host_memory(__func__);
}

static keel_status map_more(keel__arena *arena, int64_t growth)
{
    keel__pool *pool = arena->pool;
    const keel__span *span = arena->span;
    int64_t at = arena->heap.top.start; /* changes only under the pool's mutex */
    if (!span || at <= span->start || at + growth > span->start + span->size) {
        KEEL_PASS(new_span(arena, growth));
        /* The first page stays unused, so that nothing merges with a span that ends there. */
        at = arena->span->start + KEEL__PAGE;
    }
    for (int64_t end = at + growth; at < end; at += LARGEST_MAPPING) {
        keel__slab slab = {at, keel__min(end - at, LARGEST_MAPPING), arena->span};
        KEEL_PASS(pool->backend->memory->map(pool->device, (void *)at, (size_t)slab.size));
        KEEL_PASS(add_slab(arena, slab));
    }
    return KEEL_OK;
}

keel_status keel__arena_grow(const keel__caller *caller, int64_t bytes, int64_t growth)
{
    keel__pool *pool = caller->pool;
    const keel__memory_table *memory = pool->backend->memory;
    int64_t most = pool->limit    ? pool->limit
                   : pool->pinned ? INT64_MAX
                                  : pool->properties.memory_bytes;
    if (growth > most - pool->reserved) return KEEL_ERR_MEMORY; /* the caller words the message */
    if (pool->source == KEEL_POOL_GROWABLE) return map_more(caller->arena, growth);

    /* What the driver's pool gives a capture would belong to the graph's own nodes. */
    void *start;
    bool ordered =
        pool->source == KEEL_POOL_DRIVER && pool->properties.pools_supported && !caller->capturing;
    size_t size = (size_t)(keel__is_direct(pool->source) ? bytes : growth);
    KEEL_PASS(ordered ? memory->ordered_alloc(&caller->stream->queue, size, &start)
                      : memory->alloc(pool->device, pool->pinned, size, &start));
    return add_slab(caller->arena, (keel__slab){(int64_t)start, growth, NULL, ordered});
}
