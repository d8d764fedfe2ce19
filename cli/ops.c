#include "command.h"

static const flag flags[] = {{"json", NULL, "print JSON", false}, {0}};

static mivox_status run(invocation *call) {
    char *description;
    TRY(mivox_describe_operators(call->word_count ? call->words[0] : NULL,
                                 call->values[0] ? MIVOX_JSON : MIVOX_PLAIN, &description));
    print_and_free(description);
    return MIVOX_OK;
}

const command ops_command = {
    .name = "ops",
    .usage = "[NAME]",
    .summary = "List the operators, or describe one and its parameters",
    .example = "mivox ops gaussian",
    .most_words = 1,
    .flags = flags,
    .run = run,
};
