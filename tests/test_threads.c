/* How the CPU back end shares work among its threads. */
#include "check.h"
#include "cpu/cpu.h"

#include <unistd.h>

enum { PARTS = 4, ITEMS = 1001 };

typedef struct record {
    bool stalled;
    unsigned microseconds;
    int parts, runs[PARTS];
    int64_t begin[PARTS], end[PARTS];
    pthread_t thread[PARTS];
} record;

static void note_part(void *context, int part, int64_t begin, int64_t end)
{
    record *r = context;
    r->runs[part]++;
    r->begin[part] = begin, r->end[part] = end, r->thread[part] = pthread_self();
    if (r->microseconds) usleep(r->microseconds);
}

/* In a thread of its own, whose balance ends with it. */
static void *share(void *context)
{
    record *r = context;
    if (r->stalled) keel__cpu_account(-1);
    r->parts = keel__cpu_share(&(keel__queue){.processors = PARTS}, ITEMS, 1, note_part, r);
    return NULL;
}

TEST(a_stalled_team_changes_no_part_and_still_gets_the_long_work)
{
#ifdef __SANITIZE_THREAD__
    SKIP("ThreadSanitizer cannot see libgomp's barriers");
#endif
    record records[] = {{false}, {true}, {true, 3000}};
    for (record *r = records; r < records + LENGTH(records); r++) {
        pthread_t thread;
        CHECK(keel__thread_start(&thread, share, r) && pthread_join(thread, NULL) == 0);
        CHECK(r->parts == PARTS && r->begin[0] == 0 && r->end[PARTS - 1] == ITEMS);
        for (int p = 0; p < PARTS; p++)
            CHECK(r->runs[p] == 1 && r->end[p] == records->end[p] &&
                  r->begin[p] == (p ? r->end[p - 1] : 0));
    }
    CHECK(!pthread_equal(records[2].thread[2], records[2].thread[3]));
}
