#include "command.h"

static mivox_status run(invocation *call) {
    mivox_image *image;
    TRY(mivox_declare_image(call->context, call->words[1], call->options, call->words[0]));
    TRY(read_input(call, call->words[0], &image));
    return mivox_write(call->context, image, call->words[1], call->options);
}

static const flag flags[] = {
    {"compression", "LEVEL", "0 (none), 1 (fastest) to 9 (smallest)", true},
    {0},
};

const command convert_command = {
    .name = "convert",
    .usage = "IN OUT",
    .summary = "Write an image in another format, with values and geometry unchanged",
    .details = "IN is DICOM (a file or folder), NIfTI, NRRD, MetaImage, MGZ, TIFF, PNG, JPEG, a folder of\n"
               "pictures, .npy or raw data. OUT ends in .nii, .nii.gz, .hdr, .nrrd, .nhdr, .mha, .mhd, .mgz, "
               ".tif,\n.png, .npy or .raw. mivox series converts several DICOM series at once.",
    .example = "mivox convert ct_folder/ ct.nii.gz",
    .least_words = 2,
    .most_words = 2,
    .reads_images = true,
    .writes_files = true,
    .flags = flags,
    .run = run,
};
