#include "io/number.h"

#include <errno.h>
#include <fcntl.h>
#include <keel/io.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

enum { BUFFER_BYTES = 1 << 18, LONGEST_WORD = 1023, END = -1 };

struct keel_reader {
    char *path;
    gzFile file;
    int64_t line;
    int64_t word_line; /* of the last word; 0 before the first */
    bool after_return; /* so that CR LF is one line end */
    bool ended;
    const unsigned char *at, *end;
    char word[LONGEST_WORD + 1];
    unsigned char buffer[BUFFER_BYTES];
};

static keel_status refill(keel_reader *r)
{
    int code, bytes = gzread(r->file, r->buffer, BUFFER_BYTES);
    r->at = r->buffer;
    r->end = r->buffer + keel__max(bytes, 0);
    r->ended = bytes <= 0;
    if (bytes > 0) return KEEL_OK;
    const char *cause = strerror(errno);
    gzerror(r->file, &code);
    if (code == Z_OK) return KEEL_OK;
    if (code == Z_ERRNO) return KEEL_FAIL(KEEL_ERR_IO, "%s: cannot read: %s", r->path, cause);
    if (code == Z_MEM_ERROR) return keel__out_of_host_memory(__func__);
    return keel_reader_fail(r, "the gzip data is %s", code == Z_BUF_ERROR ? "cut off" : "damaged");
}

static inline keel_status look(keel_reader *r, int *next)
{
    if (r->at == r->end && !r->ended) KEEL_PASS(refill(r));
    *next = r->at == r->end ? END : *r->at;
    return KEEL_OK;
}

static bool starts_with(const keel_reader *r, const char *bytes)
{
    return (size_t)(r->end - r->at) >= strlen(bytes) && memcmp(r->at, bytes, strlen(bytes)) == 0;
}

static keel_status start(keel_reader *r, const char *path)
{
    bool standard = strcmp(path, "-") == 0;
    r->line = 1;
    r->path = strdup(standard ? "standard input" : path);
    if (!r->path) return keel__out_of_host_memory(__func__);
    int file =
        standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return KEEL_FAIL(KEEL_ERR_IO, "%s: cannot open: %s", r->path, strerror(errno));
    r->file = gzdopen(file, "rb");
    if (!r->file) {
        close(file);
        return keel__out_of_host_memory(__func__);
    }
    KEEL_PASS(refill(r));
    if (starts_with(r, "\xef\xbb\xbf")) r->at += 3; /* UTF-8's byte-order mark */
    if (starts_with(r, "\xff\xfe") || starts_with(r, "\xfe\xff"))
        return keel_reader_fail(r, "the file is UTF-16; save it as UTF-8");
    if (starts_with(r, "BZh")) return keel_reader_fail(r, "the file is bzip2; unpack it first");
    return KEEL_OK;
}

keel_status keel_reader_open(const char *path, keel_reader **out)
{
    KEEL__CLEAR_OUT(out);
    KEEL__NOT_NULL(path);
    keel_reader *reader = NULL;
    KEEL_PASS(KEEL__HOST_NEW(reader, 1));
    keel_status status = start(reader, path);
    if (status == KEEL_OK)
        *out = reader;
    else
        keel_reader_close(reader);
    return status;
}

void keel_reader_close(keel_reader *reader)
{
    if (!reader) return;
    if (reader->file) gzclose(reader->file);
    free(reader->path);
    free(reader);
}

keel_status keel_reader_fail(const keel_reader *reader, const char *format, ...)
{
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    /* At the end of the file, the last line with anything on it is the one to show. */
    int64_t line = reader->ended && reader->word_line ? reader->word_line : reader->line;
    return KEEL_FAIL(KEEL_ERR_FORMAT, "%s:%" PRId64 ": %s", reader->path, line, cause);
}

static inline bool is_line_end(int c)
{
    return c == '\n' || c == '\r';
}

static inline bool is_space(int c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline keel_status skip_space(keel_reader *r, bool across_lines, int *next)
{
    for (;; r->at++) {
        KEEL_PASS(look(r, next));
        if (!is_space(*next)) break;
        if (is_line_end(*next) && !across_lines) {
            *next = '\n';
            return KEEL_OK;
        }
        r->line += *next == '\r' || (*next == '\n' && !r->after_return);
        r->after_return = *next == '\r';
    }
    r->after_return = false;
    return KEEL_OK;
}

keel_status keel_reader_peek(keel_reader *reader, bool across_lines, int *next)
{
    return skip_space(reader, across_lines, next);
}

keel_status keel_reader_skip_line(keel_reader *reader)
{
    for (int next;; reader->at++) {
        KEEL_PASS(look(reader, &next));
        if (next == END || is_line_end(next)) return KEEL_OK;
        reader->after_return = false;
    }
}

static keel_status read_word(keel_reader *r, const char *what)
{
    int next, length = 0;
    KEEL_PASS(skip_space(r, true, &next));
    if (next == END && !r->word_line) return keel_reader_fail(r, "the file is empty");
    if (next == END) return keel_reader_fail(r, "the file is cut off: %s is missing", what);
    r->word_line = r->line;
    while (next != END && !is_space(next)) {
        if (next < ' ' || next == 0x7f)
            return keel_reader_fail(r, "expected %s, but found the byte 0x%02x: this is not text",
                                    what, (unsigned)next);
        if (length == LONGEST_WORD)
            return keel_reader_fail(r, "expected %s, but found a word of over %d characters", what,
                                    LONGEST_WORD);
        r->word[length++] = (char)next;
        r->at++;
        KEEL_PASS(look(r, &next));
    }
    r->word[length] = '\0';
    return KEEL_OK;
}

keel_status keel_reader_word(keel_reader *reader, const char *what, const char **word)
{
    *word = reader->word;
    return read_word(reader, what);
}

keel_status keel_reader_integer(keel_reader *reader, const char *what, int64_t least, int64_t most,
                                int64_t *value)
{
    KEEL_PASS(read_word(reader, what));
    /* Tools that save a whole table as floats write 3 as 3.0 or 3.000e+00. */
    double real;
    bool whole = keel__parse_integer(reader->word, value);
    if (!whole && keel__parse_real(reader->word, &real) && fabs(real) < 0x1p53 &&
        real == floor(real)) {
        *value = (int64_t)real;
        whole = true;
    }
    if (whole && *value >= least && *value <= most) return KEEL_OK;
    return keel_reader_fail(reader,
                            "%s is \"%.60s\", not a whole number from %" PRId64 " to %" PRId64,
                            what, reader->word, least, most);
}

keel_status keel_reader_real(keel_reader *reader, const char *what, double *value)
{
    KEEL_PASS(read_word(reader, what));
    if (keel__parse_real(reader->word, value) && isfinite(*value)) return KEEL_OK;
    return keel_reader_fail(reader, "%s is \"%.60s\", not a finite number%s", what, reader->word,
                            strchr(reader->word, ',') ? " (write it with a point and no commas)"
                                                      : "");
}
