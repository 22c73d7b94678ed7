/* What the libFuzzer harnesses share. docs/contributing.md says how to run them. */
#ifndef KEEL_TESTS_FUZZ_H
#define KEEL_TESTS_FUZZ_H

#include <keel.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define HOLDS(...) ((__VA_ARGS__) ? (void)0 : (fputs(#__VA_ARGS__ "\n", stderr), abort()))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The path of a file in memory: some blank lines and then the data. The next call replaces it. */
static inline const char *file_of(size_t blank_lines, const uint8_t *data, size_t size)
{
    static int file = -1;
    static char path[32];
    if (file >= 0) close(file);
    file = memfd_create("input", 0);
    for (size_t i = 0; i < blank_lines; i++) HOLDS(write(file, "\n", 1) == 1);
    HOLDS(write(file, data, size) == (ssize_t)size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    return path;
}

/* Blank lines before such a text move the ends of its blocks and pieces, and must change nothing.
 */
static inline bool may_be_shifted(const uint8_t *data, size_t size)
{
    return size > 0 && (data[0] == '%' || (data[0] >= '0' && data[0] <= '9'));
}

static inline bool same_bytes(const void *a, const void *b, int64_t bytes)
{
    return bytes == 0 || memcmp(a, b, (size_t)bytes) == 0;
}

#endif
