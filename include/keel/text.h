/* Files of words and numbers, whatever their line ends and the process's locale. */
#ifndef KEEL_TEXT_H
#define KEEL_TEXT_H

#include <keel/status.h>

KEEL_BEGIN_DECLS

/* ---- Tables: many rows of a few numbers, which are read and written on all threads */

/** One number of each row, and the host array for it: `values` or `indices`. */
typedef struct keel_field {
    const char *what; /**< its name in messages */
    double *values;
    int32_t *indices;    /**< counted from 0 in memory, and from `least` in the file */
    int64_t least, most; /**< of an index */
    int step;            /**< elements from one row to the next; default 1 */
} keel_field;

enum { KEEL_MAX_FIELDS = 8 };

typedef struct keel_reader keel_reader;

typedef struct keel_table {
    const char *what; /**< the rows' name in messages, in the plural */
    int64_t rows;
    int width;
    keel_field fields[KEEL_MAX_FIELDS];
    bool by_lines; /**< each row has a line to itself, and lines that start with % are comments */
    /** NULL, or refuses a row, as the file has it, by keel_reader_fail(). Called from many threads,
     *  in any order, and also on text that turns out to be no row. */
    keel_status (*check)(const void *context, const keel_reader *reader, const double *row);
    const void *context;
    int64_t reserved[4];
} keel_table;

/* ---- Reading. Errors give "path:line: cause", and each `what` names the expected item there. */

typedef struct keel_read_options {
    /** Called every few megabytes, on the caller's thread; returns false to cancel. The counts are
     *  of the file as stored. `size` is 0 for a pipe. */
    bool (*progress)(void *context, int64_t done, int64_t size);
    void *progress_context;
    int64_t reserved[6];
} keel_read_options;

/** The file may be plain, gzip or bzip2, whatever its name.
 *  @param path  "-" is standard input */
KEEL_API keel_status keel_reader_open(const char *path, const keel_read_options *options,
                                      keel_reader **out);
KEEL_API void keel_reader_close(keel_reader *reader);

/** Refuse a header at once if the rest of the file is too short for this many numbers, or if the
 *  machine has less than `bytes` of memory. */
KEEL_API keel_status keel_reader_expect(const keel_reader *reader, double numbers, double bytes);

/** Skip blanks, and line ends too if `across_lines`. *next is then the next character, which stays
 *  unread: '\n' at the end of a line, -1 at the end of the file. */
KEEL_API keel_status keel_reader_peek(keel_reader *reader, bool across_lines, int *next);

/** The same across lines, skipping those that start with `comment` too. */
KEEL_API keel_status keel_reader_skip_comments(keel_reader *reader, char comment, int *next);

/** Fail unless the line goes on, or unless it ends. */
KEEL_API keel_status keel_reader_within_line(keel_reader *reader, const char *what);
KEEL_API keel_status keel_reader_end_line(keel_reader *reader);

/** The next word, on this line or a later one; valid until the reader's next call. */
KEEL_API keel_status keel_reader_word(keel_reader *reader, const char *what, const char **word);

/** The next word as an integer from `least` to `most`. */
KEEL_API keel_status keel_reader_integer(keel_reader *reader, const char *what, int64_t least,
                                         int64_t most, int64_t *value);

/** The next word as a finite decimal number, correctly rounded. */
KEEL_API keel_status keel_reader_real(keel_reader *reader, const char *what, double *value);

/** The next `count` rows, into the start of the table's arrays; `done` were read before. */
KEEL_API keel_status keel_reader_rows(keel_reader *reader, const keel_table *table, int64_t done,
                                      int64_t count);

/** Set the error message, after the path and the line. Returns KEEL_ERR_FORMAT. */
KEEL_API keel_status keel_reader_fail(const keel_reader *reader, const char *format, ...)
    KEEL_PRINTF(2);

/* ---- Writing */

/** A file that appears whole or not at all: an old file of that name stays as it was until
 *  keel_writer_commit() succeeds. */
typedef struct keel_writer keel_writer;

/** @param path  "-" is standard output; a name that ends in .gz gets gzip */
KEEL_API keel_status keel_writer_open(const char *path, keel_writer **out);

/** printf, in the C locale. */
KEEL_API keel_status keel_writer_print(keel_writer *writer, const char *format, ...) KEEL_PRINTF(2);

/** The first `count` rows of the table's arrays, one to a line, so that they read back bit for bit.
 *  @return KEEL_ERR_NUMERIC if a value is not finite */
KEEL_API keel_status keel_writer_rows(keel_writer *writer, const keel_table *table, int64_t count);
KEEL_API keel_status keel_writer_commit(keel_writer *writer);

/** Release the writer, and discard its text unless it was committed. */
KEEL_API void keel_writer_close(keel_writer *writer);

KEEL_END_DECLS
#endif
