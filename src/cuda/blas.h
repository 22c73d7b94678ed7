/* cuBLAS and cuSOLVER, each opened at its first use. These need the queue's context to be current.
 */
#ifndef KEEL_CUDA_BLAS_H
#define KEEL_CUDA_BLAS_H

#include "core/dense_table.h"
#include "cuda/library.h"

typedef struct keel__vendor_library {
    const char *name; /* such as "cublas" */
    int major_offset; /* of its soname, from CUDA's */
    const keel__symbol *symbols;
    int symbol_count;
    void *table;
    bool loaded;
} keel__vendor_library;

/* Thread-safe. */
keel_status keel__vendor_load(keel__vendor_library *library);

/* With `sizes` it only fills those in. */
keel_status keel__cusolver_call(const keel__queue *queue, keel__handles *handles,
                                const keel__call *call, keel__call *sizes);
void keel__cusolver_close(const keel__handles *handles);

#endif
