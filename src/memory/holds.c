/* Blocks that streams other than their arena's have used. */
#include "memory/pool.h"

keel_status keel__user_of(keel_stream *stream, const keel__owner *owner, keel__arena **user)
{
    keel__pool *pool;
    keel__caller caller;
    /* An invalidated capture makes no graph, but the stream's earlier work may still be running. As
     * a raw stream that is capturing, it gets no event and so waits for the device. */
    keel__owner spoiled = {KEEL__RAW, owner->id, owner->native};
    KEEL_PASS(keel__pool_get(stream->queue.device, false, &pool));
    keel__pool_enter(&caller, pool, stream);
    caller.capturing = owner->kind == KEEL__GRAPH;
    keel_status status =
        keel__arena_for(&caller, owner->id == KEEL__SPOILED_CAPTURE ? &spoiled : owner);
    if (status == KEEL_OK) caller.arena->references++;
    *user = caller.arena;
    return keel__pool_leave(&caller, status);
}

keel_status keel__block_add_use(keel__block *block, keel__arena *user)
{
    keel__use *use = block->notes->uses;
    while (use && use->by != user) use = use->next;
    if (use) return KEEL_OK;
    KEEL_PASS(KEEL__HOST_NEW(use, 1));
    *use = (keel__use){block->notes->uses, user};
    block->notes->uses = use;
    user->references++;
    return KEEL_OK;
}

/* The kind cannot change under a reference, but for OWN to ORPHAN, hence the lock. */
static keel__owner owner_of(keel__arena *user)
{
    keel__arena_lock(user);
    keel__owner owner = user->owner;
    keel__arena_unlock(user);
    return owner;
}

static bool has_ended(const keel__caller *caller, const keel__use *use, bool wait)
{
    const keel__pool *pool = use->by->pool;
    const keel__queue_table *queues = pool->backend->queues;
    bool done = false;
    if (owner_of(use->by).kind == KEEL__GRAPH) return use->by->graph_ended;
    if (pool->device == KEEL_CPU) return true;
    if (!use->event)
        return wait && !caller->capturing && pool->backend->devices->wait(pool->device) == KEEL_OK;
    if (wait) return queues->event_wait(pool->device, use->event) == KEEL_OK;
    return queues->event_done(pool->device, use->event, &done) == KEEL_OK && done;
}

/* Drops the uses that have ended, and frees the block if none is left. */
static bool release_if_unused(const keel__caller *caller, keel__arena *arena, keel__block *block,
                              bool wait)
{
    keel__notes *notes = block->notes;
    while (notes->uses) {
        keel__use *use = notes->uses;
        const keel__pool *pool = use->by->pool;
        if (!has_ended(caller, use, wait)) return false;
        if (use->event) pool->backend->queues->event_destroy(pool->device, use->event);
        notes->uses = use->next;
        use->by->references--;
        free(use);
    }
    free(notes->tag);
    free(notes);
    keel__arena_lock(arena);
    keel__heap_put(&arena->heap, block);
    keel__arena_unlock(arena);
    return true;
}

void keel__block_hold(const keel__caller *caller, keel__arena *arena, keel__block *block)
{
    for (keel__use *use = block->notes->uses; use; use = use->next) {
        keel__owner owner = owner_of(use->by);
        if (owner.kind != KEEL__GRAPH && use->by->pool->device != KEEL_CPU)
            use->event = keel__fence(use->by->pool, &owner);
    }
    if (release_if_unused(caller, arena, block, false)) return;
    block->notes->next_held = arena->held;
    arena->held = block;
}

void keel__arena_collect(const keel__caller *caller, keel__arena *arena, bool wait)
{
    for (keel__block **link = &arena->held; *link;) {
        keel__block *next = (*link)->notes->next_held;
        if (release_if_unused(caller, arena, *link, wait))
            *link = next;
        else
            link = &(*link)->notes->next_held;
    }
}
