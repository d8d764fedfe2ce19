#include <stdio.h>
#include <string.h>

#include "command.h"

#define DECLARE(name) extern const command name##_command;
#define LIST(name) &name##_command,

#define X DECLARE
#include "commands.def"
#undef X

static const command *const commands[] = {
#define X LIST
#include "commands.def"
};
enum { COMMAND_COUNT = sizeof commands / sizeof commands[0] };

static void print_overview(FILE *stream) {
    (void)fputs("mivox: medical image processing on CUDA, OpenCL or the CPU\n\n"
                "Usage: mivox COMMAND [ARGUMENTS]\n\nCommands:\n",
                stream);
    for (int i = 0; i < COMMAND_COUNT; i++)
        (void)fprintf(stream, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    (void)fputs("\nmivox COMMAND --help gives the options and an example.\n"
                "mivox is for research. It is not a medical device.\n",
                stream);
}

int run_program(int argc, char **argv, const mivox_team *team) {
    if (argc < 2) {
        print_overview(stderr);
        return 2;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("mivox %s\n", mivox_version());
        return 0;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0) {
        print_overview(stdout);
        return 0;
    }
    const char *names[COMMAND_COUNT];
    for (int i = 0; i < COMMAND_COUNT; i++) {
        names[i] = commands[i]->name;
        if (strcmp(argv[1], names[i]) == 0)
            return run_command(commands[i], argc - 2, argv + 2, team);
    }
    const char *nearest = mivox_nearest_name(argv[1], names, COMMAND_COUNT);
    if (nearest)
        (void)fprintf(stderr, "error: unknown command '%s': did you mean '%s'?\n", argv[1], nearest);
    else
        (void)fprintf(stderr, "error: unknown command '%s': see mivox --help\n", argv[1]);
    return 2;
}
