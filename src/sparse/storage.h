/* A matrix's values and where they lie: groups of row blocks of one shape in tiles, and the rest in
 * bands. */
#ifndef KEEL_SPARSE_STORAGE_H
#define KEEL_SPARSE_STORAGE_H

#include "sparse/kernels/tile_plan.h"
#include "sparse/kernels/visit.h"
#include "sparse/structure.h"

typedef struct keel__group {
    keel__shape shape;
    keel__tiles tiles;
} keel__group;

typedef struct keel__storage {
    keel__arrays arrays; /* the values */
    keel__arrays index;  /* all else */
    bool f32;
    keel__side side[KEEL__SIDES];

    int group_count;
    keel__group *groups;
    keel__shape band_shape;
    keel__bands bands;
    keel__list unowned; /* the E blocks that no tile owns */
    bool splits_e;      /* and some of those have cells */

    /* The caller's layout: */
    bool by_rows;
    int64_t first_value, end_value; /* all that is stored lies between these */
    keel_streamed *streamed[2];     /* for doubles and floats; made at their first use */
} keel__storage;

static inline keel__storage keel__storage_on(keel_stream *stream, keel_precision precision)
{
    return (keel__storage){{stream}, {stream}, precision == KEEL_F32};
}

void keel__storage_release(keel__storage *stored);

/* Whether the values lie in the caller's order, from bands.first_value on. */
static inline bool keel__is_straight(const keel__storage *stored)
{
    return stored->group_count == 0 && !stored->bands.source.at;
}

/* tiles.c: lays out the groups, whose shapes are set, and leaves their values unset. `users`
 * counts, for each E block, the users that it has already. Waits. */
keel_status keel__tiles_plan(keel__storage *stored, const keel__members *members,
                             const keel__structure *s, uint32_t *users);
keel_status keel__tiles_clear(const keel__storage *stored);

/* bands.c */

/* Lays out the row blocks whose group is negative, or all if `group` is NULL, with values of 0.
 * `users` may be NULL. More than `most_entries` are refused, as too many for 32 bits. Waits. */
keel_status keel__bands_plan(keel__storage *stored, const keel__structure *s, int left_out,
                             const int32_t *group, uint32_t *users, int64_t most_entries);

/* Makes the storage scalar CRS, from arrays that are in it already. Waits. */
keel_status keel__bands_adopt_crs(keel__storage *stored, int64_t rows, int64_t entries,
                                  int32_t *start, int32_t *columns);

/* Runs a band kernel over the bands or over the pieces, as `in_pieces` among its arguments says. */
keel_status keel__bands_run(const keel__job *job, const keel__bands *bands, bool in_pieces,
                            keel__launch launch);

/* visit.c */

keel_status keel__storage_visit(const keel__storage *stored, keel_stream *stream,
                                keel__visit visit);

/* `values` is the start of all the caller's. */
keel_status keel__storage_write(const keel__storage *stored, keel__reals values);
keel_status keel__storage_read(const keel__storage *stored, keel__reals values);
keel_status keel__storage_upload(keel__storage *stored, keel__reals values);
keel_status keel__storage_download(const keel__storage *stored, keel__reals values, bool has_gaps);

/* Makes what an upload would otherwise allocate. */
keel_status keel__storage_expect_uploads(keel__storage *stored, bool f32);

#endif
