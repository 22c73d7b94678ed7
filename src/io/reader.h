/* A reader from the inside: a cursor in a block of text. The steps that a table repeats are inline.
 */
#ifndef KEEL_IO_READER_H
#define KEEL_IO_READER_H

#include "io/input.h"
#include "io/number.h"

#include <keel/text.h>
#include <stdatomic.h>

enum { KEEL__END = -1 };

/* The file behind a reader. One block is parsed while the next is read. */
typedef struct keel__text {
    keel__input input;
    keel_read_options options;
    int64_t block_bytes, taken_bytes;
    char *block, *next;
    int64_t next_bytes;      /* -1 until it has been read */
    atomic_int pieces_ahead; /* of a plain file, that are in `next` */
    double *scratch;         /* for the numbers of a block; each takes two bytes of text or more */
    char word[KEEL__LONGEST_WORD + 1];
} keel__text;

struct keel_reader {
    const char *at, *end; /* at[-1] and KEEL__READ_PAST bytes after *end are there too */
    int64_t line;
    int64_t word_line; /* of the last word; 0 before the first */
    bool last_block;
    keel__text *text; /* NULL for a trial on a piece of a block, whose failures set no message */
};

/* Reading the next block takes this many tasks, which threads may run at once. The last call ends
 * it; if that is all there is, it does the whole. */
int keel__text_ahead_tasks(keel__text *text);
void keel__text_run_ahead(keel__text *text, int task);
void keel__text_read_ahead(keel__text *text);

/* Moves on to the next block, with what is left of this one. At the end of the file, gives the
 * error that ended it, if any. */
keel_status keel__reader_refill(keel_reader *r);

/* The slow ways, for all that is not a plain number. */
keel_status keel__reader_odd_integer(keel_reader *r, const char *what, int64_t least, int64_t most,
                                     int64_t *value);
keel_status keel__reader_odd_real(keel_reader *r, const char *what, double *value);
keel_status keel__reader_skip_line(keel_reader *r);
keel_status keel__reader_refuse_rest_of_line(keel_reader *r);

static inline bool keel__is_line_end(int c)
{
    return c == '\n' || c == '\r';
}

static inline bool keel__is_space(int c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static KEEL_FORCE_INLINE keel_status keel__reader_peek(keel_reader *r, bool across_lines, int *next)
{
    for (;; r->at++) {
        if (r->at == r->end) KEEL_PASS(keel__reader_refill(r));
        *next = r->at == r->end ? KEEL__END : (unsigned char)*r->at;
        if (!keel__is_space(*next)) return KEEL_OK;
        if (!keel__is_line_end(*next)) continue;
        if (!across_lines) break;
        r->line += *next == '\r' || r->at[-1] != '\r';
    }
    *next = '\n';
    return KEEL_OK;
}

static KEEL_FORCE_INLINE keel_status keel__reader_skip_comments(keel_reader *r, char comment,
                                                                int *next)
{
    for (;;) {
        KEEL_PASS(keel__reader_peek(r, true, next));
        if (*next != comment) return KEEL_OK;
        KEEL_PASS(keel__reader_skip_line(r));
    }
}

static KEEL_FORCE_INLINE keel_status keel__reader_within_line(keel_reader *r, const char *what)
{
    int next;
    KEEL_PASS(keel__reader_peek(r, false, &next));
    return next == '\n' ? keel_reader_fail(r, "the line ends without %s", what) : KEEL_OK;
}

static KEEL_FORCE_INLINE keel_status keel__reader_end_line(keel_reader *r)
{
    int next;
    KEEL_PASS(keel__reader_peek(r, false, &next));
    return next == '\n' || next == KEEL__END ? KEEL_OK : keel__reader_refuse_rest_of_line(r);
}

/* Steps over the word at the cursor if it ends at `end`. The 0 after a block is no space, so a word
 * that may go on in the next is left to the slow way. */
static KEEL_FORCE_INLINE bool keel__reader_accept(keel_reader *r, const char *end)
{
    if (!keel__is_space(*end)) return false;
    r->at = end;
    r->word_line = r->line;
    return true;
}

/* These two start at a word, or at the end of the file. */

static KEEL_FORCE_INLINE keel_status keel__reader_integer(keel_reader *r, const char *what,
                                                          int64_t least, int64_t most,
                                                          int64_t *value)
{
    uint64_t size = 0;
    const char *end = keel__take_digits(r->at, &size);
    *value = (int64_t)size;
    bool plain =
        r->at < r->end && end > r->at && end - r->at <= 18 && *value >= least && *value <= most;
    return plain && keel__reader_accept(r, end)
               ? KEEL_OK
               : keel__reader_odd_integer(r, what, least, most, value);
}

static KEEL_FORCE_INLINE keel_status keel__reader_real(keel_reader *r, const char *what,
                                                       double *value)
{
    const char *end = r->at < r->end ? keel__parse_real(r->at, value) : NULL;
    return end && isfinite(*value) && keel__reader_accept(r, end)
               ? KEEL_OK
               : keel__reader_odd_real(r, what, value);
}

#endif
