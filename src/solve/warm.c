/* Fills the kernel cache. This is the top layer, and so the one that knows every kernel. */
#include "dense/kernels/elements.h"
#include "solve/kernels/marquardt.h"
#include "solve/krylov.h"
#include "sparse/kernels/band_plan.h"
#include "sparse/kernels/diagonal.h"
#include "sparse/matrix.h"
#include "sparse/order.h"

static keel_status compile(const keel__kernel *kernel, keel__shape shape, int sm_version)
{
    return keel__cuda_precompile(&(keel__launch){kernel, &shape}, sm_version);
}

keel_status keel_cache_warm(int sm_version)
{
    static const keel__kernel *const shapeless[] = {
        &keel__combine,         &keel__map,        &keel__scan_chunks, &keel__check_rows,
        &keel__take_entries,    &keel__plan_place, &keel__bands_place, &keel__fold,
        &keel__diagonal_factor, &keel__cg_start,   &keel__lsmr_u,      &keel__damp};
    static const keel__shape bundle_adjustment[] = {
        {2, 2, {9, 3}, 1, 0}, {2, 2, {9, 3}, 1, 1}, {2, 2, {3, 9}, 0, 0}};

    for (int i = 0; i < KEEL__LENGTH(shapeless); i++)
        KEEL_PASS(compile(shapeless[i], keel__no_shape, sm_version));
    for (int team_bits = 0; team_bits <= 5; team_bits++) {
        keel__shape bands = {1, .width = {1, team_bits}, .e_cell = -1};
        KEEL_PASS(compile(&keel__band_multiply, bands, sm_version));
        KEEL_PASS(compile(&keel__band_visit, bands, sm_version));
    }
    for (int width = 3; width <= 9; width += 3)
        KEEL_PASS(compile(&keel__diagonal_factor, (keel__shape){.width = {width}}, sm_version));
    for (int i = 0; i < KEEL__LENGTH(bundle_adjustment); i++) {
        KEEL_PASS(compile(&keel__tile_multiply, bundle_adjustment[i], sm_version));
        KEEL_PASS(compile(&keel__tile_recur, bundle_adjustment[i], sm_version));
        KEEL_PASS(compile(&keel__tile_schur, bundle_adjustment[i], sm_version));
    }
    return KEEL_OK;
}
