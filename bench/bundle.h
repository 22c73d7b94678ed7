/* Whole solves of generated scenes. */
#ifndef KEEL_BENCH_BUNDLE_H
#define KEEL_BENCH_BUNDLE_H

#include "bench.h"
#include "scene.h"

KEEL_BEGIN_DECLS

enum { MOST_STEPS = 100 };

/* The cost after each step, and the time from the start of the solve. */
typedef struct descent {
    int count;
    double cost[MOST_STEPS + 1], seconds[MOST_STEPS + 1];
} descent;

/* The scene is left as it was. With `lenses`, camera c has lens c modulo that, in COLMAP's shape.
 */
typedef struct bundle_problem {
    const scene *s;
    int64_t lenses;
    keel_loss loss;
    double *cameras, *points, *poses, *lens_values; /* which a solver may change */
} bundle_problem;

enum { CERES_SOLVERS = 3 };

/* Solver 0 is iterative, 1 sparse and 2 dense. Gives its name, and the mean time of its linear
 * solves. */
const char *ceres_descend(const bundle_problem *p, int solver, int threads, descent *d,
                          double *linear_seconds);

KEEL_END_DECLS
#endif
