/* The bytes of a file, unpacked if it is gzip or bzip2. */
#ifndef KEEL_IO_INPUT_H
#define KEEL_IO_INPUT_H

#include "core/common.h"

#include <zlib.h>

typedef struct keel__input {
    char *name;
    int64_t size; /* as stored; 0 unless it is a regular file */
    bool packed;
    keel_status status; /* why the bytes ended early, if they did */
    char cause[128];

    int descriptor;   /* `file` owns it */
    int64_t position; /* in a plain file, which is read directly after its first bytes; else -1 */
    gzFile file;      /* passes on what is not gzip as it is */
    bool started;
    struct keel__bzip2 *bzip2;
} keel__input;

/* Close the input even if this fails. */
keel_status keel__input_open(const char *path, keel__input *input);
void keel__input_close(keel__input *input);

/* Gives fewer bytes than `size` only at the end. Sets no message, so any thread may call it. */
int64_t keel__input_read(keel__input *input, char *to, int64_t size);

/* Copies part of what is to come in a plain file, on any number of threads. False unless it is all
 * there. Add to `position` to pass over it. */
bool keel__input_look_ahead(const keel__input *input, char *to, int64_t skipped, int64_t size);

/* How much of the stored file has been taken. */
int64_t keel__input_position(const keel__input *input);

#endif
