/* A damped oscillation y = a exp(-k t) cos(w t) + c, with the parameters in that order. */
#ifndef CURVE_FIT_MODEL_H
#define CURVE_FIT_MODEL_H

#include <keel/device/base.h>

/* A sample is t, then y. */
KEEL_INLINE void oscillation(const double *sample, const double *const *parameters,
                             double *residual, double *jacobian)
{
    const double *p = parameters[0], t = sample[0], decay = exp(-p[1] * t), wave = cos(p[2] * t);
    residual[0] = p[0] * decay * wave + p[3] - sample[1];
    if (!jacobian) return;
    jacobian[0] = decay * wave;
    jacobian[1] = -t * p[0] * decay * wave;
    jacobian[2] = -t * p[0] * decay * sin(p[2] * t);
    jacobian[3] = 1;
}

#endif
