#include "io/reader.h"

#include <errno.h>
#include <keel/runtime.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    FIRST_BYTES = KEEL__PIECE_BYTES / 4 +
                  KEEL__LONGEST_WORD,    /* few, so that a bad header is refused at once */
    HEAD_ROOM = KEEL__LONGEST_WORD + 65, /* before a block, for the end of the last one */
    TAIL_ROOM = KEEL__READ_PAST + 1
};

static int64_t next_block_bytes(const keel__text *t)
{
    return t->taken_bytes == 0 ? FIRST_BYTES : t->block_bytes;
}

int keel__text_ahead_tasks(keel__text *t)
{
    t->pieces_ahead = 0;
    if (t->next_bytes >= 0) return 0;
    return t->input.position < 0 ? 1 : (int)(t->block_bytes / KEEL__PIECE_BYTES);
}

void keel__text_run_ahead(keel__text *t, int task)
{
    int64_t at = (int64_t)task * KEEL__PIECE_BYTES;
    if (t->input.position < 0)
        keel__text_read_ahead(t);
    else
        t->pieces_ahead +=
            keel__input_look_ahead(&t->input, t->next + HEAD_ROOM + at, at, KEEL__PIECE_BYTES);
}

void keel__text_read_ahead(keel__text *t)
{
    if (t->next_bytes >= 0) return;
    if ((int64_t)t->pieces_ahead * KEEL__PIECE_BYTES == t->block_bytes)
        t->input.position += t->next_bytes = t->block_bytes;
    else
        t->next_bytes = keel__input_read(&t->input, t->next + HEAD_ROOM, next_block_bytes(t));
    t->pieces_ahead = 0;
}

static keel_status fail_as_input_did(const keel_reader *r)
{
    const keel__input *in = &r->text->input;
    if (in->status == KEEL_OK) return KEEL_OK;
    if (in->status == KEEL_ERR_FORMAT) return keel_reader_fail(r, "%s", in->cause);
    return KEEL_FAIL(in->status, "%s: %s", in->name, in->cause);
}

keel_status keel__reader_refill(keel_reader *r)
{
    keel__text *t = r->text;
    if (r->last_block) return t ? fail_as_input_did(r) : KEEL_OK;
    keel__text_read_ahead(t);
    char *block = t->next;
    size_t left = (size_t)(r->end - r->at);
    r->at = (char *)memcpy(block + HEAD_ROOM - left - 1, r->at - 1, left + 1) + 1;
    r->end = memset(block + HEAD_ROOM + t->next_bytes, 0, TAIL_ROOM);
    r->last_block = t->next_bytes < next_block_bytes(t);
    t->taken_bytes += t->next_bytes;
    t->next = t->block;
    t->block = block;
    t->next_bytes = r->last_block ? 0 : -1;

    const keel_read_options *o = &t->options;
    if (o->progress &&
        !o->progress(o->progress_context, keel__input_position(&t->input), t->input.size))
        return KEEL_FAIL(KEEL_ERR_CANCELLED, "%s: the progress callback cancelled the reading",
                         t->input.name);
    return r->at == r->end ? fail_as_input_did(r) : KEEL_OK;
}

static bool starts_with(const keel_reader *r, const char *bytes)
{
    return strncmp(r->at, bytes, strlen(bytes)) == 0;
}

static keel_status start(keel_reader *r, const char *path, const keel_read_options *options)
{
    keel_device_properties cpu;
    KEEL_PASS(keel_device_get_properties(KEEL_CPU, &cpu));
    KEEL_PASS(keel__numbers_prepare());
    KEEL_PASS(KEEL__HOST_NEW(r->text, 1));
    keel__text *t = r->text;
    if (options) t->options = *options;
    KEEL_PASS(keel__input_open(path, &t->input));
    t->block_bytes = keel__min(4L * cpu.processors, 64) * KEEL__PIECE_BYTES;
    t->block = malloc((size_t)t->block_bytes + HEAD_ROOM + TAIL_ROOM);
    t->next = malloc((size_t)t->block_bytes + HEAD_ROOM + TAIL_ROOM);
    if (!t->block || !t->next) return keel__out_of_host_memory(__func__);
    t->next_bytes = -1;
    t->block[0] = '\n';
    *r = (keel_reader){t->block + 1, t->block + 1, .line = 1, .text = t};

    KEEL_PASS(keel__reader_refill(r));
    if (starts_with(r, "\xef\xbb\xbf")) r->at += 3; /* UTF-8's byte-order mark */
    if (starts_with(r, "\xff\xfe") || starts_with(r, "\xfe\xff"))
        return keel_reader_fail(r, "the file is UTF-16; save it as UTF-8");
    if (r->end - r->at > 262 && strncmp(r->at + 257, "ustar", 5) == 0 && r->at[99] == '\0')
        return keel_reader_fail(r, "the file is a tar archive; extract it first");
    return KEEL_OK;
}

keel_status keel_reader_open(const char *path, const keel_read_options *options, keel_reader **out)
{
    KEEL__CLEAR_OUT(out);
    KEEL__NOT_NULL(path);
    keel_reader *reader = NULL;
    KEEL_PASS(KEEL__HOST_NEW(reader, 1));
    keel_status status = start(reader, path, options);
    if (status == KEEL_OK)
        *out = reader;
    else
        keel_reader_close(reader);
    return status;
}

void keel_reader_close(keel_reader *reader)
{
    if (reader && reader->text) {
        keel__input_close(&reader->text->input);
        free(reader->text->block);
        free(reader->text->next);
        free(reader->text->scratch);
        free(reader->text);
    }
    free(reader);
}

keel_status keel_reader_fail(const keel_reader *reader, const char *format, ...)
{
    if (!reader->text) return KEEL_ERR_FORMAT;
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    /* At the end of the file, the last line with anything on it is the one to show. */
    bool ended = reader->last_block && reader->at == reader->end;
    return KEEL_FAIL(KEEL_ERR_FORMAT, "%s:%" PRId64 ": %s", reader->text->input.name,
                     ended && reader->word_line ? reader->word_line : reader->line, cause);
}

keel_status keel_reader_expect(const keel_reader *reader, double numbers, double bytes)
{
    KEEL__NOT_NULL(reader);
    const keel__text *t = reader->text;
    bool measured = reader->last_block ? t->input.status == KEEL_OK
                                       : !t->input.packed && t->input.size >= t->taken_bytes;
    int64_t left =
        reader->end - reader->at + (reader->last_block ? 0 : t->input.size - t->taken_bytes);
    if (measured && 2 * numbers > (double)left + 1)
        return keel_reader_fail(reader,
                                "the file is cut off: the header promises %.0f numbers, but only "
                                "%" PRId64 " bytes follow",
                                numbers, left);
    keel_device_properties cpu;
    KEEL_PASS(keel_device_get_properties(KEEL_CPU, &cpu));
    if (bytes <= (double)cpu.memory_bytes) return KEEL_OK;
    keel_reader_fail(reader,
                     "the header promises %.1f GiB of data, but there are %.1f GiB of memory",
                     bytes / (1 << 30), (double)cpu.memory_bytes / (1 << 30));
    return KEEL_ERR_MEMORY;
}

keel_status keel__reader_skip_line(keel_reader *r)
{
    for (;; r->at++) {
        if (r->at == r->end) KEEL_PASS(keel__reader_refill(r));
        if (r->at == r->end || keel__is_line_end(*r->at)) return KEEL_OK;
    }
}

/* Steps over a word, and gives its start. It stays in the block until the next refill. */
static keel_status take_word(keel_reader *r, const char *what, const char **word)
{
    int next;
    KEEL_PASS(keel__reader_peek(r, true, &next));
    if (next == KEEL__END && !r->word_line) return keel_reader_fail(r, "the file is empty");
    if (next == KEEL__END) return keel_reader_fail(r, "the file is cut off: %s is missing", what);
    if (r->end - r->at <= KEEL__LONGEST_WORD && !r->last_block) KEEL_PASS(keel__reader_refill(r));
    r->word_line = r->line;
    for (*word = r->at; r->at < r->end && !keel__is_space(*r->at); r->at++) {
        unsigned char c = (unsigned char)*r->at;
        if (c < ' ' || c == 0x7f)
            return keel_reader_fail(r, "expected %s, but found the byte 0x%02x: this is not text",
                                    what, (unsigned)c);
        if (c == 0xa0 && r->at[-1] == '\xc2')
            return keel_reader_fail(r, "there is a no-break space; use plain spaces");
        if (r->at - *word == KEEL__LONGEST_WORD)
            return keel_reader_fail(r, "expected %s, but found a word of over %d characters", what,
                                    KEEL__LONGEST_WORD);
    }
    return r->at == r->end ? keel__reader_refill(r) : KEEL_OK;
}

/* The arguments of "%.*s" that show the word which was just taken. */
#define SHOWN(r, word) (int)keel__min((r)->at - (word), 60), (word)

keel_status keel__reader_refuse_rest_of_line(keel_reader *r)
{
    const char *word = "";
    KEEL_PASS(take_word(r, "the end of the line", &word));
    return keel_reader_fail(r, "expected the end of the line, but found \"%.*s\"", SHOWN(r, word));
}

keel_status keel__reader_odd_integer(keel_reader *r, const char *what, int64_t least, int64_t most,
                                     int64_t *value)
{
    const char *word = "";
    char *end = NULL;
    double real;
    KEEL_PASS(take_word(r, what, &word));
    errno = 0;
    *value = strtoll_l(word, &end, 10, keel__c_locale());
    bool whole = end == r->at && errno == 0;
    /* Tools that save a whole table as floats write 3 as 3.0 or 3.000e+00. */
    if (!whole && keel__parse_real(word, &real) == r->at && fabs(real) < 0x1p53) {
        *value = (int64_t)real;
        whole = real == floor(real);
    }
    if (whole && *value >= least && *value <= most) return KEEL_OK;
    return keel_reader_fail(r, "%s is \"%.*s\", not a whole number from %" PRId64 " to %" PRId64,
                            what, SHOWN(r, word), least, most);
}

keel_status keel__reader_odd_real(keel_reader *r, const char *what, double *value)
{
    const char *word = "";
    KEEL_PASS(take_word(r, what, &word));
    if (keel__parse_real(word, value) == r->at && isfinite(*value)) return KEEL_OK;
    return keel_reader_fail(
        r, "%s is \"%.*s\", not a finite number%s", what, SHOWN(r, word),
        memchr(word, ',', (size_t)(r->at - word)) ? " (write it with a point and no commas)" : "");
}

keel_status keel_reader_peek(keel_reader *reader, bool across_lines, int *next)
{
    return keel__reader_peek(reader, across_lines, next);
}

keel_status keel_reader_skip_comments(keel_reader *reader, char comment, int *next)
{
    return keel__reader_skip_comments(reader, comment, next);
}

keel_status keel_reader_within_line(keel_reader *reader, const char *what)
{
    return keel__reader_within_line(reader, what);
}

keel_status keel_reader_end_line(keel_reader *reader)
{
    return keel__reader_end_line(reader);
}

keel_status keel_reader_word(keel_reader *reader, const char *what, const char **word)
{
    const char *start = "";
    KEEL_PASS(take_word(reader, what, &start));
    *word = reader->text->word;
    snprintf(reader->text->word, sizeof reader->text->word, "%.*s", (int)(reader->at - start),
             start);
    return KEEL_OK;
}

keel_status keel_reader_integer(keel_reader *reader, const char *what, int64_t least, int64_t most,
                                int64_t *value)
{
    return keel__reader_odd_integer(reader, what, least, most, value);
}

keel_status keel_reader_real(keel_reader *reader, const char *what, double *value)
{
    return keel__reader_odd_real(reader, what, value);
}
