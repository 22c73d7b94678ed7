#include "sparse/order.h"

enum { SCAN_CHUNK = 32, MAX_SCAN_LEVELS = 13 };

keel_status keel__scan(const keel__job *job, int64_t count, keel__offsets values)
{
    keel_status status = KEEL_OK;
    keel__arrays temporary = {.stream = job->stream};
    keel__scan_args level[MAX_SCAN_LEVELS] = {{count, SCAN_CHUNK, values}};
    int top = 0;
    /* Each level holds the chunk totals of the one below. */
    for (; level[top].count > SCAN_CHUNK; top++) {
        int64_t chunks = keel__divide_up(level[top].count, SCAN_CHUNK);
        KEEL_TRY(keel__new_offsets(&temporary, chunks, values.wide ? INT64_MAX : 0,
                                   &level[top].of_chunk));
        KEEL_TRY(KEEL__RUN(job, scan_totals, &keel__no_shape, chunks, &level[top]));
        level[top + 1] = (keel__scan_args){chunks, SCAN_CHUNK, level[top].of_chunk};
    }
    for (; top >= 0; top--)
        KEEL_TRY(KEEL__RUN(job, scan_chunks, &keel__no_shape,
                           keel__divide_up(level[top].count, SCAN_CHUNK), &level[top]));
done:
    keel__arrays_release(&temporary);
    return status;
}

keel_status keel__scan_total(const keel__job *job, int64_t count, keel__offsets values,
                             int64_t *total)
{
    int64_t size = values.wide ? 8 : 4;
    KEEL_PASS(keel_fill(job->stream, (char *)values.at + count * size, 0, size));
    KEEL_PASS(keel__scan(job, count + 1, values));
    return keel__fetch_offset(job->stream, values, count, total);
}

keel_status keel__select(keel__arrays *arrays, int64_t count, const int32_t *key, int32_t value,
                         bool equal, keel__list *list)
{
    keel_status status;
    keel__job job = {arrays->stream};
    keel__arrays temporary = {job.stream};
    keel__select_args args = {count, SCAN_CHUNK, key, value, equal};
    int64_t chunks = keel__divide_up(count, SCAN_CHUNK);
    KEEL_TRY(KEEL__NEW(&temporary, args.of_chunk, chunks + 1));
    KEEL_TRY(KEEL__RUN(&job, select_chunks, &keel__no_shape, chunks, &args));
    KEEL_TRY(keel__scan_total(&job, chunks, keel__narrow(args.of_chunk), &list->count));
    KEEL_TRY(KEEL__NEW(arrays, list->at, list->count));
    args.list = list->at;
    if (list->count > 0) KEEL_TRY(KEEL__RUN(&job, select_chunks, &keel__no_shape, chunks, &args));
done:
    keel__arrays_release(&temporary);
    return status;
}

static int bits_below(int64_t limit)
{
    int bits = 1;
    while ((INT64_C(1) << bits) < limit) bits++;
    return bits;
}

keel_status keel__sort(const keel__job *job, int64_t count, const int32_t *key, int64_t limit,
                       const int32_t *before, int32_t *order)
{
    /* Many chunks keep CPU threads off each other's counters. Digits are as wide as leaves fewer
     * counters than elements. */
    int64_t workers = (int64_t)job->stream->queue.processors *
                      job->stream->backend->launches->items_per_processor;
    int64_t chunk = keel__max(128, keel__divide_up(count, 64 * workers));
    int key_bits = bits_below(limit);
    int passes = (int)keel__divide_up(key_bits, keel__min(bits_below(chunk) - 1, 10));
    keel__sort_args args = {.count = count,
                            .chunk = chunk,
                            .chunks = keel__divide_up(count, chunk),
                            .bits = (int)keel__divide_up(key_bits, passes),
                            .key = key,
                            .order = before};
    int64_t counters = args.chunks << args.bits;

    keel_status status;
    keel__arrays temporary = {.stream = job->stream};
    int32_t *keys[2], *orders[2] = {order};
    KEEL_TRY(KEEL__NEW(&temporary, keys[0], count));
    KEEL_TRY(KEEL__NEW(&temporary, keys[1], count));
    KEEL_TRY(KEEL__NEW(&temporary, orders[1], count));
    KEEL_TRY(KEEL__NEW(&temporary, args.counter, counters));

    /* Passes alternate between the two sides, and the last ends on side 0. */
    args.next_key = keys[passes % 2];
    args.next_order = orders[passes % 2];
    KEEL_TRY(KEEL__RUN(job, sort_start, &keel__no_shape, count, &args));
    for (int left = passes - 1; left >= 0; left--, args.shift += args.bits) {
        args.key = args.next_key;
        args.order = args.next_order;
        args.next_key = keys[left % 2];
        args.next_order = orders[left % 2];
        KEEL_TRY(keel_fill(job->stream, args.counter, 0, counters * (int64_t)sizeof *args.counter));
        KEEL_TRY(KEEL__RUN(job, sort_count, &keel__no_shape, args.chunks, &args));
        KEEL_TRY(keel__scan(job, counters, keel__narrow(args.counter)));
        KEEL_TRY(KEEL__RUN(job, sort_move, &keel__no_shape, args.chunks, &args));
    }
done:
    keel__arrays_release(&temporary);
    return status;
}
