#include "commands.h"

#include <string.h>

static const char usage[] = "usage: keel COMMAND [OPTION...]\n"
                            "\n"
                            "  info       list the devices\n"
                            "  inspect    describe a Matrix Market file, and draw its pattern\n"
                            "  solve      solve a linear system or least-squares problem\n"
                            "  doctor     check that each part works, and say how to mend it\n"
                            "  occupancy  how many blocks of a kernel fit on an SM\n"
                            "  cache      show, warm or clear the cache of compiled kernels\n"
                            "\n"
                            "`keel COMMAND --help` gives a command's options.\n";

static const struct {
    const char *name;
    keel_status (*run)(int argc, char **argv);
} commands[] = {{"info", command_info},           {"inspect", command_inspect},
                {"solve", command_solve},         {"doctor", command_doctor},
                {"occupancy", command_occupancy}, {"cache", command_cache}};

int main(int argc, char **argv)
{
    for (int i = 0; argc > 1 && i < LENGTH(commands); i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return finish(commands[i].run(argc - 1, argv + 1));
    if (argc > 1 && argv[1][0] != '-') usage_error("unknown command \"%s\"", argv[1]);
    parse_arguments(argc, argv, &(command_line){.usage = usage});
    usage_error("a command is missing");
}
