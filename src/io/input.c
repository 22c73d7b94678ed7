#include "io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static void stop(keel__input *in, keel_status status, const char *cause, const char *detail)
{
    if (in->status != KEEL_OK) return;
    in->status = status;
    snprintf(in->cause, sizeof in->cause, "%s%s", cause, detail);
}

static int64_t read_gzip(keel__input *in, char *to, int64_t size)
{
    int code, bytes = gzread(in->file, to, (unsigned)size);
    if (bytes == size) return bytes;
    const char *cause = strerror(errno);
    gzerror(in->file, &code);
    if (code == Z_ERRNO) stop(in, KEEL_ERR_IO, "cannot read: ", cause);
    if (code == Z_MEM_ERROR) stop(in, KEEL_ERR_MEMORY, "out of host memory", "");
    if (code != Z_OK)
        stop(in, KEEL_ERR_FORMAT, "the gzip data is ", code == Z_BUF_ERROR ? "cut off" : "damaged");
    return keel__max(bytes, 0);
}

static const char bzip2_magic[] = "BZh";
enum { MAGIC_BYTES = sizeof bzip2_magic - 1 };

#ifdef KEEL__BZIP2
#include <bzlib.h>

typedef struct keel__bzip2 {
    bz_stream stream;
    bool open; /* parallel packers write many streams, one after another */
    char packed[1 << 16];
} keel__bzip2;

static int64_t read_bzip2(keel__input *in, char *to, int64_t size)
{
    if (!in->bzip2 && (in->bzip2 = calloc(1, sizeof *in->bzip2)))
        in->bzip2->stream = (bz_stream){(char *)bzip2_magic, MAGIC_BYTES};
    keel__bzip2 *b = in->bzip2;
    if (!b) {
        stop(in, KEEL_ERR_MEMORY, "out of host memory", "");
        return 0;
    }
    bz_stream *s = &b->stream;
    s->next_out = to;
    s->avail_out = (unsigned)size;
    while (s->avail_out > 0 && in->status == KEEL_OK) {
        if (s->avail_in == 0)
            s->avail_in = (unsigned)read_gzip(in, s->next_in = b->packed, sizeof b->packed);
        bool exhausted = s->avail_in == 0;
        if (exhausted && !b->open) break;
        b->open = b->open || BZ2_bzDecompressInit(s, 0, 0) == BZ_OK;
        int code = b->open ? BZ2_bzDecompress(s) : BZ_MEM_ERROR;
        if (code == BZ_STREAM_END) b->open = BZ2_bzDecompressEnd(s) != BZ_OK;
        if (code == BZ_MEM_ERROR) stop(in, KEEL_ERR_MEMORY, "out of host memory", "");
        if (code < 0 || (code == BZ_OK && exhausted && s->avail_out > 0))
            stop(in, KEEL_ERR_FORMAT, "the bzip2 data is ", code < 0 ? "damaged" : "cut off");
    }
    return size - s->avail_out;
}

static void close_bzip2(keel__bzip2 *b)
{
    if (b && b->open) BZ2_bzDecompressEnd(&b->stream);
    free(b);
}
#else
static int64_t read_bzip2(keel__input *in, char *, int64_t)
{
    stop(in, KEEL_ERR_UNAVAILABLE, "the file is bzip2, but keel was built without libbz2", "");
    return 0;
}

#define close_bzip2 free
#endif

keel_status keel__input_open(const char *path, keel__input *in)
{
    bool standard = strcmp(path, "-") == 0;
    *in = (keel__input){strdup(standard ? "standard input" : path)};
    if (!in->name) return keel__out_of_host_memory(__func__);
    int file =
        standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return KEEL_FAIL(KEEL_ERR_IO, "%s: cannot open: %s", in->name, strerror(errno));
    struct stat about;
    if (fstat(file, &about) == 0 && S_ISREG(about.st_mode)) in->size = about.st_size;
    in->descriptor = file, in->position = -1;
    in->file = gzdopen(file, "rb");
    if (!in->file) close(file);
    return in->file && gzbuffer(in->file, 1 << 16) == 0 ? KEEL_OK
                                                        : keel__out_of_host_memory(__func__);
}

void keel__input_close(keel__input *in)
{
    close_bzip2(in->bzip2);
    if (in->file) gzclose(in->file);
    free(in->name);
}

static int64_t read_plain(keel__input *in, char *to, int64_t size)
{
    int64_t done = 0;
    for (ssize_t got = 1; done < size && got > 0; done += keel__max(got, 0)) {
        got = pread(in->descriptor, to + done, (size_t)(size - done), in->position + done);
        if (got < 0) stop(in, KEEL_ERR_IO, "cannot read: ", strerror(errno));
    }
    in->position += done;
    return done;
}

static int64_t read_first(keel__input *in, char *to, int64_t size)
{
    int64_t start = lseek(in->descriptor, 0, SEEK_CUR), done = read_gzip(in, to, MAGIC_BYTES);
    in->started = in->packed = true;
    if (done == MAGIC_BYTES && memcmp(to, bzip2_magic, MAGIC_BYTES) == 0)
        return read_bzip2(in, to, size);
    in->packed = !gzdirect(in->file);
    if (!in->packed && in->size > 0 && start >= 0) in->position = start + done;
    return done + (in->position >= 0 ? read_plain : read_gzip)(in, to + done, size - done);
}

int64_t keel__input_read(keel__input *in, char *to, int64_t size)
{
    if (in->status != KEEL_OK) return 0;
    if (!in->started) return read_first(in, to, size);
    return (in->position >= 0 ? read_plain : in->bzip2 ? read_bzip2 : read_gzip)(in, to, size);
}

bool keel__input_look_ahead(const keel__input *in, char *to, int64_t skipped, int64_t size)
{
    return pread(in->descriptor, to, (size_t)size, in->position + skipped) == size;
}

int64_t keel__input_position(const keel__input *in)
{
    return in->position >= 0 ? in->position : in->size > 0 ? gzoffset(in->file) : gztell(in->file);
}
