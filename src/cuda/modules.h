/* keel's kernels as loaded on each device. They stay loaded until the process ends. */
#ifndef KEEL_CUDA_MODULES_H
#define KEEL_CUDA_MODULES_H

#include "cuda/driver.h"

/* Finds the launch's kernel, compiling and loading its file the first time. Thread-safe. */
keel_status keel__module_function(const keel__queue *queue, const keel__launch *launch,
                                  CUfunction *out);

/* Compiles them side by side. */
keel_status keel__modules_load(const keel__queue *queue, const keel__launch *launches, int count);

#endif
