/* A solve whose rows are spread over several shares. Without a reducer all of this does the plain
 * thing.
 *
 * No share may be left waiting for one that has failed. So between batches of iterations, every sum
 * comes right after an agreement, and a share that fails goes straight to one. Within a batch there
 * are none: a share that fails stops launching, but goes on with the sums until the batch ends.
 *
 * Within a batch, what is to be summed collects in one buffer until keel__shares_settle(). The
 * launches that need the sums wait until then. */
#ifndef KEEL_SPARSE_SHARES_H
#define KEEL_SPARSE_SHARES_H

#include "memory/arrays.h"

#include <keel/reducer.h>

enum { KEEL__MOST_WAITING = 4 };

typedef struct keel__waiting {
    keel__launch launch;
    alignas(max_align_t) char args[KEEL__MAX_ARGS_BYTES];
} keel__waiting;

typedef struct keel__shares {
    keel_reducer reducer;
    int64_t f_cols;
    bool has_e; /* in any share */

    keel_buffer buffer; /* the sums of each waiting launch, and then totals over F */
    int64_t totals;
    keel__waiting waiting[KEEL__MOST_WAITING];
    int waiting_count, slots;
    double *each; /* on the host, a number from each share */

    bool ended;                 /* by a failure that all shares know of */
    keel__kept_error cancelled; /* names the share, if one cancelled */
} keel__shares;

/* Sets job->shares if there is a reducer. A failure has been agreed on. */
keel_status keel__shares_create(keel__job *job, const keel_reducer *reducer, keel_status so_far);
void keel__shares_destroy(keel__shares *shares);

/* Learns the layout of the columns, and checks that `token` is the same everywhere. */
keel_status keel__shares_begin(const keel__job *job, int64_t e_cols, int64_t f_cols,
                               uint64_t token);

/* The last step of every public call: gives the status that all shares return. */
keel_status keel__shares_end(const keel__job *job, keel_status status);

/* For what the shares must have in common. */
uint64_t keel__token_of(const double *numbers, int count);
#define KEEL__TOKEN(...)                                                                           \
    keel__token_of((const double[]){__VA_ARGS__}, KEEL__LENGTH(((const double[]){__VA_ARGS__})))

keel_status keel__shares_agree(const keel__job *job, keel_status status, uint64_t token);

/* Leaves *go_on true only if it is so in every share. */
keel_status keel__shares_vote(const keel__job *job, bool *go_on, uint64_t token);

/* Joins a number of each share's, in their order, by a function such as hypot. Waits. */
keel_status keel__shares_join(const keel__job *job, double (*join)(double, double), double *number);
keel_status keel__shares_add(const keel__job *job, double *number);

/* Sums an array in the device's memory, outside a batch. What lies from `common` on is the same in
 * all shares, and is taken from the first. */
keel_status keel__shares_sum(const keel__job *job, double *values, int64_t count, int64_t common);

/* Runs a summing kernel on vectors that end in `common` items which all shares have. `has_own` if
 * any share has more. In a batch, the totals are ready only after the next settling. */
keel_status keel__shares_run(const keel__job *job, keel__launch launch, bool has_own,
                             int64_t common);

/* Room for this share's totals over F, and the launch that is to take their sums. */
keel_status keel__shares_totals(const keel__job *job, int64_t count, double **totals);
void keel__shares_defer(const keel__job *job, keel__launch launch);

/* One collective for all that waits. The second does nothing within a batch. */
keel_status keel__shares_settle(const keel__job *job);
keel_status keel__shares_settle_alone(const keel__job *job);

#endif
