/* Allocating and freeing. The fast path takes one spin lock and calls no driver. */
#include "memory/pool.h"

#include <keel/plugin.h>

static inline keel_status identify(const keel_stream *stream, keel__owner *owner)
{
    *owner = (keel__owner){KEEL__OWN, 0, stream->queue.native};
    KEEL_PASS(keel__capture_id(stream, &owner->id));
    if (owner->id) {
        owner->kind = KEEL__GRAPH;
    } else if (stream->borrowed) {
        owner->kind = KEEL__RAW;
        return stream->backend->queues->identity(&stream->queue, &owner->id);
    }
    return KEEL_OK;
}

/* Where this thread last allocated on a raw stream. Arenas are never freed. */
static thread_local struct {
    void *native;
    keel__arena *arena;
} last_raw;

/* The owner's arena, locked; or NULL if finding it takes the slow path. */
static inline keel__arena *lock_arena(const keel_stream *stream, const keel__owner *owner)
{
    keel__arena *arena;
    if (owner->kind == KEEL__OWN) {
        arena = stream->arena.object;
    } else {
        keel__pool *pool =
            keel__pools[keel__pool_index(stream->queue.device, owner->kind == KEEL__HOST)];
        arena = pool ? pool->recent[owner->id % KEEL__RECENT] : NULL;
    }
    if (!arena) return NULL;
    keel__arena_lock(arena);
    if (keel__same_owner(&arena->owner, owner) && !keel__is_direct(arena->source)) return arena;
    keel__arena_unlock(arena);
    return NULL;
}

[[gnu::noinline]] static keel_status allocate_slowly(keel_stream *stream, const keel__owner *owner,
                                                     int64_t bytes, void **out)
{
    keel__pool *pool;
    keel__caller caller;
    uint64_t capture;
    KEEL_PASS(keel__capture_id(stream, &capture));
    KEEL__REQUIRE(capture != KEEL__SPOILED_CAPTURE,
                  "an earlier error has invalidated the stream's capture");
    KEEL_PASS(keel__pool_get(stream->queue.device, owner->kind == KEEL__HOST, &pool));
    keel__pool_enter(&caller, pool, stream);
    caller.capturing = capture != 0;
    keel_status status = keel__arena_for(&caller, owner);
    if (status == KEEL_OK) status = keel__pool_allocate(&caller, bytes, out);
    return keel__pool_leave(&caller, status);
}

static inline keel_status allocate(keel_stream *stream, bool pinned, int64_t bytes, void **out)
{
    KEEL__CLEAR_OUT(out);
    KEEL__NOT_NULL(stream);
    if (bytes <= 0 || bytes >= KEEL__LARGEST_BLOCK) {
        if (bytes == 0) return KEEL_OK;
        return KEEL_FAIL(bytes < 0 ? KEEL_ERR_ARG : KEEL_ERR_MEMORY,
                         "cannot allocate %" PRId64 " bytes", bytes);
    }
    keel__owner owner = {KEEL__HOST};
    if (!pinned) KEEL_PASS(identify(stream, &owner));
    keel__arena *arena = lock_arena(stream, &owner);
    if (arena) {
        const keel__block *block = keel__arena_take(arena, bytes, KEEL__QUICK_FIT);
        if (block) *out = (void *)block->start;
        keel__arena_unlock(arena);
        if (owner.kind == KEEL__RAW) last_raw.native = owner.native, last_raw.arena = arena;
        if (block) return KEEL_OK;
    }
    return allocate_slowly(stream, &owner, bytes, out);
}

keel_status keel_alloc(keel_stream *stream, int64_t bytes, void **out)
{
    return allocate(stream, false, bytes, out);
}

keel_status keel_alloc_pinned(keel_stream *stream, int64_t bytes, void **out)
{
    return allocate(stream, stream && stream->queue.device != KEEL_CPU, bytes, out);
}

/* What to do to a live block, wherever it is. */
typedef struct change {
    keel_stream *stream;
    keel__arena *user; /* to add to its uses */
    bool free;
    const char *tag;
} change;

static keel_status apply(keel__caller *caller, keel__arena *arena, keel__block *block,
                         const change *c)
{
    if (c->user && c->user != arena) KEEL_PASS(keel__block_add_use(block, c->user));
    if (c->tag) {
        free(block->notes->tag);
        block->notes->tag = strdup(c->tag);
        if (!block->notes->tag) return keel__out_of_host_memory(__func__);
    }
    if (!c->free) return KEEL_OK;

    keel__arena_lock(arena);
    keel__arena_retire(arena, keel__heap_lookup(&arena->heap, block->start));
    keel__arena_unlock(arena);
    keel__block_hold(caller, arena, block);
    return KEEL_OK;
}

static void give_back_if_direct(keel__caller *caller, keel__arena *arena, const change *c)
{
    if (!c->free || !c->user || !keel__is_direct(arena->source)) return;
    caller->arena = c->user;
    caller->capturing = c->user->owner.kind == KEEL__GRAPH;
    keel__arena_shrink(caller, arena);
}

static bool change_in(keel__pool *pool, void *memory, const change *c, keel_status *status)
{
    keel__caller caller;
    keel__block *block = NULL;
    keel__pool_enter(&caller, pool, c->stream);
    for (keel__arena *arena = pool->arenas; arena && !block; arena = arena->next) {
        keel__arena_lock(arena);
        keel__block **link = keel__heap_lookup(&arena->heap, (int64_t)memory);
        block = *link;
        bool plain = block && c->free && !block->notes && (!c->user || c->user == arena);
        if (plain) keel__heap_put(&arena->heap, keel__arena_retire(arena, link));
        /* With notes it is off the fast path, where a racing second free could take it away. */
        *status = block && !plain ? keel__block_notes(block) : KEEL_OK;
        keel__arena_unlock(arena);
        if (block && !plain && *status == KEEL_OK) *status = apply(&caller, arena, block, c);
        if (block && *status == KEEL_OK) give_back_if_direct(&caller, arena, c);
    }
    keel__pool_leave(&caller, *status);
    return block;
}

static keel_status change_block(void *memory, const change *c)
{
    keel_status status = KEEL_OK;
    int first = c->stream ? keel__pool_index(c->stream->queue.device, false) : 0;
    for (int i = 0; i < KEEL__POOLS; i++) {
        keel__pool *pool = keel__pools[(first + i) % KEEL__POOLS];
        if (pool && change_in(pool, memory, c, &status)) return status;
    }
    return KEEL_FAIL(KEEL_ERR_ARG,
                     "%p is not a live block: it has been freed, or keel did not allocate it",
                     memory);
}

[[gnu::noinline]] static keel_status use_slowly(keel_stream *stream, const keel__owner *owner,
                                                void *memory, bool and_free)
{
    change c = {stream, .free = and_free};
    KEEL_PASS(keel__user_of(stream, owner, &c.user));
    keel_status status = change_block(memory, &c);
    c.user->references--;
    return status;
}

/* Unlocks the arena. False if the block is not there, or takes the slow path. */
static inline bool free_plainly(keel__arena *arena, void *memory)
{
    keel__block **link = keel__heap_lookup(&arena->heap, (int64_t)memory);
    bool plain = *link && !(*link)->notes;
    if (plain) keel__heap_put(&arena->heap, keel__arena_retire(arena, link));
    keel__arena_unlock(arena);
    return plain;
}

/* A free need not ask for a raw stream's identity. If the handle has passed to a new stream, the
 * old one's arena is reached only by waiting for the device, which covers the new one's work too.
 * That does not hold for the default handles, up to 2, which stand for several streams at once. */
static inline keel__arena *lock_by_handle(const keel_stream *stream)
{
    keel__arena *arena = last_raw.arena;
    void *native = stream->queue.native;
    uint64_t capture;
    if (native != last_raw.native || (uintptr_t)native <= 2 ||
        arena->pool->device != stream->queue.device ||
        keel__capture_id(stream, &capture) != KEEL_OK || capture)
        return NULL;
    keel__arena_lock(arena);
    if (arena->owner.kind == KEEL__RAW && arena->owner.native == native &&
        !keel__is_direct(arena->source))
        return arena;
    keel__arena_unlock(arena);
    return NULL;
}

keel_status keel_free(keel_stream *stream, void *memory)
{
    if (!memory) return KEEL_OK;
    KEEL__NOT_NULL(stream);
    keel__arena *arena = stream->borrowed ? lock_by_handle(stream) : NULL;
    if (arena && free_plainly(arena, memory)) return KEEL_OK;

    keel__owner owner;
    keel_status status = identify(stream, &owner);
    if (status != KEEL_OK)
        return status == KEEL_ERR_UNAVAILABLE ? KEEL_OK : status; /* no driver left */

    arena = lock_arena(stream, &owner);
    if (arena && free_plainly(arena, memory)) return KEEL_OK;
    status = use_slowly(stream, &owner, memory, true);
    /* A free must not depend on host memory. Once the stream is idle, its use needs no record. */
    if (status != KEEL_ERR_MEMORY || keel_stream_wait(stream) != KEEL_OK) return status;
    return change_block(memory, &(change){stream, .free = true});
}

keel_status keel_mark_used(keel_stream *stream, void *memory)
{
    if (!memory) return KEEL_OK;
    KEEL__NOT_NULL(stream);
    keel__owner owner;
    KEEL_PASS(identify(stream, &owner));
    return use_slowly(stream, &owner, memory, false);
}

keel_status keel_tag(void *memory, const char *tag)
{
    KEEL__NOT_NULL(tag);
    return memory ? change_block(memory, &(change){.tag = tag}) : KEEL_OK;
}

keel_status keel_native_alloc(keel_device device, void *native, int64_t bytes, void **out)
{
    KEEL__CLEAR_OUT(out);
    keel_stream stream;
    KEEL_PASS(keel__stream_wrap(device, native, __func__, &stream));
    return keel_alloc(&stream, bytes, out);
}

keel_status keel_native_free(keel_device device, void *native, void *memory)
{
    keel_stream stream;
    KEEL_PASS(keel__stream_wrap(device, native, __func__, &stream));
    return keel_free(&stream, memory);
}
