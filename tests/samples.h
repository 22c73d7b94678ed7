/* Sparse matrices drawn at random, each with its dense equal. */
#ifndef KEEL_TESTS_SAMPLES_H
#define KEEL_TESTS_SAMPLES_H

#include "reference.h"

typedef enum sample_kind {
    /* From column sets and row groups. Blocks are used from never to hundreds of times. */
    GROUPS_BUNDLE,
    GROUPS_SHARED_E, /* two F cells; E blocks that two groups use; rows without E */
    GROUPS_GRAPH,
    GROUPS_ONLY_E,
    GROUPS_TWO_E_SETS,
    GROUPS_MANY, /* too many shapes for tiles */
    /* From a keel_structure, with values in sequence, partitioned, or shuffled with gaps: */
    RAGGED,        /* sizes from 0, and up to 12 cells in any order */
    COMMON_SHAPES, /* tiles and bands together */
    LARGE_CELLS,
    SCALAR,     /* with a full row and a full column */
    DEGENERATE, /* next to nothing */
    SAMPLE_KINDS,
    GROUPS_ANY_SHAPE /* each costs a GPU its compilations */
} sample_kind;

typedef struct sample {
    keel_structure structure; /* with positions */
    double *values;           /* that f32 holds exactly; NaN in the gaps */
    dense reference;
    int64_t e_cols;
    keel_sparse *a; /* NULL if there was no stream */
} sample;

sample *draw_sample(keel_stream *stream, sample_kind kind, const keel_sparse_options *options,
                    uint64_t *random);

/* The dense equal of a structure, with positions, and its values. */
dense dense_of(const keel_structure *s, const double *values);
dense part_of(const sample *m, keel_part part);

/* Checks A and its transpose, with vectors of this precision. */
void check_products(keel_stream *stream, keel_sparse *a, keel_part part, dense reference,
                    keel_precision precision, uint64_t *random);

keel_schur *schur_of(keel_sparse *a);

#endif
