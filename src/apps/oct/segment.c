/* mivox_oct_segment: checking the scan and its options. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "apps/oct/oct.h"
#include "core/params.h"
#include "core/system.h"
#include "core/text.h"

enum { EYE, FIRST_BSCAN, FIRST_COLUMN, PATTERN, CENTRE, INTENSITY };
enum { LEAST_COLUMNS = 16, LEAST_ROWS = 32, MOST_COLUMNS = 16384, MOST_ROWS = 8192, MOST_BSCANS = 65535 };

const char *const mv_oct_eye_names[] = {"left", "right", NULL};
const char *const mv_oct_order_names[] = {"inferior", "superior", NULL};
const char *const mv_oct_pattern_names[] = {"raster", "circle", "radial", NULL};
static const char *const sides[] = {"left", "right", "neither", NULL};
static const char *const intensities[] = {"display", "linear", NULL};

const mv_param mv_oct_params[MV_OCT_PARAM_COUNT + 1] = {
    [EYE] = {"eye", MV_PARAM_CHOICE, .choices = mv_oct_eye_names},
    [FIRST_BSCAN] = {"first-bscan", MV_PARAM_CHOICE, .choices = mv_oct_order_names},
    [FIRST_COLUMN] = {"first-column", MV_PARAM_CHOICE, .choices = sides},
    [PATTERN] = {"pattern", MV_PARAM_CHOICE, .choices = mv_oct_pattern_names},
    [CENTRE] = {.name = "centre", .kind = MV_PARAM_TEXT},
    [INTENSITY] = {"intensity", MV_PARAM_CHOICE, .choices = intensities},
    [MV_OCT_LAYERS_PARAM] = {.name = "layers", .kind = MV_PARAM_IMAGE},
};

/* The user's choice, or else the file's, or else MV_UNKNOWN. */
static int choice(const mivox_image *scan, const mv_value *values, int param) {
    if (values[param].given)
        return (int)values[param].integer;
    const char *stated = mivox_image_property(scan, mv_oct_params[param].name);
    for (int i = 0; stated && mv_oct_params[param].choices[i]; i++)
        if (strcmp(stated, mv_oct_params[param].choices[i]) == 0)
            return i;
    return MV_UNKNOWN;
}

static mivox_status take_size(mivox_oct *oct) {
    const char *modality = mivox_image_property(oct->scan, "modality");
    if (modality && !mv_same_text(modality, "OPT") && !mv_same_text(modality, "OCT") &&
        !mv_same_text(modality, "OT"))
        return mv_fail(MIVOX_ERROR_DATA, "the modality is %s, which is not retinal OCT", modality);
    const i64 *size = oct->scan->geometry.size;
    if (size[3] > 1)
        return mv_fail(MIVOX_ERROR_DATA, "the image has %lld volumes: give one at a time",
                       (long long)size[3]);
    if (size[0] < LEAST_COLUMNS || size[0] > MOST_COLUMNS || size[1] < LEAST_ROWS || size[1] > MOST_ROWS ||
        size[2] > MOST_BSCANS)
        return mv_fail(
            MIVOX_ERROR_DATA,
            "an OCT scan has %d to %d A-scans along x, %d to %d pixels of depth along y, and at most %d "
            "B-scans; this image is %lldx%lldx%lld",
            LEAST_COLUMNS, MOST_COLUMNS, LEAST_ROWS, MOST_ROWS, MOST_BSCANS, (long long)size[0],
            (long long)size[1], (long long)size[2]);
    memcpy(oct->size, size, sizeof oct->size);
    return MIVOX_OK;
}

/* Converters write 1 mm, or some such placeholder, where they know no spacing. */
static mivox_status take_spacing(mivox_context *context, mivox_oct *oct) {
    const mivox_geometry *geometry = &oct->scan->geometry;
    for (int axis = 0; axis < 3; axis++)
        oct->um[axis] = 1000 * geometry->spacing[axis];
    const bool plausible = oct->um[0] >= 0.5 && oct->um[0] <= 200 && oct->um[1] >= MV_OCT_SHALLOWEST_UM &&
                           oct->um[1] <= MV_OCT_DEEPEST_UM;
    if (geometry->spacing_known && plausible)
        return MIVOX_OK;
    const bool placeholder =
        (oct->um[0] == 1000 && oct->um[1] == 1000) || mivox_image_property(oct->scan, "modality");
    if (geometry->spacing_known && !placeholder)
        return mv_fail(
            MIVOX_ERROR_DATA,
            "pixels of %.4g x %.4g um are not those of retinal OCT, which are at most 200 um wide and 0.5 "
            "to 24 um deep; if the spacing is wrong, give one such as --spacing 11.7x3.9x47um",
            oct->um[0], oct->um[1]);
    oct->spacing_assumed = true;
    oct->um[0] = fmin((oct->pattern == MV_CIRCLE ? 10900 : 6000) / (double)oct->size[0], 200);
    oct->um[2] = 6000 / (double)mv_max(oct->size[2] - 1, 1);
    mv_warn(context, "the scan has no usable spacing, so thicknesses and volumes are left empty, and only "
                     "depths in pixels are given; give --spacing");
    return MIVOX_OK;
}

static mivox_status take_centre(mivox_oct *oct, const char *text) {
    char *end;
    oct->centre[0] = mv_strtod(text, &end);
    if (end == text || *end != ',' || !mv_parse_number(end + 1, &oct->centre[1]))
        return mv_fail(MIVOX_ERROR_ARGUMENT, "centre must be COLUMN,BSCAN such as 256,24, not '%s'", text);
    if (!(oct->centre[0] >= 0 && oct->centre[0] <= (double)oct->size[0] - 1 && oct->centre[1] >= 0 &&
          oct->centre[1] <= (double)oct->size[2] - 1))
        return mv_fail(MIVOX_ERROR_ARGUMENT, "centre %s is outside the scan, which ends at %lld,%lld", text,
                       (long long)oct->size[0] - 1, (long long)oct->size[2] - 1);
    oct->centre_given = true;
    return MIVOX_OK;
}

/* On a picture of the fundus, a right eye's nose is on the right. B-scans start on its left unless told. */
static int nasal_side(int eye, int first_column) {
    if (eye == MV_UNKNOWN || first_column == MV_NEITHER_SIDE)
        return MV_UNKNOWN;
    return (eye == MV_RIGHT_EYE) == (first_column != MV_RIGHT_SIDE) ? MV_RIGHT_SIDE : MV_LEFT_SIDE;
}

static mivox_status segment(mivox_context *context, const mv_value *values, mivox_oct *oct) {
    oct->eye = choice(oct->scan, values, EYE);
    oct->nasal_side = nasal_side(oct->eye, choice(oct->scan, values, FIRST_COLUMN));
    oct->order = choice(oct->scan, values, FIRST_BSCAN);
    oct->pattern = (mv_oct_pattern)mv_max(choice(oct->scan, values, PATTERN), MV_RASTER);
    MV_TRY(take_size(oct));
    MV_TRY(take_spacing(context, oct));
    if (values[CENTRE].given)
        MV_TRY(take_centre(oct, values[CENTRE].text));
    const double start = mv_now_ms();
    MV_TRY(mv_oct_grey(context, oct->scan, choice(oct->scan, values, INTENSITY), &oct->grey));
    MV_TRY(mivox_image_voxels(oct->grey, (const void **)&oct->pixels));
    if (oct->spacing_assumed)
        MV_TRY(mv_oct_guess_scale(context, oct));
    MV_TRY(mv_oct_find_lines(context, oct));
    oct->search_ms = mv_now_ms() - start;
    return values[MV_OCT_LAYERS_PARAM].given ? mv_oct_correct(oct, &values[MV_OCT_LAYERS_PARAM]) : MIVOX_OK;
}

mivox_status mivox_oct_segment(mivox_context *context, mivox_image *scan, const mivox_options *options,
                               mivox_oct **oct) {
    MV_REQUIRE(oct);
    *oct = NULL;
    MV_REQUIRE(context);
    MV_REQUIRE(scan);
    mv_value values[MV_OCT_PARAM_COUNT];
    MV_TRY(mv_params_parse(mv_oct_params, options, values));
    mivox_oct *made = calloc(1, sizeof *made);
    if (!made)
        return mv_fail_memory();
    made->scan = mivox_image_retain(scan);
    const mivox_status status = segment(context, values, made);
    if (status)
        mivox_oct_destroy(made);
    else
        *oct = made;
    return status;
}

void mivox_oct_destroy(mivox_oct *oct) {
    if (!oct)
        return;
    mivox_image_release(oct->scan);
    mivox_image_release(oct->grey);
    mv_oct_free_lines(oct);
    mv_sources_clear(&oct->sources);
    free(oct);
}
