/* mivox_read: options, choice of reader, and what holds for every format. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include <mivox/io.h>

#include "core/contours.h"
#include "core/lattice.h"
#include "core/numbers.h"
#include "core/parallel.h"
#include "core/sources.h"
#include "io/admission.h"
#include "io/folder.h"

static const char *const byte_orders[] = {"little", "big", NULL};
static const char *const contents[] = {"values", "labels", NULL};

static const mv_param read_params[] = {
    [MV_READ_SPACING] = {"spacing", MV_PARAM_LENGTHS, .help = "the spacing", .low = 1e-9, .high = 1e9},
    [MV_READ_AS] = {"as", MV_PARAM_CHOICE, .help = "what the image holds", .choices = contents},
    [MV_READ_GREY] = {"grey", MV_PARAM_FLAG, .help = "whether to turn colour into grey"},
    [MV_READ_SERIES] = {"series", MV_PARAM_TEXT, .help = "the DICOM series or OME image to read"},
    [MV_READ_LIKE] = {"like", MV_PARAM_IMAGE, .help = "the image whose grid it is put on"},
    [MV_READ_PARTNER] = {"partner", MV_PARAM_FLAG, .help = "whether it is only for use beside another image"},
    [MV_READ_RESAMPLE_SLICES] = {"resample-slices", MV_PARAM_FLAG,
                                 .help = "whether to even out DICOM slices"},
    [MV_READ_OUTSIDE_DATA] = {"allow-outside-data", MV_PARAM_FLAG,
                              .help = "whether a header may name any file"},
    [MV_READ_SIZE] = {"size", MV_PARAM_TEXT, .help = "the size of raw data"},
    [MV_READ_TYPE] = {"type", MV_PARAM_CHOICE, .help = "the type of raw data", .choices = mv_type_names},
    [MV_READ_OFFSET] = {"offset", MV_PARAM_INTEGER, .help = "the bytes before raw data", .high = INFINITY},
    [MV_READ_ENDIAN] = {"endian", MV_PARAM_CHOICE, .help = "the byte order of raw data",
                        .choices = byte_orders},
    [MV_READ_OPTION_COUNT] = {0},
};

static mivox_status refuse_unknown(const mv_reading *reading) {
    if (reading->input.size == 0)
        return mv_fail(MIVOX_ERROR_DATA, "the file is empty");
    MV_TRY(mv_refuse_foreign(reading));
    int ending;
    const mv_file_format *named = mv_format_of_name(reading->input.path, &ending);
    if (named && named->recognise)
        return mv_fail(MIVOX_ERROR_DATA, "the content is not %s, or its header is damaged or cut off",
                       named->name);
    return mv_fail(MIVOX_ERROR_DATA,
                   "this is no image format that mivox knows; for raw data give --size and --type");
}

static mivox_status read_content(const mv_reading *reading, mivox_image **image) {
    for (int option = MV_READ_SIZE; option <= MV_READ_ENDIAN; option++)
        if (reading->options[option].given)
            return mv_raw_format.read(reading, image);
    const mv_file_format *format = mv_format_of_content(reading);
    if (!format)
        return refuse_unknown(reading);
    if (reading->gzipped && !format->may_be_gzipped)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "this %s file is inside a gzip file: unpack it with gunzip",
                       format->name);
    return format->read(reading, image);
}

static mivox_status read_path(mivox_context *context, const char *path, const mv_value *options,
                              mivox_image **image) {
    if (mv_is_folder(path))
        return mv_read_folder(context, path, options, image);
    mv_reading reading;
    MV_TRY(mv_reading_open(&reading, context, options, path));
    const mivox_status status = read_content(&reading, image);
    mv_input_close(&reading.input);
    return status;
}

static mivox_status override_spacing(const mv_value *spacing, mivox_geometry *geometry) {
    if (spacing->lengths.count == 2 && geometry->size[2] > 1)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "the image has slices, so spacing needs three values, not '%s'",
                       spacing->text);
    for (int axis = 0; axis < (spacing->lengths.count == 2 ? 2 : 3); axis++)
        geometry->spacing[axis] = spacing->lengths.along[axis];
    geometry->spacing_known = 1;
    return MIVOX_OK;
}

enum { SCAN_PIECE = 1 << 18 };

typedef struct scan {
    const mivox_image *image;
    atomic_int_fast64_t nonfinite;
} scan;

static mivox_status count_nonfinite(void *shared, int64_t piece, int worker) {
    (void)worker;
    scan *whole = shared;
    const i64 start = piece * SCAN_PIECE;
    const i64 end = mv_min(start + SCAN_PIECE, mv_total_voxels(&whole->image->geometry));
    const u32 *words = whole->image->buffer.host;
    u32 count = 0;
    if (whole->image->type == MIVOX_F32)
        for (i64 i = start; i < end; i++)
            count += (words[i] & 0x7F800000) == 0x7F800000;
    else
        for (i64 i = start; i < end; i++)
            count += !isfinite(((const f64 *)whole->image->buffer.host)[i]);
    whole->nonfinite += count;
    return MIVOX_OK;
}

static mivox_status warn_of_nonfinite(mivox_context *context, const char *path, const mivox_image *image) {
    if (!mv_type_is_float(image->type) || !context->on_warning)
        return MIVOX_OK;
    scan whole = {.image = image};
    const i64 pieces = mv_ceil_div(mv_total_voxels(&image->geometry), SCAN_PIECE);
    MV_TRY(mv_parallel(context, pieces, count_nonfinite, &whole));
    if (whole.nonfinite)
        mv_warn(context, "%s: NaN or infinity in %" PRId64 " of its voxels", path, (i64)whole.nonfinite);
    return MIVOX_OK;
}

static mivox_status put_on_grid(mivox_context *context, const mv_value *like, mivox_image **image) {
    mivox_image *given = *image, *other = mivox_image_retain(like->image);
    if (!other)
        MV_TRY(mivox_read(context, like->text, NULL, &other));
    const mivox_status status = mv_image_on_grid(context, given, &other->geometry, image);
    if (status == MIVOX_ERROR_DATA && !mv_has_contours(given))
        mv_prefix_message("it is not on the lattice of %s (resample:like= interpolates)", like->text);
    mivox_image_release(given);
    mivox_image_release(other);
    return status;
}

mivox_status mv_finish_reading(mivox_context *context, const char *path, const mv_value *values,
                               mivox_image **image) {
    if (values[MV_READ_SPACING].given && !mv_has_contours(*image))
        MV_TRY(override_spacing(&values[MV_READ_SPACING], &(*image)->geometry));
    if (values[MV_READ_LIKE].given)
        MV_TRY(put_on_grid(context, &values[MV_READ_LIKE], image));
    if (mv_has_contours(*image) && !values[MV_READ_PARTNER].integer)
        return mv_fail(MIVOX_ERROR_DATA,
                       "a structure set (RTSTRUCT) has contours, and no voxels of its own: give --like "
                       "and the scan that they were drawn on");
    if (values[MV_READ_AS].given)
        (*image)->meaning.holds = values[MV_READ_AS].integer ? MIVOX_HOLDS_LABELS : MIVOX_HOLDS_VALUES;
    return warn_of_nonfinite(context, path, *image);
}

mivox_status mv_parse_read_options(const mivox_options *options,
                                   mv_value values[static MV_READ_OPTION_COUNT]) {
    return mv_params_parse(read_params, options, values);
}

mivox_status mv_check_read_options(const mivox_options *options) {
    mv_value values[MV_READ_OPTION_COUNT];
    return mv_params_parse(read_params, options, values);
}

static mivox_status stop_at_voxels(void *reached, i64 voxels, i64 bytes) {
    (void)voxels, (void)bytes;
    *(bool *)reached = true;
    return MIVOX_CANCELLED;
}

static bool may_name_other_files(const mv_file_format *format) {
    return format == &mv_nifti_format || format == &mv_nrrd_format || format == &mv_metaimage_format ||
           format == &mv_heidelberg_xml_format || format == &mv_tiff_format;
}

mivox_status mv_survey(mivox_context *context, const char *path, const mivox_options *options) {
    mv_value values[MV_READ_OPTION_COUNT];
    MV_TRY(mv_params_parse(read_params, options, values));
    if (values[MV_READ_LIKE].given && !values[MV_READ_LIKE].image)
        MV_TRY(mv_survey(context, values[MV_READ_LIKE].text, NULL));
    if (mv_ends_with(path, ".nii.gz") && mv_is_file(path)) /* it names no other, and inflating takes time */
        return mv_note_source(path, NULL);
    if (!mv_is_file(path)) /* a pipe can be read only once */
        return mv_is_folder(path) ? mv_survey_folder(context, path, values) : MIVOX_OK;
    mv_reading reading;
    MV_TRY(mv_reading_open(&reading, context, values, path));
    mivox_image *image = NULL;
    bool reached = false;
    const mv_admission stop = {stop_at_voxels, &reached}, *before = mv_admission_use(&stop);
    const mivox_status status =
        may_name_other_files(mv_format_of_content(&reading)) ? read_content(&reading, &image) : MIVOX_OK;
    mv_admission_use(before);
    mivox_image_release(image);
    mv_input_close(&reading.input);
    return reached ? MIVOX_OK : status;
}

mivox_status mivox_read(mivox_context *context, const char *path, const mivox_options *options,
                        mivox_image **image) {
    MV_REQUIRE(image);
    *image = NULL;
    MV_REQUIRE(context);
    MV_REQUIRE(path);
    mv_value values[MV_READ_OPTION_COUNT];
    MV_TRY(mv_params_parse(read_params, options, values));
    MV_TRY(mv_progress(context, "reading", 0));
    mivox_status status = read_path(context, path, values, image);
    if (!status)
        status = mv_finish_reading(context, path, values, image);
    if (!status)
        status = mv_progress(context, "reading", 1);
    if (!status)
        return MIVOX_OK;
    mivox_image_release(*image);
    *image = NULL;
    return status == MIVOX_ERROR_FILE || status == MIVOX_CANCELLED ? status
                                                                   : mv_fail_within(status, "%s", path);
}

mivox_status mv_read_partner(mivox_context *context, const char *path, mivox_image **image) {
    mivox_options *options;
    MV_TRY(mivox_options_create(&options));
    mivox_status status = mivox_options_set(options, "partner", "1");
    if (!status)
        status = mivox_read(context, path, options, image);
    mivox_options_destroy(options);
    return status;
}
