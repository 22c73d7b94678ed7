/* What keel's programs share: options, exit statuses and JSON. */
#ifndef KEEL_CLI_PROGRAM_H
#define KEEL_CLI_PROGRAM_H

#include <keel.h>

KEEL_BEGIN_DECLS

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_NOT_CONVERGED = 3 };

#define LENGTH(array) ((int)(sizeof(array) / sizeof(typeof(*(array)))))

/* An option sets the one of `flag`, `text`, `integer` and `real` that is not NULL. Numbers may not
 * be negative. */
typedef struct option_spec {
    const char *name;
    char letter;
    bool *flag;
    const char **text;
    int64_t *integer;
    double *real;
} option;

typedef struct command_line {
    const char *usage;
    const option *options;
    int option_count;
    int least_operands, most_operands;
} command_line;

/* Returns the operands, ended by NULL. Exits after --help or --version, or on a usage error. */
char **parse_arguments(int argc, char **argv, const command_line *line);

[[noreturn]] void usage_error(const char *format, ...) KEEL_PRINTF(1);

/* The value of --device. `auto` is settled by choose_device(), once the job's size is known. */
typedef struct device_choice {
    bool automatic;
    keel_device device;
} device_choice;

/* Exits if the text is no device. Fails if the device is missing. */
keel_status parse_device(const char *text, device_choice *choice);
keel_device choose_device(device_choice choice, double bytes_moved);

/* Prints the error if there is one, and gives the exit status. */
int finish(keel_status status);

/* For a short program: runs `work` on a new stream of the named device, and gives the exit status.
 */
int run_on_device(const char *device, keel_status (*work)(keel_stream *stream));

/* Points `pointer` at `count` zeroed elements, and gives a status. */
#define NEW_ARRAY(pointer, count)                                                                  \
    (((pointer) = calloc((size_t)(count) + 1, sizeof *(pointer)))                                  \
         ? KEEL_OK                                                                                 \
         : KEEL_FAIL(KEEL_ERR_MEMORY, "out of host memory"))

/* Whether the path is "-". It may be NULL. */
bool is_standard(const char *path);

/* Finds out before a long job that its result could not be written. The path may be NULL. */
keel_status check_writable(const char *path);

/* keel_mtx_read(), showing its progress. */
keel_status read_matrix(const char *path, keel_triplets *out);

/* The length of the well-formed UTF-8 character at `c`, or 0. */
int character_length(const unsigned char *c);

/* JSON on standard output. `key` is NULL at the top and within an array. The outermost value ends
 * its line. */
void json_open(const char *key, char bracket);
void json_close(char bracket);
void json_text(const char *key, const char *text); /* NULL is null */
void json_real(const char *key, double value);     /* what is not finite is null */
void json_integer(const char *key, int64_t value);
void json_bool(const char *key, bool value);

KEEL_END_DECLS
#endif
