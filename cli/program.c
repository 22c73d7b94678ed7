#include "program.h"

#include "status_line.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

keel_status parse_device(const char *text, device_choice *choice)
{
    *choice = (device_choice){.automatic = strcasecmp(text, "auto") == 0, .device = KEEL_CPU};
    if (!choice->automatic && keel_device_parse(text, &choice->device) != KEEL_OK)
        usage_error("%s, or auto", keel_last_error());
    return keel_device_validate(choice->device);
}

keel_device choose_device(device_choice choice, double bytes_moved)
{
    return choice.automatic ? keel_device_for_job(bytes_moved) : choice.device;
}

int finish(keel_status status)
{
    status_line_clear();
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == KEEL_OK)
        status = KEEL_FAIL(KEEL_ERR_IO, "cannot write to standard output: %s", strerror(errno));
    if (status == KEEL_OK) return EXIT_DONE;
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, keel_last_error());
    return status == KEEL_ERR_CONVERGENCE ? EXIT_NOT_CONVERGED : EXIT_FAILED;
}

int run_on_device(const char *device, keel_status (*work)(keel_stream *stream))
{
    keel_status status;
    keel_stream *stream = NULL;
    device_choice choice;
    KEEL_TRY(parse_device(device, &choice));
    KEEL_TRY(keel_stream_create(choose_device(choice, 0), &stream));
    KEEL_TRY(work(stream));
done:
    keel_stream_destroy(stream);
    return finish(status);
}

int character_length(const unsigned char *c)
{
    if (c[0] < 0x80) return 1;
    if (c[0] < 0xc2 || c[0] > 0xf4) return 0;
    int length = c[0] < 0xe0 ? 2 : c[0] < 0xf0 ? 3 : 4;
    int low = c[0] == 0xe0 ? 0xa0 : c[0] == 0xf0 ? 0x90 : 0x80;
    int high = c[0] == 0xed ? 0x9f : c[0] == 0xf4 ? 0x8f : 0xbf;
    for (int i = 1; i < length; i++, low = 0x80, high = 0xbf)
        if (c[i] < low || c[i] > high) return 0;
    return length;
}

bool is_standard(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

keel_status check_writable(const char *path)
{
    struct stat about;
    keel_writer *writer = NULL;
    bool is_pipe = path && stat(path, &about) == 0 && S_ISFIFO(about.st_mode); /* it would close */
    keel_status status = path && !is_pipe ? keel_writer_open(path, &writer) : KEEL_OK;
    keel_writer_close(writer);
    return status;
}

keel_status read_matrix(const char *path, keel_triplets *out)
{
    keel_read_options options = showing_progress(path);
    return keel_mtx_read(path, &options, out);
}
