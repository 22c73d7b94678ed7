#include "io/number.h"
#include "io/table.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

struct keel_writer {
    int file;
    gzFile text; /* on a copy of `file`; plain or gzip */
    char path[PATH_MAX];
    char temporary[PATH_MAX + 64]; /* empty when there is none to rename or remove */
    bool replaces;                 /* the file is to take the place of `path` */
};

static keel_status cannot_write(const char *path)
{
    return KEEL_FAIL(errno == ENOMEM ? KEEL_ERR_MEMORY : KEEL_ERR_IO, "%s: cannot write: %s", path,
                     strerror(errno));
}

static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

/* Names the open file, or else makes one, beside `path`. */
static bool take_temporary_name(keel_writer *w, mode_t mode)
{
    static atomic_uint serial;
    char own[32];
    bool taken;
    snprintf(own, sizeof own, "/proc/self/fd/%d", w->file);
    do {
        snprintf(w->temporary, sizeof w->temporary, "%.*s.keel-%d-%u.tmp", folder_length(w->path),
                 w->path, (int)getpid(), serial++);
        taken = w->file >= 0 ? linkat(AT_FDCWD, own, AT_FDCWD, w->temporary, AT_SYMLINK_FOLLOW) == 0
                             : (w->file = open(w->temporary,
                                               O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)) >= 0;
    } while (!taken && errno == EEXIST);
    if (!taken) w->temporary[0] = '\0';
    return taken;
}

/* Leaves `file` negative, and errno set, if it fails. */
static void open_file(keel_writer *w, const char *path)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) { /* a pipe or a terminal, which has no content to lose */
        w->file = open(path, O_WRONLY | O_CLOEXEC);
        return;
    }
    /* Through a link it is the target that gets replaced. */
    if (exists && (access(path, W_OK) != 0 || !realpath(path, w->path))) return;
    mode_t mode = exists ? 0600 : 0666;
    w->replaces = true;
#ifdef O_TMPFILE /* a file with no name yet leaves nothing behind if the process is killed */
    char folder[PATH_MAX + 1];
    snprintf(folder, sizeof folder, "%.*s.", folder_length(w->path), w->path);
    if (access("/proc/self/fd", X_OK) == 0)
        w->file = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
#endif
    if (w->file < 0) take_temporary_name(w, mode);
    /* A file system that has no modes refuses this, and needs none. */
    if (w->file >= 0 && exists) fchmod(w->file, old.st_mode & 0777);
}

static bool ends_with(const char *path, const char *suffix)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, suffix) == 0;
}

static keel_status start(keel_writer *w, const char *path)
{
    bool standard = strcmp(path, "-") == 0;
    w->file = -1;
    KEEL_PASS(keel__numbers_prepare());
    KEEL__REQUIRE(path[0], "the name of the file to write is empty");
    KEEL__REQUIRE(snprintf(w->path, PATH_MAX, "%s", standard ? "standard output" : path) < PATH_MAX,
                  "the path is too long");
    KEEL__REQUIRE(!ends_with(path, ".bz2"), "%s: keel writes plain text or .gz, not bzip2", path);
    if (standard)
        w->file = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    else
        open_file(w, path);
    int copy = w->file < 0 ? -1 : fcntl(w->file, F_DUPFD_CLOEXEC, 0);
    if (copy < 0) return cannot_write(path);
    w->text = gzdopen(copy, ends_with(path, ".gz") ? "w1" : "wT");
    if (!w->text) close(copy);
    return w->text ? KEEL_OK : keel__out_of_host_memory(__func__);
}

keel_status keel_writer_open(const char *path, keel_writer **out)
{
    KEEL__CLEAR_OUT(out);
    KEEL__NOT_NULL(path);
    keel_writer *writer = NULL;
    KEEL_PASS(KEEL__HOST_NEW(writer, 1));
    keel_status status = start(writer, path);
    if (status == KEEL_OK)
        *out = writer;
    else
        keel_writer_close(writer);
    return status;
}

/* After a failure the text has a hole, and so must never be committed. */
static keel_status put(keel_writer *w, const char *text, int length)
{
    if (length >= 0 && gzwrite(w->text, text, (unsigned)length) == length) return KEEL_OK;
    keel_status status = cannot_write(w->path);
    gzclose(w->text);
    w->text = NULL;
    return status;
}

#define REQUIRE_OPEN(writer)                                                                       \
    KEEL__REQUIRE((writer) && (writer)->text, "the writer is NULL, committed or has failed")

keel_status keel_writer_print(keel_writer *writer, const char *format, ...)
{
    REQUIRE_OPEN(writer);
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    locale_t previous = uselocale(keel__c_locale());
    int length = vasprintf(&text, format, arguments);
    uselocale(previous);
    va_end(arguments);
    keel_status status = put(writer, text, length);
    if (length >= 0) free(text);
    return status;
}

enum { PIECES = 64, PIECE_ROWS = 2048 };

typedef struct printing {
    const keel_table *table;
    int64_t first, end;
    char *text;
    int length[PIECES];
} printing;

static char *piece_text(const printing *p, int piece)
{
    return p->text + (int64_t)piece * PIECE_ROWS * p->table->width * KEEL__NUMBER_BYTES;
}

static void print_piece(void *context, int piece)
{
    printing *p = context;
    const keel_field *fields = p->table->fields, *last = fields + p->table->width - 1;
    int64_t first = p->first + (int64_t)piece * PIECE_ROWS;
    char *at = piece_text(p, piece);
    for (int64_t row = first; row < keel__min(first + PIECE_ROWS, p->end); row++) {
        for (const keel_field *f = fields; f <= last; f++) {
            int64_t i = keel__field_at(f, row);
            at = f->values ? keel__print_real(at, f->values[i])
                           : keel__print_integer(at, f->indices[i] + f->least);
            *at++ = f == last ? '\n' : ' ';
        }
    }
    p->length[piece] = (int)(at - piece_text(p, piece));
}

static keel_status check_rows(const keel_writer *w, const keel_table *table, int64_t count)
{
    for (const keel_field *f = table->fields; f < table->fields + table->width; f++) {
        for (int64_t row = 0; row < count; row++) {
            int64_t i = keel__field_at(f, row);
            if (f->values ? isfinite(f->values[i])
                          : f->indices[i] >= 0 && f->indices[i] + f->least <= f->most)
                continue;
            return KEEL_FAIL(f->values ? KEEL_ERR_NUMERIC : KEEL_ERR_ARG,
                             "%s: %s is %s in number %" PRId64 " of the %s", w->path, f->what,
                             f->values ? "not finite" : "out of range", row, table->what);
        }
    }
    return KEEL_OK;
}

keel_status keel_writer_rows(keel_writer *writer, const keel_table *table, int64_t count)
{
    REQUIRE_OPEN(writer);
    KEEL_PASS(keel__table_check(table, count));
    KEEL_PASS(check_rows(writer, table, count));
    keel_status status = KEEL_OK;
    const int64_t most = (int64_t)PIECES * PIECE_ROWS;
    printing p = {table, 0, count};
    KEEL_PASS(KEEL__HOST_NEW(p.text, keel__min(count, most) * table->width * KEEL__NUMBER_BYTES));
    for (; p.first < count; p.first += most) {
        int pieces = (int)keel__min(PIECES, keel__divide_up(count - p.first, PIECE_ROWS));
        KEEL_TRY(keel__for_each_piece(pieces, print_piece, &p));
        for (int i = 0; i < pieces; i++) KEEL_TRY(put(writer, piece_text(&p, i), p.length[i]));
    }
done:
    free(p.text);
    return status;
}

keel_status keel_writer_commit(keel_writer *writer)
{
    REQUIRE_OPEN(writer);
    int closed = gzclose(writer->text);
    writer->text = NULL;
    if (closed != Z_OK) return cannot_write(writer->path);
    if (writer->replaces &&
        (fsync(writer->file) != 0 || (!writer->temporary[0] && !take_temporary_name(writer, 0)) ||
         rename(writer->temporary, writer->path) != 0))
        return cannot_write(writer->path);
    writer->temporary[0] = '\0';
    return KEEL_OK;
}

void keel_writer_close(keel_writer *writer)
{
    if (!writer) return;
    if (writer->text) gzclose(writer->text);
    if (writer->file >= 0) close(writer->file);
    if (writer->temporary[0]) unlink(writer->temporary);
    free(writer);
}
