/* Who owns an arena, and how to get in order with that owner. */
#include "memory/pool.h"

static void set_owner(keel__arena *arena, keel__owner owner)
{
    keel__arena_lock(arena);
    arena->owner = owner;
    keel__arena_unlock(arena);
}

static bool is_capturing(const keel__queue_table *queues, const keel__queue *queue)
{
    uint64_t capture;
    return queues->capture_id(queue, &capture) != KEEL_OK || capture;
}

void *keel__fence(const keel__pool *pool, const keel__owner *owner)
{
    const keel__queue_table *queues = pool->backend->queues;
    keel__queue queue = {pool->device, owner->native};
    uint64_t id;
    void *event;
    if (is_capturing(queues, &queue)) return NULL;
    /* The per-thread handle means another stream in each thread. */
    if (owner->kind == KEEL__RAW && (queues->identity(&queue, &id) != KEEL_OK || id != owner->id))
        return NULL;
    if (queues->event_create(queue.device, false, &event) != KEEL_OK) return NULL;
    /* Another thread may have begun a capture meanwhile, which would take the event with it. */
    if (queues->event_record(&queue, event) == KEEL_OK && !is_capturing(queues, &queue))
        return event;
    queues->event_destroy(queue.device, event);
    return NULL;
}

bool keel__arena_settle(const keel__caller *caller, const keel__arena *arena, bool follow)
{
    const keel__pool *pool = arena->pool;
    const keel__queue_table *queues = pool->backend->queues;
    keel__owner_kind kind = arena->owner.kind;
    if (kind == KEEL__GRAPH) return arena->graph_ended;
    if (kind == KEEL__NOBODY || kind == KEEL__HOST || pool->device == KEEL_CPU) return true;
    if (kind == KEEL__RAW && arena != caller->arena)
        return !caller->capturing && pool->backend->devices->wait(pool->device) == KEEL_OK;

    void *event = keel__fence(pool, &arena->owner);
    if (!event) return false;
    keel_status status = follow && !caller->capturing
                             ? queues->wait_event(&caller->stream->queue, event)
                             : queues->event_wait(pool->device, event);
    queues->event_destroy(pool->device, event);
    return status == KEEL_OK;
}

static void disown(keel__arena *arena)
{
    keel__queue queue = {arena->pool->device, arena->owner.native};
    if (arena->owner.kind == KEEL__ORPHAN) arena->pool->backend->queues->destroy(&queue);
    set_owner(arena, (keel__owner){KEEL__NOBODY});
    arena->robbed = arena->active = false;
}

static bool is_unclaimed(const keel__arena *arena)
{
    if (arena->references > 0) return false;
    switch (arena->owner.kind) {
    case KEEL__NOBODY:
    case KEEL__ORPHAN: return true;
    case KEEL__RAW: return arena->slab_count == 0;
    case KEEL__GRAPH: return arena->graph_ended;
    default: return false;
    }
}

void keel__arena_vacate(keel__arena *arena)
{
    if (arena->slab_count > 0) return;
    keel__span_drop(arena->pool, arena->span);
    arena->span = NULL;
    keel__arena_lock(arena);
    keel__heap_release(&arena->heap);
    keel__arena_unlock(arena);
    if (is_unclaimed(arena)) disown(arena);
}

/* The hook for the end of one of keel's streams. Its work may still be running, so the arena keeps
 * the native stream to order the next owner after it. */
static void orphan(keel_stream *stream, void *object)
{
    keel__arena *arena = object;
    keel__caller caller;
    keel__pool_enter(&caller, arena->pool, NULL);
    stream->keep_native = true;
    set_owner(arena, (keel__owner){KEEL__ORPHAN, 0, arena->owner.native});
    keel__arena_vacate(arena);
    keel__pool_leave(&caller, KEEL_OK);
}

static keel__arena *find_owned(const keel__caller *caller, const keel__owner *owner)
{
    if (owner->kind == KEEL__OWN) return caller->stream->arena.object;
    keel__arena *arena = caller->pool->arenas;
    while (arena && !keel__same_owner(&arena->owner, owner)) arena = arena->next;
    return arena;
}

/* The unclaimed arena with the most memory; for a graph, which keeps all it gets, an empty one. */
static keel__arena *adopt(const keel__caller *caller)
{
    keel__arena *best = NULL;
    for (keel__arena *arena = caller->pool->arenas; arena; arena = arena->next) {
        if (caller->capturing && arena->slab_count > 0 && arena->owner.kind != KEEL__GRAPH)
            continue;
        if (is_unclaimed(arena) && (!best || arena->reserved > best->reserved)) best = arena;
    }
    if (!best || (best->slab_count > 0 && !keel__arena_settle(caller, best, true))) return NULL;
    disown(best);
    return best;
}

static keel__arena *new_arena(keel__pool *pool)
{
    keel__arena *arena = aligned_alloc(alignof(keel__arena), sizeof *arena);
    if (!arena) return NULL;
    memset(arena, 0, sizeof *arena);
    arena->pool = pool;
    arena->source = pool->source;
    arena->next = pool->arenas;
    return pool->arenas = arena;
}

keel_status keel__arena_for(keel__caller *caller, const keel__owner *owner)
{
    keel_stream *stream = caller->stream;
    keel__arena *arena = find_owned(caller, owner);
    if (!arena) {
        arena = adopt(caller);
        if (!arena) arena = new_arena(caller->pool);
        if (!arena) return keel__out_of_host_memory(__func__);
        arena->graph_ended = false;
        if (owner->kind == KEEL__GRAPH)
            KEEL_PASS(stream->backend->queues->capture_watch(&stream->queue, &arena->graph_ended));
        set_owner(arena, *owner);
        if (owner->kind == KEEL__OWN) {
            stream->arena.release = orphan;
            stream->arena.object = arena;
        }
    }
    if (owner->kind != KEEL__OWN) caller->pool->recent[owner->id % KEEL__RECENT] = arena;
    caller->arena = arena;
    return KEEL_OK;
}
