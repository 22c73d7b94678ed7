#include "solve/parameters.h"

#include "solve/kernels/evaluate.h"

keel_status keel__callers_function_check(keel_device device, bool has_function, const char *source,
                                         const char *name, const char *what, int number)
{
    if (device == KEEL_CPU) {
        KEEL__REQUIRE(has_function, "%s %d has no function", what, number);
        return KEEL_OK;
    }
    KEEL__REQUIRE(source && name, "%s %d needs a source and a name to run on a GPU", what, number);
    KEEL__REQUIRE(keel__is_identifier(name), "%s %d is named \"%s\", which is not a C identifier",
                  what, number, name);
    return KEEL_OK;
}

static bool has_rule(const keel_parameters *set)
{
    return set->update.function || set->update.source;
}

static keel__launch rule_launch(const keel_parameters *set, keel__shape *shape)
{
    *shape = (keel__shape){.width = {set->columns.width}};
    return (keel__launch){
        &keel__update_blocks, shape, {set->update.source, set->update.name}, {set->columns.blocks}};
}

static keel_status prepare_set(keel__wanted *wanted, keel__parameters *p, int s)
{
    const keel_parameters *set = &p->problem->parameters[s];
    keel_stream *stream = p->arrays.stream;
    int width = set->stored_width ? set->stored_width : set->columns.width;
    KEEL__REQUIRE(set->values || set->columns.blocks <= 0, "parameter set %d has NULL values", s);
    KEEL__REQUIRE(set->columns.blocks >= 0 && set->columns.blocks <= INT32_MAX &&
                      set->columns.width >= 1 && set->columns.width <= KEEL_MAX_WIDTH,
                  "parameter set %d has %" PRId64
                  " blocks of width %d; the limits are 2^31 - 1, and 1 to %d",
                  s, set->columns.blocks, set->columns.width, KEEL_MAX_WIDTH);
    KEEL__REQUIRE(width == set->columns.width ||
                      (has_rule(set) && width > 0 && width <= 4 * KEEL_MAX_WIDTH),
                  "parameter set %d stores %d values for a width of %d, which takes an update rule "
                  "and at most %d",
                  s, width, set->columns.width, 4 * KEEL_MAX_WIDTH);
    p->sets[s] = set->columns;
    p->stored[s] = (keel__stored_set){p->stored_count, width};
    p->stored_count += set->columns.blocks * width;
    if (!has_rule(set)) return KEEL_OK;
    KEEL_PASS(keel__callers_function_check(stream->queue.device, set->update.function != NULL,
                                           set->update.source, set->update.name,
                                           "the update rule of parameter set", s));
    keel__shape shape;
    keel__want_launch(wanted, rule_launch(set, &shape));
    return KEEL_OK;
}

/* Whether each residual block would still have at most one cell in E. */
static bool may_join_e(const keel__parameters *p, int s)
{
    for (int g = 0; g < p->problem->residuals_count; g++) {
        const keel_row_group *rows = &p->problem->residuals[g].rows;
        int in_e = 0;
        for (int k = 0; k < keel__min(rows->cells, KEEL_MAX_CELLS); k++) {
            int set = rows->set[k];
            in_e += set == s ||
                    (set >= 0 && set < p->problem->parameters_count && p->sets[set].eliminate);
        }
        if (in_e > 1) return false;
    }
    return p->sets[s].blocks > 1;
}

/* Greedily, the sets with the most columns. */
static void choose_eliminated(keel__parameters *p)
{
    int count = p->problem->parameters_count;
    for (int s = 0; s < count; s++)
        if (p->sets[s].eliminate) return;
    for (int best = 0; best >= 0;) {
        best = -1;
        for (int s = 0; s < count; s++) {
            const keel_column_set *set = &p->sets[s];
            bool larger =
                best < 0 || set->blocks * set->width > p->sets[best].blocks * p->sets[best].width;
            if (!set->eliminate && larger && may_join_e(p, s)) best = s;
        }
        if (best >= 0) p->sets[best].eliminate = true;
    }
}

keel_status keel__parameters_prepare(keel__wanted *wanted, const keel_problem *problem,
                                     bool choose_e, keel__parameters *p)
{
    *p = (keel__parameters){{wanted->stream}, problem};
    KEEL_PASS(KEEL__HOST_NEW(p->sets, problem->parameters_count));
    KEEL_PASS(KEEL__HOST_NEW(p->places, problem->parameters_count));
    KEEL_PASS(KEEL__HOST_NEW(p->stored, problem->parameters_count));
    for (int s = 0; s < problem->parameters_count; s++) KEEL_PASS(prepare_set(wanted, p, s));
    if (choose_e) choose_eliminated(p);
    return KEEL_OK;
}

void keel__parameters_release(keel__parameters *p)
{
    keel__arrays_release(&p->arrays);
    free(p->sets);
    free(p->places);
    free(p->stored);
}

static int64_t set_bytes(const keel__parameters *p, int s)
{
    return p->sets[s].blocks * p->stored[s].width * (int64_t)sizeof(double);
}

keel_status keel__parameters_upload(keel__parameters *p, double *x)
{
    for (int s = 0; s < p->problem->parameters_count; s++) {
        const keel_parameters *set = &p->problem->parameters[s];
        KEEL_PASS(
            keel_upload(p->arrays.stream, x + p->stored[s].start, set->values, set_bytes(p, s)));
        if (set->constant)
            KEEL_PASS(KEEL__NEW_FROM(&p->arrays, p->stored[s].constant, set->columns.blocks,
                                     set->constant));
    }
    return KEEL_OK;
}

keel_status keel__parameters_download(const keel__parameters *p, const double *x)
{
    for (int s = 0; s < p->problem->parameters_count; s++)
        KEEL_PASS(keel_download(p->arrays.stream, p->problem->parameters[s].values,
                                x + p->stored[s].start, set_bytes(p, s)));
    return KEEL_OK;
}

keel_status keel__parameters_move(const keel__job *job, const keel__parameters *p, int64_t e_cols,
                                  keel__try_step_args all)
{
    for (int s = 0; s < p->problem->parameters_count; s++) {
        const keel_parameters *set = &p->problem->parameters[s];
        int64_t column = p->places[s].column + (p->places[s].side == KEEL__F ? e_cols : 0),
                start = p->stored[s].start;
        keel__try_step_args args = {has_rule(set) ? NULL : all.x + start,
                                    all.step + column,
                                    all.gradient + column,
                                    all.damping + column,
                                    all.trial + start,
                                    all.sums + p->places[s].side};
        KEEL_PASS(KEEL__RUN(job, try_step, &keel__no_shape,
                            set->columns.blocks * set->columns.width, &args));
        if (!has_rule(set)) continue;
        keel__shape shape;
        keel__launch launch = rule_launch(set, &shape);
        launch.args = &(keel__update_args){set->update.function, p->stored[s].width, all.x + start,
                                           args.step, args.trial};
        KEEL_PASS(keel__run(job, launch));
    }
    return KEEL_OK;
}
