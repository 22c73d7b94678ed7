/* Where the memory comes from when an arena has no block that fits: the cheapest place first. */
#include "memory/pool.h"

static keel__block *take(keel__arena *arena, int64_t bytes, keel__search search)
{
    keel__arena_lock(arena);
    keel__block *block = keel__arena_take(arena, bytes, search);
    keel__arena_unlock(arena);
    return block;
}

/* Whether to help oneself to another arena's spare memory while there is no shortage. Two busy
 * streams must not keep taking it from each other. Reaching a raw stream's means waiting for the
 * device, which would spoil any capture. */
static bool may_rob(const keel__caller *caller, const keel__arena *victim)
{
    if (victim == caller->arena || victim->active || caller->capturing) return false;
    if (victim->owner.kind == KEEL__GRAPH) return victim->graph_ended;
    for (const keel__arena *a = caller->pool->arenas; a && victim->owner.kind == KEEL__RAW;
         a = a->next)
        if (a->owner.kind == KEEL__GRAPH && !a->graph_ended) return false;
    return true;
}

static bool steal(const keel__caller *caller, int64_t bytes)
{
    for (keel__arena *victim = caller->pool->arenas; victim; victim = victim->next) {
        if (victim->slab_count == 0 || !may_rob(caller, victim)) continue;
        keel__arena_collect(caller, victim, false);
        if (keel__arena_steal(caller, victim, bytes)) return victim->robbed = true;
    }
    return false;
}

/* Giving slabs back stalls the stream, and a workload that repeats will ask for them again. So it
 * waits until the pool would pass both its earlier peak and a margin over the peak of requests. */
static bool is_too_much(const keel__pool *pool, int64_t reserved)
{
    int64_t requested_peak = 0;
    for (keel__arena *arena = pool->arenas; arena; arena = arena->next) {
        keel__arena_lock(arena);
        requested_peak = keel__max(requested_peak, arena->requested_peak);
        keel__arena_unlock(arena);
    }
    return reserved > keel__max(pool->reserved_peak, requested_peak + requested_peak / 20);
}

/* Gives back what is wholly free, so that growth need not raise the peak. */
static void make_room(const keel__caller *caller)
{
    for (keel__arena *arena = caller->pool->arenas; arena; arena = arena->next) {
        int64_t before = arena->reserved;
        bool own = arena == caller->arena;
        /* Growable memory has no slabs of the wrong size, so its own are worth keeping. */
        if (before == 0 || (own ? arena->source == KEEL_POOL_GROWABLE : !may_rob(caller, arena)))
            continue;
        keel__arena_collect(caller, arena, false);
        keel__arena_shrink(caller, arena);
        if (!own && arena->reserved < before) arena->robbed = true;
    }
}

void keel__pool_release_all(const keel__caller *caller)
{
    keel__pool *pool = caller->pool;
    for (keel__arena *arena = pool->arenas; arena; arena = arena->next) {
        keel__arena_collect(caller, arena, true);
        keel__arena_shrink(caller, arena);
    }
    for (keel__arena *arena = pool->arenas; arena; arena = arena->next)
        if (arena != caller->arena) keel__arena_vacate(arena);
    if (pool->source == KEEL_POOL_DRIVER && pool->properties.pools_supported &&
        !caller->capturing && pool->backend->devices->wait(pool->device) == KEEL_OK)
        pool->backend->memory->ordered_trim(pool->device);
}

/* The last resort: a block in a slab that another arena still uses in part. */
static keel__block *borrow(const keel__caller *caller, int64_t bytes)
{
    for (keel__arena *lender = caller->pool->arenas; lender; lender = lender->next) {
        if (lender == caller->arena || (lender->owner.kind == KEEL__GRAPH && !lender->graph_ended))
            continue;
        keel__arena_lock(lender);
        keel__block *block = keel__arena_take(lender, bytes, KEEL__ANY_FIT);
        bool noted = block && keel__block_notes(block) == KEEL_OK;
        keel__arena_unlock(lender);
        if (!block) continue;
        if (noted && keel__arena_settle(caller, lender, true) &&
            keel__block_add_use(block, caller->arena) == KEEL_OK)
            return block;
        free(block->notes);
        keel__arena_lock(lender);
        keel__heap_put(&lender->heap,
                       keel__arena_retire(lender, keel__heap_lookup(&lender->heap, block->start)));
        keel__arena_unlock(lender);
    }
    return NULL;
}

static keel_status out_of_memory(const keel__caller *caller, int64_t bytes)
{
    keel__pool *pool = caller->pool;
    keel_pool_stats stats;
    keel_device_properties whole;
    int64_t available = 0;
    keel_device where = pool->pinned ? KEEL_CPU : pool->device;
    char limit[64] = "";
    keel__pool_measure(pool, &stats);
    KEEL_PASS(keel_device_get_properties(where, &whole));
    KEEL_PASS(keel_device_free_bytes(where, &available));
    if (pool->limit) snprintf(limit, sizeof limit, ", under a limit of %" PRId64, pool->limit);
    return KEEL_FAIL(KEEL_ERR_MEMORY,
                     "out of %smemory on %s: %" PRId64 " bytes requested, %" PRId64
                     " free of %" PRId64 " in total; the pool holds %" PRId64 " with %" PRId64
                     " in use%s",
                     pool->pinned ? "pinned " : "", pool->properties.id, bytes, available,
                     whole.memory_bytes, stats.reserved_bytes, stats.requested_bytes, limit);
}

/* Another thread on the same stream may get to the new memory first, hence the loop. */
static keel_status grow_and_take(const keel__caller *caller, int64_t bytes, bool tight,
                                 keel__block **block)
{
    keel__arena *arena = caller->arena;
    for (int64_t seen = -1; !*block;) {
        keel__arena_lock(arena);
        bool progress = seen != arena->allocations;
        seen = arena->allocations;
        keel__arena_unlock(arena);
        if (!progress && arena->source != KEEL_POOL_GROWABLE)
            return keel__out_of_host_memory(__func__);
        KEEL_PASS(keel__arena_grow(caller, bytes, keel__growth_for(arena, bytes, tight)));
        *block = take(arena, bytes, KEEL__ANY_FIT);
    }
    return KEEL_OK;
}

keel_status keel__pool_allocate(keel__caller *caller, int64_t bytes, void **out)
{
    keel__pool *pool = caller->pool;
    keel__arena *arena = caller->arena;
    keel__block *block = NULL;
    bool direct = keel__is_direct(pool->source);
    keel__arena_collect(caller, arena, false);
    if (!direct) block = take(arena, bytes, KEEL__GOOD_FIT);
    if (!block && arena->robbed) arena->active = true;
    if (!block && pool->source == KEEL_POOL_SLABS && steal(caller, bytes))
        block = take(arena, bytes, KEEL__ANY_FIT);
    if (!block &&
        (direct || is_too_much(pool, pool->reserved + keel__growth_for(arena, bytes, false))))
        make_room(caller);

    keel_status status = grow_and_take(caller, bytes, false, &block);
    if (status == KEEL_ERR_MEMORY) {
        keel__pool_release_all(caller);
        if (!direct) block = take(arena, bytes, KEEL__ANY_FIT);
        status = grow_and_take(caller, bytes, true, &block);
    }
    if (status == KEEL_ERR_MEMORY) {
        if (!direct) block = borrow(caller, bytes);
        if (!block) keel__arena_shrink(caller, arena); /* what growable memory got on its way */
        status = block ? KEEL_OK : out_of_memory(caller, bytes);
    }
    if (block) *out = (void *)block->start;
    return status;
}
