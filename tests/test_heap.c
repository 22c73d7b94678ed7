/* The placement core against a model that keeps one flag for each grain. */
#include "check.h"
#include "memory/heap.h"

enum { GRAINS = 1 << 14, MOST_LIVE = 400 };
enum { ABSENT, FREE, LIVE };

typedef struct model {
    keel__heap heap;
    char state[GRAINS + 1];
    bool fence[GRAINS + 1]; /* nothing merges across the start of this grain */
    keel__block *live[MOST_LIVE];
    int live_count;
} model;

static void change(model *m, int64_t start, int64_t size, char from, char to)
{
    for (int64_t g = start / KEEL__GRAIN; g < (start + size) / KEEL__GRAIN; g++) {
        CHECK(m->state[g] == from);
        m->state[g] = to;
    }
}

/* The free blocks are exactly the model's longest free runs. Returns the largest. */
static int64_t check_free_blocks(model *m)
{
    int64_t total = 0, largest = 0;
    for (keel__block *b = NULL; (b = keel__heap_next_free(&m->heap, b, KEEL__GRAIN));) {
        int64_t first = b->start / KEEL__GRAIN, end = first + b->size / KEEL__GRAIN;
        for (int64_t g = first; g < end; g++)
            CHECK(m->state[g] == FREE && (g == first || !m->fence[g]));
        CHECK(m->state[first - 1] != FREE || m->fence[first]);
        CHECK(m->state[end] != FREE || m->fence[end]);
        total += end - first;
        largest = keel__max(largest, b->size);
    }
    for (int g = 0; g < GRAINS; g++) total -= m->state[g] == FREE;
    CHECK(total == 0 && m->heap.live_count == m->live_count);
    return largest;
}

static void put_back(model *m, int i)
{
    keel__block *block = m->live[i], **link = keel__heap_lookup(&m->heap, block->start);
    CHECK(*link == block && !*keel__heap_lookup(&m->heap, block->start + 1));
    change(m, block->start, block->size, LIVE, FREE);
    keel__heap_put(&m->heap, keel__heap_retire(&m->heap, link));
    m->live[i] = m->live[--m->live_count];
}

static void cut(model *m, keel__block *block, int64_t start, int64_t size)
{
    change(m, start, size, FREE, ABSENT);
    CHECK(keel__heap_cut(&m->heap, block, start, size));
}

static void run_model(bool extend, uint64_t random)
{
    model *m = zeroed(1, sizeof *m);
    int64_t unused = KEEL__GRAIN;
    for (int step = 0; step < 3000; step++) {
        int64_t bytes = (int64_t)exp(random_between(&random, 0, 11)),
                size = keel__round_to(bytes, KEEL__GRAIN);
        int64_t largest = check_free_blocks(m), choice = random_below(&random, 100);
        keel__block *block = keel__heap_find(&m->heap, size, true);
        CHECK(block ? block->size >= size : largest < size);
        int64_t next = extend && m->heap.top.start ? m->heap.top.start : unused;
        if (choice < 44 && m->live_count > 0) {
            put_back(m, (int)random_below(&random, m->live_count));
        } else if (block && choice < 47) {
            cut(m, block,
                block->start +
                    random_below(&random, 3) * (block->size - size) / KEEL__GRAIN / 2 * KEEL__GRAIN,
                size);
        } else if (block && m->live_count < MOST_LIVE) {
            block = m->live[m->live_count++] = keel__heap_take(&m->heap, block, bytes);
            CHECK(block && block->size == size);
            change(m, block->start, size, FREE, LIVE);
        } else if (next + 2 * size < (int64_t)GRAINS * KEEL__GRAIN) {
            m->fence[next / KEEL__GRAIN] = !extend;
            change(m, next, 2 * size, ABSENT, FREE);
            CHECK(keel__heap_add(&m->heap, next, 2 * size, extend));
            unused = next + 2 * size;
        }
    }
    while (m->live_count > 0) put_back(m, 0);
    while (check_free_blocks(m) > 0) {
        keel__block *block = keel__heap_next_free(&m->heap, NULL, KEEL__GRAIN);
        cut(m, block, block->start, block->size);
    }
    keel__heap_release(&m->heap);
}

TEST(heap_never_overlaps_and_always_coalesces)
{
    for (uint64_t seed = 0; seed < 6; seed++) run_model(seed % 2, seed);
}
