#ifndef MIVOX_CLI_ARGUMENTS_H
#define MIVOX_CLI_ARGUMENTS_H

#include "command.h"

/* The flags of every command that reads images: each is an option of mivox_read. */
extern const flag input_flags[];

/* Sorts the arguments into the invocation's words, values, options and context. */
mivox_status parse_arguments(invocation *call, int argc, char **argv);
void print_help(const command *chosen);

#endif
