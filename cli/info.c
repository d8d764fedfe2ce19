#include "command.h"

static mivox_status run(invocation *call) {
    mivox_image *image;
    char *text;
    TRY(read_input(call, call->words[0], &image));
    TRY(mivox_image_describe(call->context, image, call->values[0] ? MIVOX_JSON : MIVOX_PLAIN, &text));
    print_and_free(text);
    return MIVOX_OK;
}

static const flag flags[] = {{"json", NULL, "print JSON", false}, {0}};

const command info_command = {
    .name = "info",
    .usage = "IN",
    .summary = "Print an image's size, type, geometry and range of values",
    .example = "mivox info scan.nii.gz --json",
    .least_words = 1,
    .most_words = 1,
    .reads_images = true,
    .flags = flags,
    .run = run,
};
