/* The camera of the "Bundle Adjustment in the Large" data sets. This file is compiled into the
 * program for the CPU, and embedded in it as text for GPUs. */
#ifndef BUNDLE_ADJUST_CAMERA_H
#define BUNDLE_ADJUST_CAMERA_H

#include <keel/device/base.h>

/* A camera is an angle-axis rotation w, a translation t, a focal length f and distortions k1, k2.
 */
enum { CAMERA_SIZE = 9, POINT_SIZE = 3, PIXEL_SIZE = 2 };

/* out = v + a w x v + b w x (w x v), the form of both a rotation and its derivative. */
KEEL_INLINE void twist(const double *w, double a, double b, const double *v, double *out)
{
    double wv[3] = {w[1] * v[2] - w[2] * v[1], w[2] * v[0] - w[0] * v[2],
                    w[0] * v[1] - w[1] * v[0]};
    out[0] = v[0] + a * wv[0] + b * (w[1] * wv[2] - w[2] * wv[1]);
    out[1] = v[1] + a * wv[1] + b * (w[2] * wv[0] - w[0] * wv[2]);
    out[2] = v[2] + a * wv[2] + b * (w[0] * wv[1] - w[1] * wv[0]);
}

/* With P = R(w) X + t and p = -(P.x, P.y) / P.z, the pixel is f (1 + k1 |p|^2 + k2 |p|^4) p.
 * The parameters are the camera, then the point X. */
KEEL_INLINE void reprojection_error(const double *observed, const double *const *parameters,
                                    double *residual, double *jacobian)
{
    const double *w = parameters[0], *t = w + 3, f = w[6], k1 = w[7], k2 = w[8];

    /* a = sin(angle) / angle, b = (1 - cos(angle)) / angle^2, c = (1 - a) / angle^2 */
    double squared = w[0] * w[0] + w[1] * w[1] + w[2] * w[2];
    double a = 1 - squared / 6, b = 0.5 - squared / 24, c = 1.0 / 6;
    if (squared > 1e-8) {
        double inverse = 1 / sqrt(squared), half = 0.5 * squared * inverse,
               sine = sin(half) * inverse;
        a = 2 * sine * cos(half);
        b = 2 * sine * sine;
        c = (1 - a) * inverse * inverse;
    }
    double rotated[3];
    twist(w, a, b, parameters[1], rotated);
    double scale = -1 / (rotated[2] + t[2]);
    double p[2] = {scale * (rotated[0] + t[0]), scale * (rotated[1] + t[1])};
    double r2 = p[0] * p[0] + p[1] * p[1], distortion = 1 + r2 * (k1 + k2 * r2);

    KEEL_UNROLL
    for (int64_t i = 0; i < PIXEL_SIZE; i++) {
        residual[i] = f * distortion * p[i] - observed[i];
        if (!jacobian) continue;
        double *by_camera = jacobian + i * CAMERA_SIZE;
        double *by_point = jacobian + PIXEL_SIZE * (int64_t)CAMERA_SIZE + i * POINT_SIZE;

        /* g is the derivative by P, and so by t. */
        double radial = 2 * (k1 + 2 * k2 * r2) * p[i], *g = by_camera + 3;
        g[0] = scale * f * (radial * p[0] + (i == 0 ? distortion : 0));
        g[1] = scale * f * (radial * p[1] + (i == 1 ? distortion : 0));
        g[2] = g[0] * p[0] + g[1] * p[1];

        /* By X it is R^T g. By w it is L^T (R X x g), with L the rotation's left Jacobian. */
        double torque[3] = {rotated[1] * g[2] - rotated[2] * g[1],
                            rotated[2] * g[0] - rotated[0] * g[2],
                            rotated[0] * g[1] - rotated[1] * g[0]};
        twist(w, -a, b, g, by_point);
        twist(w, -b, c, torque, by_camera);
        by_camera[6] = distortion * p[i];
        by_camera[7] = f * r2 * p[i];
        by_camera[8] = f * r2 * r2 * p[i];
    }
}

#endif
