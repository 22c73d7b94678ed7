#include "program.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_OPTIONS = 24, FIRST_CODE = 256, HELP = 'h', VERSION = 'V' };

void usage_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    vfprintf(stderr, format, arguments);
    fprintf(stderr, " (see --help)\n");
    va_end(arguments);
    exit(EXIT_USAGE);
}

static void set_option(const option *o, const char *value)
{
    char *end = NULL;
    errno = 0;
    if (o->flag) *o->flag = true;
    if (o->text) *o->text = value;
    if (o->integer) *o->integer = strtoll(value, &end, 10);
    if (o->real) *o->real = strtod(value, &end);
    bool valid =
        (!o->integer || *o->integer >= 0) && (!o->real || (*o->real >= 0 && isfinite(*o->real)));
    if (end && (end == value || *end || errno || !valid))
        usage_error("--%s takes a %snumber that is not negative, not \"%s\"", o->name,
                    o->integer ? "whole " : "", value);
}

char **parse_arguments(int argc, char **argv, const command_line *line)
{
    struct option known[MAX_OPTIONS + 3] = {{"help", no_argument, NULL, HELP},
                                            {"version", no_argument, NULL, VERSION}};
    char letters[2 * MAX_OPTIONS + 3] = ":h", *letter = letters + 2;
    for (int i = 0; i < line->option_count; i++) {
        const option *o = &line->options[i];
        known[i + 2] = (struct option){o->name, o->flag ? no_argument : required_argument, NULL,
                                       o->letter ? o->letter : FIRST_CODE + i};
        if (o->letter) *letter++ = o->letter;
        if (o->letter && !o->flag) *letter++ = ':';
    }
    for (int code; (code = getopt_long(argc, argv, letters, known, NULL)) != -1;) {
        if (code == HELP) fputs(line->usage, stdout);
        if (code == VERSION) printf("keel %s\n", keel_version());
        if (code == HELP || code == VERSION) exit(finish(KEEL_OK));
        if (code == ':') usage_error("%s needs a value", argv[optind - 1]);
        if (code == '?' && optopt > 0 && optopt < FIRST_CODE)
            usage_error("unknown option -%c", optopt);
        if (code == '?') usage_error("unknown option %s", argv[optind - 1]);
        for (int i = 0; i < line->option_count; i++)
            if (code == known[i + 2].val) set_option(&line->options[i], optarg);
    }
    if (argc - optind < line->least_operands) usage_error("an argument is missing");
    if (argc - optind > line->most_operands)
        usage_error("unexpected argument \"%s\"", argv[optind + line->most_operands]);
    return argv + optind;
}
