#include "command.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arguments.h"
#include "terminal.h"

static char own_message[2048];

mivox_status fail(mivox_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(own_message, sizeof own_message, format, arguments);
    va_end(arguments);
    return status;
}

mivox_image **image_slot(invocation *call) {
    if (call->image_count == MOST_IMAGES)
        abort(); /* a command's own mistake, whatever the input */
    return &call->images[call->image_count++];
}

mivox_status read_input(invocation *call, const char *path, mivox_image **image) {
    mivox_image **slot = image_slot(call);
    TRY(mivox_read(call->context, path, call->read_options, slot));
    *image = *slot;
    return MIVOX_OK;
}

mivox_status read_partner(invocation *call, const char *path, mivox_image **image) {
    TRY(mivox_options_set(call->read_options, "partner", "1"));
    TRY(read_input(call, path, image));
    return mivox_options_set(call->read_options, "partner", "0");
}

const char *last_part(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

void print_and_free(char *text) {
    (void)fputs(text, stdout);
    mivox_free(text);
}

void print_table(const invocation *call, char *csv) {
    if (csv && call->speaks)
        (void)fputs(csv, stdout);
    mivox_free(csv);
}

static bool asks_for_help(int argc, char **argv) {
    for (int i = 0; i < argc && strcmp(argv[i], "--") != 0; i++)
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0)
            return true;
    return false;
}

static mivox_status parse_and_run(invocation *call, int argc, char **argv, const mivox_team *team) {
    TRY(mivox_context_create(&call->context));
    call->in_team = team;
    call->speaks = !team || team->rank == 0;
    if (team && !call->command->shares_work)
        return fail(MIVOX_ERROR_ARGUMENT, "%s does not share its work among ranks: run it with mivox",
                    call->command->name);
    if (team)
        TRY(mivox_context_join(call->context, team));
    TRY(mivox_options_create(&call->read_options));
    TRY(mivox_options_create(&call->options));
    TRY(mivox_options_create(&call->file_options));
    attach_terminal(call->context);
    TRY(parse_arguments(call, argc, argv));
    TRY(mivox_transaction_begin(call->file_options));
    TRY(mivox_transaction_end(call->command->run(call)));
    if (fflush(stdout) != 0 || ferror(stdout))
        return fail(MIVOX_ERROR_FILE, "cannot write to standard output: %s", strerror(errno));
    return MIVOX_OK;
}

int run_command(const command *chosen, int argc, char **argv, const mivox_team *team) {
    if (asks_for_help(argc, argv)) {
        print_help(chosen);
        return 0;
    }
    invocation call = {.command = chosen};
    const mivox_status status = parse_and_run(&call, argc, argv, team);
    detach_terminal();
    /* Every rank meets the same wrong usage and the same bad files, but has its own devices. */
    if (status && (!team || team->rank == 0 || status == MIVOX_ERROR_DEVICE))
        print_message("error", *own_message ? own_message : mivox_error_message());
    for (int i = 0; i < call.image_count; i++)
        mivox_image_release(call.images[i]);
    mivox_options_destroy(call.options);
    mivox_options_destroy(call.file_options);
    mivox_options_destroy(call.read_options);
    mivox_context_destroy(call.context);
    if (status && interrupting_signal())
        return 128 + interrupting_signal();
    return status == MIVOX_OK ? 0 : status == MIVOX_ERROR_ARGUMENT ? 2 : 1;
}
