#include "sparse/shares.h"

enum { SLOTS = KEEL__MOST_WAITING * KEEL__MAX_SUMS };
enum { TOKEN_OF_END = 1 }; /* the others are hashes */

keel_status keel__shares_create(keel__job *job, const keel_reducer *reducer, keel_status so_far)
{
    if (!reducer || (!reducer->sum && !reducer->agree)) return so_far;
    KEEL__REQUIRE(
        reducer->sum && reducer->agree && reducer->share >= 0 && reducer->share < reducer->shares,
        "the reducer lacks a function, or is share %d of %d", reducer->share, reducer->shares);
    keel__shares *s = NULL;
    if (so_far == KEEL_OK) so_far = KEEL__HOST_NEW(s, 1);
    if (so_far == KEEL_OK) so_far = KEEL__HOST_NEW(s->each, reducer->shares);
    keel_status status = reducer->agree(reducer->context, so_far, 0);
    if (status != KEEL_OK || so_far != KEEL_OK) {
        keel__shares_destroy(s);
        return status != KEEL_OK ? status : so_far;
    }
    s->reducer = *reducer;
    s->buffer.stream = job->stream;
    job->shares = s;
    return KEEL_OK;
}

void keel__shares_destroy(keel__shares *shares)
{
    if (!shares) return;
    keel_buffer_release(&shares->buffer);
    free(shares->each);
    free(shares);
}

uint64_t keel__token_of(const double *numbers, int count)
{
    uint64_t token = 0, bits;
    for (int i = 0; i < count; i++) {
        memcpy(&bits, isnan(numbers[i]) ? &(double){NAN} : &numbers[i], sizeof bits);
        token = (token ^ token >> 29 ^ bits) * 0x9e3779b97f4a7c15u + 2;
    }
    return token;
}

keel_status keel__shares_agree(const keel__job *job, keel_status status, uint64_t token)
{
    keel__shares *s = job->shares;
    if (!s) return status;
    status = s->reducer.agree(s->reducer.context, status, token);
    s->ended = status != KEEL_OK;
    return status;
}

keel_status keel__shares_vote(const keel__job *job, bool *go_on, uint64_t token)
{
    if (!job->shares) return KEEL_OK;
    keel_status own = *go_on ? KEEL_OK
                             : KEEL_FAIL(KEEL_ERR_CANCELLED, "the progress callback cancelled it"),
                all = keel__shares_agree(job, own, token);
    *go_on = all == KEEL_OK;
    if (all != KEEL_ERR_CANCELLED) return all;
    keel__error_keep(&job->shares->cancelled);
    job->shares->ended = false; /* the result is still to be handed over */
    return KEEL_OK;
}

keel_status keel__shares_end(const keel__job *job, keel_status status)
{
    keel__shares *s = job->shares;
    if (!s) return status;
    bool shared =
        status == KEEL_OK || status == KEEL_ERR_CONVERGENCE || status == KEEL_ERR_CANCELLED;
    if (!s->ended) {
        keel_status all =
            keel__shares_agree(job, shared ? KEEL_OK : status, TOKEN_OF_END + (uint64_t)status);
        if (all != KEEL_OK) status = all;
    }
    if (status == KEEL_ERR_CANCELLED) keel__error_restore(&s->cancelled);
    s->ended = false;
    s->totals = s->waiting_count = s->slots = 0;
    return status;
}

static keel_status reserve(keel__shares *s, int64_t count)
{
    int64_t bytes = (SLOTS + count) * (int64_t)sizeof(double);
    if (bytes <= s->buffer.capacity) return KEEL_OK;
    KEEL_PASS(keel_buffer_reserve(&s->buffer, bytes));
    return keel_fill(s->buffer.stream, s->buffer.data, 0, bytes);
}

static keel_status sum(const keel__job *job, double *values, int64_t count)
{
    const keel_reducer *r = &job->shares->reducer;
    if (!job->failure) KEEL_PASS(keel__shares_agree(job, KEEL_OK, KEEL__TOKEN((double)count)));
    keel_status status = r->sum(r->context, job->stream, values, count);
    if (!job->failure) return r->asynchronous ? keel__shares_agree(job, status, 0) : status;
    if (*job->failure == KEEL_OK) *job->failure = status;
    return KEEL_OK;
}

keel_status keel__shares_sum(const keel__job *job, double *values, int64_t count, int64_t common)
{
    if (!job->shares) return KEEL_OK;
    if (job->shares->reducer.share > 0)
        KEEL_PASS(
            keel_fill(job->stream, values + common, 0, (count - common) * (int64_t)sizeof *values));
    return sum(job, values, count);
}

keel_status keel__shares_join(const keel__job *job, double (*join)(double, double), double *number)
{
    keel__shares *s = job->shares;
    if (!s) return KEEL_OK;
    int count = s->reducer.shares;
    for (int i = 0; i < count; i++) s->each[i] = i == s->reducer.share ? *number : 0;
    KEEL_PASS(reserve(s, count));
    KEEL_PASS(keel_upload(job->stream, s->buffer.data, s->each, count * (int64_t)sizeof *number));
    KEEL_PASS(sum(job, s->buffer.data, count));
    KEEL_PASS(keel_download(job->stream, s->each, s->buffer.data, count * (int64_t)sizeof *number));
    *number = s->each[0];
    for (int i = 1; i < count; i++) *number = join(*number, s->each[i]);
    return KEEL_OK;
}

static double plus(double a, double b)
{
    return a + b;
}

keel_status keel__shares_add(const keel__job *job, double *number)
{
    return keel__shares_join(job, plus, number);
}

keel_status keel__shares_begin(const keel__job *job, int64_t e_cols, int64_t f_cols, uint64_t token)
{
    keel__shares *s = job->shares;
    if (!s) return KEEL_OK;
    double all_e = (double)e_cols;
    KEEL_PASS(reserve(s, f_cols));
    KEEL_PASS(keel__shares_agree(
        job, KEEL_OK, token ^ KEEL__TOKEN((double)f_cols, job->stream->queue.device == KEEL_CPU)));
    KEEL_PASS(keel__shares_add(job, &all_e));
    s->f_cols = f_cols;
    s->has_e = all_e > 0;
    return KEEL_OK;
}

void keel__shares_defer(const keel__job *job, keel__launch launch)
{
    keel__waiting *w = &job->shares->waiting[job->shares->waiting_count++];
    w->launch = launch;
    w->launch.args = memcpy(w->args, launch.args, launch.kernel->args_size);
}

keel_status keel__shares_totals(const keel__job *job, int64_t count, double **totals)
{
    keel__shares *s = job->shares;
    if (s->totals > 0) KEEL_PASS(keel__shares_settle(job));
    KEEL_PASS(reserve(s, count));
    *totals = (double *)s->buffer.data + SLOTS;
    s->totals = count;
    return KEEL_OK;
}

keel_status keel__shares_settle(const keel__job *job)
{
    keel__shares *s = job->shares;
    if (!s || s->waiting_count == 0) return KEEL_OK;
    int count = s->waiting_count;
    KEEL_PASS(sum(job, s->buffer.data, SLOTS + s->totals));
    s->totals = s->waiting_count = s->slots = 0;
    for (int i = 0; i < count; i++) KEEL_PASS(keel__run(job, s->waiting[i].launch));
    return KEEL_OK;
}

keel_status keel__shares_settle_alone(const keel__job *job)
{
    return job->failure ? KEEL_OK : keel__shares_settle(job);
}

static keel__launch part_of(keel__launch launch, int64_t first, int64_t end, double *totals)
{
    launch.range = (keel__range){end - first, .first = first, .leave = totals, .repeatable = true};
    return launch;
}

/* The common items wait if they may need totals over F that do. Otherwise they run now, so that
 * the work after them can, and the first share counts them. */
keel_status keel__shares_run(const keel__job *job, keel__launch launch, bool has_own,
                             int64_t common)
{
    keel__shares *s = job->shares;
    if (!s) return keel__run(job, launch);
    int64_t end = launch.range.count, own = end - common;
    bool common_waits = s->totals > 0;
    keel__launch last = part_of(launch, common_waits || !has_own ? own : end, end, NULL);
    if (!has_own && !common_waits) return keel__run(job, last);
    if (has_own) {
        double *slot = (double *)s->buffer.data + (int64_t)s->slots++ * KEEL__MAX_SUMS;
        bool counts_common = !common_waits && s->reducer.share == 0;
        if (!common_waits && !counts_common && common > 0)
            KEEL_PASS(keel__run(job, part_of(launch, own, end, slot)));
        KEEL_PASS(keel__run(job, part_of(launch, 0, counts_common ? end : own, slot)));
        last.range.earlier = slot;
    }
    keel__shares_defer(job, last);
    return keel__shares_settle_alone(job);
}
