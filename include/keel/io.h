/* Matrix Market files, and the text reader and writer beneath them. */
#ifndef KEEL_IO_H
#define KEEL_IO_H

#include <keel/sparse.h>

KEEL_BEGIN_DECLS

/** Read a real, integer or pattern matrix, in coordinate or array form. Symmetry is expanded.
 *  Release the result with keel_triplets_release(). */
KEEL_API keel_status keel_mtx_read(const char *path, keel_triplets *out);

/** Free the arrays that keel_mtx_read() made. */
KEEL_API void keel_triplets_release(keel_triplets *triplets);

/** Write a column-major host array, so that it reads back bit for bit. */
KEEL_API keel_status keel_mtx_write_array(const char *path, int64_t rows, int64_t cols,
                                          const double *values);

/** Reads words and numbers from a plain or gzipped file, whatever its line ends and the locale.
 *  Errors give "path:line: cause". Each `what` names the expected item for such a message. */
typedef struct keel_reader keel_reader;

/** @param path  "-" is standard input */
KEEL_API keel_status keel_reader_open(const char *path, keel_reader **out);
KEEL_API void keel_reader_close(keel_reader *reader);

/** Skip blanks, and line ends too if `across_lines`. *next is then the next character, which stays
 *  unread: '\n' at the end of a line, -1 at the end of the file. */
KEEL_API keel_status keel_reader_peek(keel_reader *reader, bool across_lines, int *next);

/** Skip to the end of the line. */
KEEL_API keel_status keel_reader_skip_line(keel_reader *reader);

/** The next word, on this line or a later one; valid until the reader's next call. */
KEEL_API keel_status keel_reader_word(keel_reader *reader, const char *what, const char **word);

/** The next word as an integer from `least` to `most`. */
KEEL_API keel_status keel_reader_integer(keel_reader *reader, const char *what, int64_t least,
                                         int64_t most, int64_t *value);

/** The next word as a finite decimal number. */
KEEL_API keel_status keel_reader_real(keel_reader *reader, const char *what, double *value);

/** Set the error message, after the path and the line. Returns KEEL_ERR_FORMAT. */
KEEL_API keel_status keel_reader_fail(const keel_reader *reader, const char *format, ...)
    KEEL_PRINTF(2);

/** Writes text to a file that appears whole or not at all: an old file of that name stays as it
 *  was until keel_writer_commit() succeeds. */
typedef struct keel_writer keel_writer;

KEEL_API keel_status keel_writer_open(const char *path, keel_writer **out);

/** printf, in the C locale. */
KEEL_API keel_status keel_writer_print(keel_writer *writer, const char *format, ...) KEEL_PRINTF(2);
KEEL_API keel_status keel_writer_commit(keel_writer *writer);

/** Release the writer, and discard its text unless it was committed. */
KEEL_API void keel_writer_close(keel_writer *writer);

KEEL_END_DECLS
#endif
