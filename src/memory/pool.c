/* The pools: their settings, statistics and trimming. */
#include "memory/pool.h"

#include "memory/ring.h"

_Atomic(keel__pool *) keel__pools[KEEL__POOLS];

static const char *const source_names[] = {"default", "slabs", "growable", "driver", "debug", NULL};

const char *keel_pool_source_name(keel_pool_source source)
{
    return (unsigned)source <= KEEL_POOL_DEBUG ? source_names[source] : "unknown";
}

keel_status keel_pool_source_parse(const char *name, keel_pool_source *source)
{
    KEEL__NOT_NULL(source);
    int number;
    KEEL_PASS(keel__find_name(name, source_names, "pool source", &number));
    *source = (keel_pool_source)number;
    return KEEL_OK;
}

static keel_status resolve_source(const keel__pool *pool, keel_pool_source *source)
{
    const char *variable = getenv("KEEL_POOL");
    KEEL__REQUIRE((unsigned)*source <= KEEL_POOL_DEBUG, "%d is not a pool source", (int)*source);
    if (!*source && variable && *variable && keel_pool_source_parse(variable, source) != KEEL_OK)
        return KEEL_FAIL(KEEL_ERR_ARG, "KEEL_POOL: %s", keel_last_error());
    if (!*source || (pool->pinned && *source != KEEL_POOL_DEBUG)) *source = KEEL_POOL_SLABS;
    if (*source == KEEL_POOL_GROWABLE && !pool->backend->memory->can_map(pool->device))
        return KEEL_FAIL(KEEL_ERR_UNAVAILABLE,
                         "%s cannot map virtual memory, so its pool cannot be growable",
                         pool->properties.id);
    return KEEL_OK;
}

static keel_status get_pool(keel_device device, bool pinned, keel_pool_source source,
                            keel__pool **out)
{
    const keel__backend *backend;
    KEEL_PASS(keel__device_backend(device, &backend));
    _Atomic(keel__pool *) *slot = &keel__pools[keel__pool_index(device, pinned)];
    if ((*out = *slot)) return KEEL_OK;

    keel_status status;
    keel__pool *pool = NULL, *none = NULL;
    KEEL_TRY(KEEL__HOST_NEW(pool, 1));
    *pool = (keel__pool){.lock = PTHREAD_MUTEX_INITIALIZER,
                         .backend = backend,
                         .device = device,
                         .pinned = pinned && device != KEEL_CPU,
                         .source = source};
    KEEL_TRY(keel_device_get_properties(device, &pool->properties));
    KEEL_TRY(resolve_source(pool, &pool->source));
    if (atomic_compare_exchange_strong(slot, &none, pool)) pool = NULL;
    *out = *slot;
done:
    free(pool);
    return status;
}

keel_status keel__pool_get(keel_device device, bool pinned, keel__pool **out)
{
    *out = keel__pools[keel__pool_index(device, pinned)];
    return *out ? KEEL_OK : get_pool(device, pinned, KEEL_POOL_DEFAULT, out);
}

void keel__pool_enter(keel__caller *caller, keel__pool *pool, keel_stream *stream)
{
    caller->pool = pool;
    caller->stream = stream;
    caller->arena = NULL;
    caller->capturing = false;
    caller->capture_mode = KEEL__BESIDE_CAPTURES;
    keel__error_keep(&caller->error);
    pool->backend->queues->capture_mode(&caller->capture_mode);
    pthread_mutex_lock(&pool->lock);
}

keel_status keel__pool_leave(keel__caller *caller, keel_status status)
{
    pthread_mutex_unlock(&caller->pool->lock);
    caller->pool->backend->queues->capture_mode(&caller->capture_mode);
    if (status == KEEL_OK) keel__error_restore(&caller->error);
    return status;
}

keel_status keel_pool_configure(keel_device device, keel_memory_kind kind,
                                const keel_pool_options *options)
{
    keel_pool_options o = options ? *options : (keel_pool_options){};
    keel__pool *pool;
    keel__caller caller;
    KEEL__REQUIRE(o.limit_bytes >= 0, "the limit is %" PRId64 " bytes", o.limit_bytes);
    KEEL_PASS(get_pool(device, kind == KEEL_PINNED_MEMORY, o.source, &pool));
    KEEL_PASS(resolve_source(pool, &o.source));
    if (pool->pinned) keel__rings_release(device);

    keel__pool_enter(&caller, pool, NULL);
    keel__pool_release_all(&caller);
    if (o.source != pool->source && pool->reserved > 0)
        return keel__pool_leave(
            &caller,
            KEEL_FAIL(KEEL_ERR_ARG,
                      "the pool on %s cannot change from %s to %s while it holds %" PRId64 " bytes",
                      pool->properties.id, source_names[pool->source], source_names[o.source],
                      pool->reserved));
    pool->source = o.source;
    pool->limit = o.limit_bytes;
    pool->reserved_peak = pool->reserved;
    for (keel__arena *arena = pool->arenas; arena; arena = arena->next) {
        keel__arena_lock(arena);
        arena->source = o.source;
        arena->requested_peak = arena->requested;
        keel__arena_unlock(arena);
    }
    return keel__pool_leave(&caller, KEEL_OK);
}

void keel__pool_measure(keel__pool *pool, keel_pool_stats *out)
{
    *out = (keel_pool_stats){pool->source, .reserved_bytes = pool->reserved,
                             .driver_calls = pool->driver_calls};
    if (pool->source == KEEL_POOL_DRIVER && pool->properties.pools_supported)
        out->reserved_bytes += pool->backend->memory->ordered_idle_bytes(pool->device);
    out->reserved_peak = keel__max(pool->reserved_peak, out->reserved_bytes);
    for (keel__arena *arena = pool->arenas; arena; arena = arena->next) {
        keel__arena_lock(arena);
        out->requested_bytes += arena->requested;
        out->requested_peak += arena->requested_peak;
        out->allocations += arena->allocations;
        out->frees += arena->frees;
        for (keel__block *b = NULL; (b = keel__heap_next_free(&arena->heap, b, KEEL__GRAIN));)
            out->largest_free_block = keel__max(out->largest_free_block, b->size);
        keel__arena_unlock(arena);
    }
    out->requested_peak = keel__min(out->requested_peak, out->reserved_peak);
}

keel_status keel_pool_get_stats(keel_device device, keel_memory_kind kind, keel_pool_stats *out)
{
    KEEL__NOT_NULL(out);
    keel__pool *pool;
    keel__caller caller;
    KEEL_PASS(get_pool(device, kind == KEEL_PINNED_MEMORY, KEEL_POOL_DEFAULT, &pool));
    keel__pool_enter(&caller, pool, NULL);
    keel__pool_measure(pool, out);
    return keel__pool_leave(&caller, KEEL_OK);
}

static void trim(int index)
{
    keel__pool *pool = keel__pools[index];
    keel__caller caller;
    if (!pool) return;
    if (pool->pinned) keel__rings_release(pool->device);
    keel__pool_enter(&caller, pool, NULL);
    keel__pool_release_all(&caller);
    keel__pool_leave(&caller, KEEL_OK);
}

/* Pinned memory first: its held blocks keep arenas of the other pool in being. */
keel_status keel_pool_trim(keel_device device)
{
    KEEL_PASS(keel_device_validate(device));
    trim(keel__pool_index(device, true));
    trim(keel__pool_index(device, false));
    return KEEL_OK;
}

keel_status keel_pool_trim_all(void)
{
    for (int pinned = 1; pinned >= 0; pinned--)
        for (int i = pinned; i < KEEL__POOLS; i += 2) trim(i);
    return KEEL_OK;
}

static int64_t report_arena(FILE *to, keel__arena *arena, int64_t *bytes)
{
    const keel__heap *heap = &arena->heap;
    keel__arena_lock(arena);
    int64_t count = heap->live_count;
    *bytes += arena->requested;
    for (int64_t chain = 0; to && count > 0 && chain < INT64_C(1) << heap->live_bits; chain++)
        for (const keel__block *b = heap->live[chain]; b; b = b->next) {
            const char *tag = b->notes && b->notes->tag ? b->notes->tag : "";
            fprintf(to, "%s%s: %" PRId64 " bytes at %p%s%s\n", arena->pool->properties.id,
                    arena->pool->pinned ? " (pinned)" : "", b->requested, (void *)b->start,
                    *tag ? ": " : "", tag);
        }
    keel__arena_unlock(arena);
    return count;
}

keel_status keel_pool_report(FILE *to, int64_t *live_blocks)
{
    int64_t count = 0, bytes = 0;
    for (int i = 0; i < KEEL__POOLS; i++) {
        keel__pool *pool = keel__pools[i];
        if (!pool) continue;
        if (pool->pinned) keel__rings_release(pool->device); /* they are no leak of the caller's */
        pthread_mutex_lock(&pool->lock);
        for (keel__arena *arena = pool->arenas; arena; arena = arena->next)
            count += report_arena(to, arena, &bytes);
        pthread_mutex_unlock(&pool->lock);
    }
    if (live_blocks) *live_blocks = count;
    if (to && (fprintf(to, "%" PRId64 " live blocks, %" PRId64 " bytes\n", count, bytes) < 0 ||
               ferror(to)))
        return KEEL_FAIL(KEEL_ERR_IO, "the pool's report could not be written");
    return KEEL_OK;
}
