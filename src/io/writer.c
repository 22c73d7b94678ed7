#include "io/number.h"

#include <errno.h>
#include <fcntl.h>
#include <keel/io.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct keel_writer {
    FILE *file;
    char path[PATH_MAX];
    char temporary[PATH_MAX + 64]; /* empty when there is none to rename or remove */
};

static keel_status cannot_write(const char *path)
{
    return KEEL_FAIL(KEEL_ERR_IO, "%s: cannot write: %s", path, strerror(errno));
}

static keel_status start(keel_writer *w, const char *path)
{
    static atomic_uint serial;
    struct stat old;
    bool exists = stat(path, &old) == 0;
    /* Through a link it is the target that gets replaced. */
    if (!(exists && S_ISREG(old.st_mode) && realpath(path, w->path)))
        KEEL__REQUIRE(snprintf(w->path, sizeof w->path, "%s", path) < PATH_MAX,
                      "the path is too long");

    if (exists && !S_ISREG(old.st_mode)) { /* a pipe or a terminal, which has no content to lose */
        w->file = fopen(path, "we");
        return w->file ? KEEL_OK : cannot_write(path);
    }
    if (exists && access(path, W_OK) != 0) return cannot_write(path);
    const char *slash = strrchr(w->path, '/');
    do {
        snprintf(w->temporary, sizeof w->temporary, "%.*s.keel-%d-%u.tmp",
                 slash ? (int)(slash + 1 - w->path) : 0, w->path, (int)getpid(), serial++);
        w->file = fopen(w->temporary, "wxe");
    } while (!w->file && errno == EEXIST);
    if (!w->file) {
        w->temporary[0] = '\0';
        return cannot_write(path);
    }
    return !exists || fchmod(fileno(w->file), old.st_mode & 0777) == 0 ? KEEL_OK
                                                                       : cannot_write(path);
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

keel_status keel_writer_print(keel_writer *writer, const char *format, ...)
{
    KEEL__REQUIRE(writer && writer->file, "the writer is NULL or already committed");
    va_list arguments;
    va_start(arguments, format);
    locale_t previous = uselocale(keel__c_locale());
    int written = vfprintf(writer->file, format, arguments);
    uselocale(previous);
    va_end(arguments);
    return written < 0 ? cannot_write(writer->path) : KEEL_OK;
}

keel_status keel_writer_commit(keel_writer *writer)
{
    KEEL__REQUIRE(writer && writer->file, "the writer is NULL or already committed");
    bool renaming = writer->temporary[0];
    if (fflush(writer->file) != 0 || ferror(writer->file) ||
        (renaming && fsync(fileno(writer->file)) != 0))
        return cannot_write(writer->path);
    int closed = fclose(writer->file);
    writer->file = NULL;
    if (closed != 0 || (renaming && rename(writer->temporary, writer->path) != 0))
        return cannot_write(writer->path);
    writer->temporary[0] = '\0';
    return KEEL_OK;
}

void keel_writer_close(keel_writer *writer)
{
    if (!writer) return;
    if (writer->file) fclose(writer->file);
    if (writer->temporary[0]) unlink(writer->temporary);
    free(writer);
}
