/* Poses in space. One is stored as a position p and a unit quaternion q = (x, y, z, w), and moved
 * by a step of six numbers: p += the first three, and q = q exp(the last three). */
#ifndef POSE_GRAPH_MODEL_H
#define POSE_GRAPH_MODEL_H

#include <keel/device/base.h>

enum { POSE_SIZE = 7, STEP_SIZE = 6 };

/* out = a b, or with a sign of -1, a^-1 b. */
KEEL_INLINE void compose(const double *a, double sign, const double *b, double *out)
{
    KEEL_UNROLL
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3, k = (i + 2) % 3;
        out[i] = a[3] * b[i] + sign * (b[3] * a[i] + a[j] * b[k] - a[k] * b[j]);
    }
    out[3] = a[3] * b[3] - sign * (a[0] * b[0] + a[1] * b[1] + a[2] * b[2]);
}

/* out = R(q)^T v */
KEEL_INLINE void unrotate(const double *q, const double *v, double *out)
{
    double pure[4] = {v[0], v[1], v[2], 0}, half[4];
    compose(q, -1, pure, half);
    compose(half, 1, q, pure);
    out[0] = pure[0], out[1] = pure[1], out[2] = pure[2];
}

KEEL_INLINE void move_pose(const double *pose, const double *step, double *moved)
{
    double length = sqrt(4 + step[3] * step[3] + step[4] * step[4] + step[5] * step[5]);
    double turn[4] = {step[3] / length, step[4] / length, step[5] / length, 2 / length};
    moved[0] = pose[0] + step[0], moved[1] = pose[1] + step[1], moved[2] = pose[2] + step[2];
    compose(pose + 3, 1, turn, moved + 3);
}

/* Pose b as seen from pose a. */
KEEL_INLINE void relative_pose(const double *a, const double *b, double *seen)
{
    const double offset[3] = {b[0] - a[0], b[1] - a[1], b[2] - a[2]};
    unrotate(a + 3, offset, seen);
    compose(a + 3, -1, b + 3, seen + 3);
}

/* How that differs from a measurement: in position, and as twice the vector part of a quaternion.
 */
KEEL_INLINE void pose_error(const double *measured, const double *const *poses, double *residual,
                            double *jacobian)
{
    double seen[POSE_SIZE], error[4];
    relative_pose(poses[0], poses[1], seen);
    compose(measured + 3, -1, seen + 3, error);
    KEEL_UNROLL
    for (int i = 0; i < 3; i++) residual[i] = seen[i] - measured[i], residual[3 + i] = 2 * error[i];
    if (!jacobian) return;

    double (*by_a)[STEP_SIZE] = (double (*)[STEP_SIZE])jacobian,
           (*by_b)[STEP_SIZE] = by_a + STEP_SIZE;
    KEEL_UNROLL
    for (int k = 0; k < 3; k++) {
        double axis[4] = {0, 0, 0, 0}, shifted[3], half[4], turned_a[4], turned_b[4];
        axis[k] = 1;
        unrotate(poses[0] + 3, axis, shifted);
        compose(axis, -1, seen + 3, half);
        compose(measured + 3, -1, half, turned_a);
        compose(error, 1, axis, turned_b);
        KEEL_UNROLL
        for (int i = 0; i < 3; i++) {
            int next = (i + 1) % 3, last = (i + 2) % 3;
            by_a[i][k] = -shifted[i];
            by_b[i][k] = shifted[i];
            by_a[i][3 + k] = seen[next] * axis[last] - seen[last] * axis[next];
            by_a[3 + i][3 + k] = turned_a[i];
            by_b[3 + i][3 + k] = turned_b[i];
            by_a[3 + i][k] = by_b[3 + i][k] = by_b[i][3 + k] = 0;
        }
    }
}

#endif
