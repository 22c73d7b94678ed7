/* The diagonal blocks of A^T A. */

#include "sparse/matrix.h"

keel__shape keel__diagonal_shape(const keel__side *side)
{
    return (keel__shape){.width = {side->width <= KEEL__MAX_WIDTH ? side->width : 0}};
}

keel_status keel__diagonal_factor_blocks(const keel__job *job, keel__diagonal_factor_args args)
{
    keel__shape shape = keel__diagonal_shape(&args.side);
    return KEEL__RUN(job, diagonal_factor, &shape, args.side.blocks, &args);
}

keel_status keel__diagonal_solve_blocks(const keel__job *job, keel__diagonal_solve_args args)
{
    keel__shape shape = keel__diagonal_shape(&args.side);
    return KEEL__RUN(job, diagonal_solve, &shape, args.side.blocks, &args);
}

keel_status keel__triangles_check(const keel_sparse *a, int side)
{
    return keel__count_check(a->stored.side[side].triangles,
                             side == KEEL__E ? "values in the triangles of E's diagonal blocks"
                                             : "values in the triangles of F's diagonal blocks");
}

keel_status keel__sparse_gram(const keel__job *job, const keel_sparse *a, int side,
                              const keel__sums *sums, double *triangles)
{
    /* A scalar matrix's blocks are its squared norms. */
    if (side == KEEL__F && a->info.e_blocks == 0 && a->stored.side[side].widest == 1)
        return keel__sparse_gradient(job, a, NULL, NULL, a->sums, triangles);
    keel__pass pass = {};
    pass.out[side] = (keel__target){{triangles}, 1, .sums = *sums, .triangles = true};
    keel__pass_kernels kernels = {side == KEEL__E ? &keel__tile_gram_e : &keel__tile_gram_f,
                                  &keel__band_gram,
                                  side == KEEL__E ? KEEL__E_TILES : KEEL__ALL_TILES};
    return keel__pass_run(job, &a->stored, kernels, &pass);
}

static int64_t square_values(const keel__side *side)
{
    return 2 * side->triangles - side->columns;
}

int64_t keel_sparse_block_diagonal_size(const keel_sparse *a, keel_part part)
{
    return (part != KEEL_PART_F) * square_values(&a->stored.side[KEEL__E]) +
           (part != KEEL_PART_E) * square_values(&a->stored.side[KEEL__F]);
}

static keel_status write_squares(keel_sparse *a, int s, keel__reals squares)
{
    keel_status status;
    keel__job job = {a->arrays.stream};
    keel__arrays temporary = {job.stream};
    const keel__side *side = &a->stored.side[s];
    keel__sums sums;
    double *triangles;
    if (side->columns == 0) return KEEL_OK;
    KEEL_TRY(keel__triangles_check(a, s));
    KEEL_TRY(keel__sums_create(&temporary, a, s, true, &sums));
    KEEL_TRY(KEEL__NEW(&temporary, triangles, side->triangles));
    if (side->triangles == side->columns) KEEL_TRY(keel__transpose_for_squares(a));
    KEEL_TRY(keel__sparse_gram(&job, a, s, &sums, triangles));
    KEEL_TRY(KEEL__RUN(&job, diagonal_expand, &keel__no_shape, side->columns,
                       &(keel__diagonal_expand_args){*side, triangles, squares}));
done:
    keel__arrays_release(&temporary);
    return status;
}

keel_status keel_sparse_block_diagonal(keel_sparse *a, keel_part part, keel_vector *blocks)
{
    KEEL__NOT_NULL(a);
    int left_out;
    KEEL_PASS(keel__left_out_of(part, &left_out));
    KEEL_PASS(keel__vector_check(blocks, "blocks", keel_sparse_block_diagonal_size(a, part),
                                 a->arrays.stream));
    keel__reals next = blocks->data;
    for (int s = 0; s < KEEL__SIDES; s++) {
        if (left_out >> s & 1) continue;
        KEEL_PASS(write_squares(a, s, next));
        next = keel__reals_from(next, square_values(&a->stored.side[s]));
    }
    return KEEL_OK;
}
