/* Small models with known minima. */
#ifndef KEEL_TESTS_MODELS_H
#define KEEL_TESTS_MODELS_H

#include <keel/device/base.h>

/* log(x) - data[0], whose derivative is multiplied by data[1]. */
KEEL_INLINE void logarithm(const double *data, const double *const *parameters, double *residual,
                           double *jacobian)
{
    residual[0] = log(parameters[0][0]) - data[0];
    if (jacobian) jacobian[0] = data[1] / parameters[0][0];
}

/* x - data, in two dimensions. */
KEEL_INLINE void offset(const double *data, const double *const *parameters, double *residual,
                        double *jacobian)
{
    residual[0] = parameters[0][0] - data[0];
    residual[1] = parameters[0][1] - data[1];
    if (jacobian) jacobian[0] = jacobian[3] = 1, jacobian[1] = jacobian[2] = 0;
}

#endif
