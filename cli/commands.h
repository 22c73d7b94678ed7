/* The commands of `keel`. Each takes the arguments from its own name on. */
#ifndef KEEL_CLI_COMMANDS_H
#define KEEL_CLI_COMMANDS_H

#include "program.h"

#define CACHE_REMEDY "set KEEL_CACHE_DIR to a folder of your own that only you can write"

/* 900 for "90", "sm_90" or "9.0". Exits if it is no known architecture. */
int parse_architecture(const char *text);

keel_status command_cache(int argc, char **argv);
keel_status command_doctor(int argc, char **argv);
keel_status command_info(int argc, char **argv);
keel_status command_inspect(int argc, char **argv);
keel_status command_occupancy(int argc, char **argv);
keel_status command_solve(int argc, char **argv);

#endif
