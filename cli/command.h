/* What the subcommands share. Each lives in its own file and is listed in commands.def. */
#ifndef MIVOX_CLI_COMMAND_H
#define MIVOX_CLI_COMMAND_H

#include <stdbool.h>

#include <mivox/mivox.h>

#define TRY(call)                                                                                            \
    do {                                                                                                     \
        const mivox_status tried_ = (call);                                                                  \
        if (tried_ != MIVOX_OK)                                                                              \
            return tried_;                                                                                   \
    } while (0)

enum { MOST_FLAGS = 64, MOST_IMAGES = 8 };

typedef struct flag {
    const char *name;  /* without the dashes */
    const char *value; /* what the help calls its value; NULL for a switch */
    const char *help;
    bool forwarded; /* goes into the invocation's options under the same name */
} flag;

typedef struct invocation {
    const struct command *command;
    char **words; /* the arguments that are not flags */
    int word_count;
    const char *values[MOST_FLAGS];   /* of the command's own flags, in their order; "1" for a switch */
    mivox_context *context;           /* set up from the device flags */
    mivox_options *read_options;      /* from the input flags */
    mivox_options *file_options;      /* for the transaction that the command runs in */
    mivox_options *options;           /* from the forwarded flags */
    mivox_image *images[MOST_IMAGES]; /* released when the command ends */
    int image_count;
    bool in_team; /* one of the ranks of mivox-mpi */
    bool speaks;  /* alone, or the first of them */
} invocation;

typedef struct command {
    const char *name;
    const char *usage;   /* the words after the name */
    const char *summary; /* one line */
    const char *details; /* more for --help, or NULL */
    const char *example;
    int least_words, most_words; /* most_words is -1 for any number */
    bool reads_images;           /* takes the input flags, such as --spacing */
    bool writes_files;           /* takes --overwrite */
    bool shares_work;            /* among the ranks of mivox-mpi */
    bool uses_devices;           /* takes --device, --device-memory and --strict */
    const flag *flags;           /* ended by {0}, or NULL */
    /* MIVOX_ERROR_ARGUMENT exits with 2, any other failure with 1. */
    mivox_status (*run)(invocation *call);
} command;

/* Runs the command line, and gives the exit status. `team` is NULL for a lone process. */
int run_program(int argc, char **argv, const mivox_team *team);
/* The same for one command, on the arguments after its name. */
int run_command(const command *chosen, int argc, char **argv, const mivox_team *team);

/* An empty place for an image that is released when the command ends. */
mivox_image **image_slot(invocation *call);
/* Reads an image with the input flags, to be released when the command ends. */
mivox_status read_input(invocation *call, const char *path, mivox_image **image);
/* The same for labels or a mask that go with another image, and may be contours. */
mivox_status read_partner(invocation *call, const char *path, mivox_image **image);
/* The name of a file without its folders. */
const char *last_part(const char *path);
/* Prints a text that the library built, and frees it. */
void print_and_free(char *text);

/* The same for a table, which may be NULL, and which only one rank prints. */
void print_table(const invocation *call, char *csv);

/* Gives `status` for a failure that the command found itself. */
__attribute__((format(printf, 2, 3))) mivox_status fail(mivox_status status, const char *format, ...);

#endif
