/* Does one thing to every entry of a matrix, wherever it is stored. */
#ifndef KEEL_SPARSE_KERNELS_VISIT_H
#define KEEL_SPARSE_KERNELS_VISIT_H

#include "sparse/kernels/bands.h"
#include "sparse/kernels/side.h"
#include "sparse/kernels/tiles.h"

typedef enum keel__action {
    KEEL__WRITE,    /* take the value from `array`: the caller's values from `first` up to `end` */
    KEEL__READ,     /* put it there */
    KEEL__SCALE,    /* multiply it by array[its column] */
    KEEL__DIAGONAL, /* array[row] = the value, if it is on the diagonal */
    KEEL__DENSE,    /* array[row first + column end] = the value */
    KEEL__STRIPS,   /* array[its strip times `end` + its row there] = the value */
    KEEL__STRIP_PLACES, /* indices[3 times its strip] = its column, its band's first strip, and its
                           end */
    KEEL__LOCATE,       /* indices[row] = where the row starts, as keel_rows has it */
    KEEL__COLUMNS       /* indices[its place in the bands] = its column */
} keel__action;

typedef struct keel__visit {
    keel__action action;
    keel__reals array;
    int64_t first, end;
    keel__offsets indices;
    bool by_rows; /* the caller's values are in CRS order, and not cell by cell */
    keel__side side[KEEL__SIDES];
    int64_t strips_before;
} keel__visit;

typedef struct keel__entry {
    keel__reals values;
    int64_t at;          /* among those */
    int64_t source;      /* among the caller's */
    int64_t row, column; /* in the whole matrix */
    bool tiled;
    /* Strips are numbered through the matrix, with each slot of a tile as a band. */
    int64_t first_strip, width, r, j;
} keel__entry;

KEEL_INLINE bool keel__visit_misses(const keel__visit *v, int64_t first, int64_t count)
{
    return v->action <= KEEL__READ && (first >= v->end || first + count <= v->first);
}

KEEL_INLINE void keel__visit_entry(const keel__visit *v, keel__action action, keel__entry e)
{
    bool in_batch = e.source >= v->first && e.source < v->end;
    if (action == KEEL__WRITE && in_batch)
        keel__set_real(e.values, e.at, keel__real(v->array, e.source - v->first));
    if (action == KEEL__READ && in_batch)
        keel__set_real(v->array, e.source - v->first, keel__real(e.values, e.at));
    if (action == KEEL__SCALE)
        keel__set_real(e.values, e.at, keel__real(e.values, e.at) * keel__real(v->array, e.column));
    if (action == KEEL__DIAGONAL && e.row == e.column)
        keel__set_real(v->array, e.row, keel__real(e.values, e.at));
    if (action == KEEL__LOCATE && e.j == 0)
        keel__set_offset(v->indices, e.row, (int64_t)keel__reals_from(e.values, e.at).at + e.tiled);
    if (action == KEEL__DENSE)
        keel__set_real(v->array, e.row * v->first + e.column * v->end, keel__real(e.values, e.at));
    int64_t first = v->strips_before + e.first_strip, strip = first + e.j;
    if (action == KEEL__STRIPS)
        keel__set_real(v->array, strip * v->end + e.r, keel__real(e.values, e.at));
    if (action == KEEL__STRIP_PLACES && e.r == 0) {
        keel__set_offset(v->indices, 3 * strip, e.column);
        keel__set_offset(v->indices, 3 * strip + 1, first);
        keel__set_offset(v->indices, 3 * strip + 2, first + e.width);
    }
    if (action == KEEL__COLUMNS) keel__set_offset(v->indices, e.at, e.column);
}

/* Runs the statement with `action` a constant, for those that are worth code of their own. */
#define KEEL__AT_ACTION(action, wanted, value, ...)                                                \
    if (wanted) {                                                                                  \
        const keel__action action = value;                                                         \
        __VA_ARGS__;                                                                               \
        break;                                                                                     \
    }
#define KEEL__WITH_ACTION(action, given, ...)                                                      \
    do {                                                                                           \
        const bool on_cpu = KEEL__LARGEST_TEAM == 1;                                               \
        KEEL__AT_ACTION(action, (given) == KEEL__WRITE, KEEL__WRITE, __VA_ARGS__)                  \
        KEEL__AT_ACTION(action, on_cpu && (given) == KEEL__READ, KEEL__READ, __VA_ARGS__)          \
        KEEL__AT_ACTION(action, on_cpu && (given) == KEEL__SCALE, KEEL__SCALE, __VA_ARGS__)        \
        KEEL__AT_ACTION(action, true, given, __VA_ARGS__)                                          \
    } while (0)

/* Over slots. */
typedef struct keel__tile_visit_args {
    keel__tiles tiles;
    keel__visit visit;
} keel__tile_visit_args;
KEEL__DECLARE_KERNEL(tile_visit, keel__tile_visit_args);

typedef struct keel__band_visit_args {
    keel__bands bands;
    bool in_pieces;
    keel__visit visit;
} keel__band_visit_args;
KEEL__DECLARE_KERNEL(band_visit, keel__band_visit_args);

#endif
