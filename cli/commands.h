/* The commands of `keel`. Each takes the arguments from its own name on. */
#ifndef KEEL_CLI_COMMANDS_H
#define KEEL_CLI_COMMANDS_H

#include "program.h"

keel_status command_info(int argc, char **argv);
keel_status command_solve(int argc, char **argv);

#endif
