/* The steps that lay a structure's row blocks out in bands. */
#ifndef KEEL_SPARSE_KERNELS_BAND_PLAN_H
#define KEEL_SPARSE_KERNELS_BAND_PLAN_H

#include "sparse/kernels/bands.h"
#include "sparse/kernels/structure.h"

/* Each is raised, from 0, to the greatest there is; a least value is kept as its complement. */
typedef struct keel__band_survey {
    uint64_t height, width; /* of a band, and of a cell */
    uint64_t least_source, source_end;
    uint64_t least_shift, most_shift; /* from a cell's place here to its source, plus 2^62 */
    uint64_t interleaved;             /* 1 if a band's values are not in CRS order at the source */
} keel__band_survey;

typedef struct keel__band_plan_args {
    keel__structure s;
    int left_out;         /* bit s for the cells of side s */
    const int32_t *group; /* NULL, or for each row block; it goes in bands if that is negative */
    uint32_t *users;      /* NULL, or of each E block */
    /* For each row block, counts that are then scanned. Each band repeats its row block's cells. */
    int64_t *band, *cell, *strip, *value;
    keel__band_survey *survey;
    keel__bands bands;
    bool scalar;
} keel__band_plan_args;
KEEL__DECLARE_KERNEL(bands_size, keel__band_plan_args);        /* over row blocks */
KEEL__DECLARE_KERNEL(bands_survey, keel__band_plan_args);      /* over the bands' cells */
KEEL__DECLARE_KERNEL(bands_count_cells, keel__band_plan_args); /* over words of cell starts */
KEEL__DECLARE_KERNEL(bands_place_cells, keel__band_plan_args);
KEEL__DECLARE_KERNEL(bands_place, keel__band_plan_args); /* over bands, and one more */

/* Over bands, and over pieces. */
typedef struct keel__pieces_args {
    keel__bands bands;
    int64_t *first_piece;
} keel__pieces_args;
KEEL__DECLARE_KERNEL(pieces_count, keel__pieces_args);
KEEL__DECLARE_KERNEL(pieces_list, keel__pieces_args);

/* Over bands that hold all the rows: CRS' row offsets. */
typedef struct keel__row_offsets_args {
    keel__bands bands;
    keel__offsets offsets;
} keel__row_offsets_args;
KEEL__DECLARE_KERNEL(row_offsets, keel__row_offsets_args);

#endif
