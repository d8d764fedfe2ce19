#include "command.h"

static mivox_status run(invocation *call) {
    mivox_image *image;
    TRY(mivox_check_output(call->words[1]));
    TRY(read_input(call, call->words[0], &image));
    return mivox_write(call->context, image, call->words[1], call->options);
}

const command convert_command = {
    .name = "convert",
    .usage = "IN OUT",
    .summary = "Write an image in another format, with values and geometry unchanged",
    .example = "mivox convert scan.hdr scan.nii.gz",
    .least_words = 2,
    .most_words = 2,
    .reads_images = true,
    .run = run,
};
