/* The pool from the inside.
 *
 * Each stream allocates from an arena of its own, in whose order freed memory can be reused at
 * once. A block stays in its arena. If another stream has used it, its free is held back until
 * that stream has caught up. Memory moves between arenas only as whole slabs.
 *
 * An arena's spin lock guards its heap and counters, and is never held across a driver call. The
 * pool's mutex guards all else, and is taken first. No thread holds two pools' mutexes. */
#ifndef KEEL_MEMORY_POOL_H
#define KEEL_MEMORY_POOL_H

#include "memory/heap.h"
#include "runtime/runtime.h"

#include <keel/memory.h>
#include <pthread.h>
#include <sched.h>

/* Whose order an arena follows. */
typedef enum keel__owner_kind {
    KEEL__NOBODY,
    KEEL__OWN,    /* one of keel's streams */
    KEEL__ORPHAN, /* the same, destroyed: the arena keeps the native stream alive */
    KEEL__RAW,    /* a caller's stream, which may be gone */
    KEEL__GRAPH,  /* one stream within one capture */
    KEEL__HOST    /* pinned memory, which the host uses in no stream's order */
} keel__owner_kind;

typedef struct keel__owner {
    keel__owner_kind kind;
    uint64_t id; /* of the raw stream or the capture */
    void *native;
} keel__owner;

/* Addresses reserved for growable memory. */
typedef struct keel__span {
    int64_t start, size, users;
} keel__span;

/* One piece of memory from the driver. */
typedef struct keel__slab {
    int64_t start, size;
    keel__span *span; /* NULL unless it is mapped */
    bool ordered;     /* from the driver's pool */
} keel__slab;

/* That another stream has used a block. After the free, `event` marks the end of that use; without
 * one, the use ends with the graph, or else with a wait for the whole device. */
typedef struct keel__use {
    struct keel__use *next;
    struct keel__arena *by; /* counted in its `references` */
    void *event;
} keel__use;

typedef struct keel__notes {
    keel__use *uses;
    char *tag;
    keel__block *next_held;
} keel__notes;

typedef struct keel__arena {
    alignas(128) atomic_bool locked;
    keel_pool_source source;
    keel__owner owner; /* changes under both locks, and never while it has references */
    int64_t requested, requested_peak, allocations, frees;
    keel__heap heap;

    struct keel__pool *pool;
    struct keel__arena *next;
    atomic_int references;
    atomic_bool graph_ended;
    bool robbed, active; /* it lost slabs to another arena; it asked for more after that */
    keel__block *held;
    keel__slab *slabs; /* by rising start */
    int64_t slab_count, slab_room, reserved;
    keel__span *span; /* that it grows into */
} keel__arena;

enum { KEEL__RECENT = 64 };

typedef struct keel__pool {
    _Atomic(keel__arena *) recent[KEEL__RECENT]; /* a guess at the arena, by the owner's id */
    pthread_mutex_t lock;
    const keel__backend *backend;
    keel_device device;
    bool pinned;
    keel_device_properties properties;
    keel_pool_source source;
    int64_t limit, reserved, reserved_peak, driver_calls;
    keel__arena *arenas; /* never freed, but reused */
} keel__pool;

/* Whoever is in the slow path. Without a stream it is a trim. */
typedef struct keel__caller {
    keel__pool *pool;
    keel_stream *stream;
    keel__arena *arena;
    bool capturing;
    int capture_mode;
    keel__kept_error error; /* what keel recovers from leaves no message */
} keel__caller;

static inline void keel__arena_lock(keel__arena *arena)
{
    for (int spins = 0; atomic_exchange_explicit(&arena->locked, true, memory_order_acquire);
         spins++)
        if (spins > 100) sched_yield();
}

static inline void keel__arena_unlock(keel__arena *arena)
{
    atomic_store_explicit(&arena->locked, false, memory_order_release);
}

static inline bool keel__same_owner(const keel__owner *a, const keel__owner *b)
{
    return a->kind == b->kind && a->id == b->id && a->native == b->native;
}

/* Whether the source gives each block an allocation of its own, and caches nothing. */
static inline bool keel__is_direct(keel_pool_source source)
{
    return source >= KEEL_POOL_DRIVER;
}

/* ---- pool.c */

enum { KEEL__POOLS = 2 * (KEEL__MAX_GPUS + 1) };

/* NULL until first used. */
extern _Atomic(keel__pool *) keel__pools[KEEL__POOLS];

static inline int keel__pool_index(keel_device device, bool pinned)
{
    return 2 * (device + 1) + (pinned && device != KEEL_CPU);
}

keel_status keel__pool_get(keel_device device, bool pinned, keel__pool **out);

/* Brackets the slow path. Leaving returns `status`, and restores the message if that is KEEL_OK. */
void keel__pool_enter(keel__caller *caller, keel__pool *pool, keel_stream *stream);
keel_status keel__pool_leave(keel__caller *caller, keel_status status);

/* The rest needs the pool's mutex. */

void keel__pool_measure(keel__pool *pool, keel_pool_stats *out);

/* ---- arena.c */

/* Finds, reuses or makes the arena of the caller's stream, and sets caller->arena. */
keel_status keel__arena_for(keel__caller *caller, const keel__owner *owner);

/* A new event after the owner's work so far. NULL if it cannot be had, as during a capture. The
 * handle of a raw owner must be valid. */
void *keel__fence(const keel__pool *pool, const keel__owner *owner);

/* Waits until no work uses the arena's free memory, or orders the caller's stream after that work
 * if `follow`. False if that is not possible now. */
bool keel__arena_settle(const keel__caller *caller, const keel__arena *arena, bool follow);

/* Lets go of what an arena without memory still has. */
void keel__arena_vacate(keel__arena *arena);

/* ---- holds.c */

/* The arena that stands for the stream in a keel__use, with a reference for the caller to drop.
 * This one takes its pool's mutex itself. */
keel_status keel__user_of(keel_stream *stream, const keel__owner *owner, keel__arena **user);

/* The block must have notes. */
keel_status keel__block_add_use(keel__block *block, keel__arena *user);

/* Frees a retired block, now or once its uses have ended. */
void keel__block_hold(const keel__caller *caller, keel__arena *arena, keel__block *block);

/* Frees the held blocks whose uses have ended; if `wait`, waits for all that can end. */
void keel__arena_collect(const keel__caller *caller, keel__arena *arena, bool wait);

/* ---- slabs.c */

/* What the caller's arena would reserve for a request; if `tight`, as little as it can. */
int64_t keel__growth_for(keel__arena *arena, int64_t bytes, bool tight);
keel_status keel__arena_grow(const keel__caller *caller, int64_t bytes, int64_t growth);

/* Gives the arena's wholly free slabs back to the driver. */
void keel__arena_shrink(const keel__caller *caller, keel__arena *arena);

/* Moves a wholly free slab that suits the request to the caller's arena. */
bool keel__arena_steal(const keel__caller *caller, keel__arena *victim, int64_t bytes);

void keel__span_drop(keel__pool *pool, keel__span *span);

/* ---- reclaim.c */

/* Allocates where the fast path could not. */
keel_status keel__pool_allocate(keel__caller *caller, int64_t bytes, void **out);

/* Waits for what is held, and gives back all that is free. */
void keel__pool_release_all(const keel__caller *caller);

/* ---- Under the arena's lock */

enum { KEEL__LARGEST_SHARED_SLAB = 32 << 20 };

typedef enum keel__search { KEEL__QUICK_FIT, KEEL__GOOD_FIT, KEEL__ANY_FIT } keel__search;

static inline keel_status keel__block_notes(keel__block *block)
{
    return block->notes ? KEEL_OK : KEEL__HOST_NEW(block->notes, 1);
}

static inline keel__block *keel__arena_take(keel__arena *arena, int64_t bytes, keel__search search)
{
    int64_t size = keel__round_to(bytes, KEEL__GRAIN);
    keel__block *block = keel__heap_find(&arena->heap, size, search != KEEL__QUICK_FIT);
    if (!block) return NULL;
    /* A small block must not pin a large idle slab, which could otherwise be given back. */
    if (block->size > KEEL__LARGEST_SHARED_SLAB && !block->before && !block->after &&
        size < KEEL__PAGE && search != KEEL__ANY_FIT)
        return NULL;
    if (!(block = keel__heap_take(&arena->heap, block, bytes))) return NULL;
    arena->allocations++;
    arena->requested += bytes;
    arena->requested_peak = keel__max(arena->requested_peak, arena->requested);
    return block;
}

static inline keel__block *keel__arena_retire(keel__arena *arena, keel__block **link)
{
    keel__block *block = keel__heap_retire(&arena->heap, link);
    arena->frees++;
    arena->requested -= block->requested;
    return block;
}

#endif
