/* Source to cubin: from the disk cache, or else through NVRTC. Needs no GPU. */
#ifndef KEEL_CUDA_COMPILER_H
#define KEEL_CUDA_COMPILER_H

#include "core/backend.h"
#include "core/cache.h"

/* keel's kernels and their headers, embedded by the build. Ends with a NULL name. */
typedef struct keel__source {
    const char *name, *text;
} keel__source;
extern const keel__source keel__sources[];
extern const char keel__sources_digest[];

typedef struct keel__program {
    keel__source source; /* may include any of keel__sources */
    const char *model;   /* NULL, or the text of the header "model" */
    const char *const *options;
    int option_count;
} keel__program;

/* @param architecture    90 for sm_90
 * @param driver_version  of the driver that will load the cubin, or 0 for any */
keel_status keel__compile(const keel__program *program, int architecture, int driver_version,
                          keel__blob *cubin);

/* The architecture that keel__compile() would really compile for. */
keel_status keel__compiler_target(int architecture, int driver_version, int *target);

/* Compiles the file that holds the launch's kernel, for its shape and model. */
keel_status keel__compile_launch(const keel__launch *launch, int architecture, int driver_version,
                                 keel__blob *cubin);

#endif
