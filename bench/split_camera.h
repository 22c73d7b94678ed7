/* COLMAP's shape: a point, a pose, and a lens that several images share. It follows camera.h. */
#ifndef KEEL_BENCH_SPLIT_CAMERA_H
#define KEEL_BENCH_SPLIT_CAMERA_H

#ifndef BUNDLE_ADJUST_CAMERA_H
#include "camera.h"
#endif

/* A lens is f, k1, k2, and the principal point's x. */
enum { POSE_SIZE = 6, LENS_SIZE = 4 };

KEEL_INLINE void split_camera_error(const double *observed, const double *const *parameters,
                                    double *residual, double *jacobian)
{
    double camera[CAMERA_SIZE], whole[PIXEL_SIZE * (CAMERA_SIZE + POINT_SIZE)];
    KEEL_UNROLL
    for (int j = 0; j < CAMERA_SIZE; j++)
        camera[j] = j < POSE_SIZE ? parameters[1][j] : parameters[2][j - POSE_SIZE];
    const double *joined[] = {camera, parameters[0]};
    reprojection_error(observed, joined, residual, jacobian ? whole : NULL);
    residual[0] += parameters[2][3];
    KEEL_UNROLL
    for (int i = 0; jacobian && i < PIXEL_SIZE; i++) {
        KEEL_UNROLL
        for (int j = 0; j < POSE_SIZE; j++) {
            if (j < 3) jacobian[3 * i + j] = whole[18 + 3 * i + j];
            jacobian[6 + 6 * i + j] = whole[9 * i + j];
            if (j < LENS_SIZE) jacobian[18 + 4 * i + j] = j < 3 ? whole[9 * i + 6 + j] : i == 0;
        }
    }
}

#endif
