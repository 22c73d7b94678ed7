/* Finds NVIDIA's libraries at run time, and their functions. */
#ifndef KEEL_CUDA_LIBRARY_H
#define KEEL_CUDA_LIBRARY_H

#include "core/common.h"

enum { KEEL__OLDEST_CUDA = 12, KEEL__NEWEST_CUDA = 13 };

/* A driver runs the libraries and cubins of its own major release and of earlier ones. A version of
 * 0 stands for any driver. */
static inline int keel__newest_major(int driver_version)
{
    return driver_version ? (int)keel__min(driver_version / 1000, KEEL__NEWEST_CUDA)
                          : KEEL__NEWEST_CUDA;
}

typedef struct keel__symbol {
    const char *name;
    size_t offset; /* of its pointer in the table */
    bool optional;
} keel__symbol;

/* Opens the library from the loader's path, a toolkit, a conda environment or pip's wheels.
 * NULL if it is in none of them. */
void *keel__library_open(const char *soname);

/* Opens a library in the folder of the one that holds `address`. */
void *keel__library_open_beside(const void *address, const char *soname);

/* Fills the table. Returns the name of a required function that is missing, or NULL. */
const char *keel__library_bind(void *library, const keel__symbol *symbols, int count, void *table);

#endif
