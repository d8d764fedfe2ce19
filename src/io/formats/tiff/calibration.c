/* ImageJ's density calibration: a function of the stored value, by which it also saves signed images. */
#include <math.h>

#include "io/formats/tiff/tiff.h"
#include "io/voxels/rescale.h"

enum {
    LINE,
    POLY2,
    POLY3,
    POLY4,
    EXPONENTIAL,
    POWER,
    LOG,
    RODBARD,
    GAMMA_VARIATE,
    LOG2,
    RODBARD2,
    EXP_WITH_OFFSET,
    GAUSSIAN,
    EXP_RECOVERY,
    NONE = 20,
    OPTICAL_DENSITY
};
enum { MOST_COEFFICIENTS = 5 };

static double calibrated(int function, const double c[static MOST_COEFFICIENTS], double x) {
    switch (function) {
    case EXPONENTIAL:
        return c[0] * exp(c[1] * x);
    case POWER:
        return x == 0 ? 0 : c[0] * pow(x, c[1]);
    case LOG:
        return x == 0 ? -1000 * c[0] : c[0] * log(c[1] * x);
    case RODBARD:
        return c[3] + (c[0] - c[3]) / (1 + pow(x / c[2], c[1]));
    case GAMMA_VARIATE:
        return x <= c[0] ? 0 : c[1] * pow(x - c[0], c[2]) * exp((c[0] - x) / c[3]);
    case LOG2:
        return x > c[2] ? c[0] + c[1] * log(x - c[2]) : NAN;
    case RODBARD2:
        return x < c[0] || x >= c[3] ? 0 : c[2] * pow((x - c[0]) / (c[3] - x), 1 / c[1]);
    case EXP_WITH_OFFSET:
        return c[0] * exp(-c[1] * x) + c[2];
    case GAUSSIAN:
        return c[0] + (c[1] - c[0]) * exp(-(x - c[2]) * (x - c[2]) / (2 * c[3] * c[3]));
    case EXP_RECOVERY:
        return c[0] * (1 - exp(-c[1] * x)) + c[2];
    case OPTICAL_DENSITY:
        return log10(255 / (255 - fmin(x, 254.5)));
    default:
        return c[0] + x * (c[1] + x * (c[2] + x * (c[3] + x * c[4])));
    }
}

static mivox_status apply_curve(const mivox_context *context, int function, const double *coefficients,
                                double shift, mivox_image **image) {
    mivox_image *stored = *image, *values;
    f32 *voxels;
    MV_TRY(mv_image_allocate(MIVOX_F32, &stored->geometry, &values, (void **)&voxels));
    values->meaning = stored->meaning;
    const i64 lowest = (i64)mv_type_lowest(stored->type),
              levels = (i64)1 << 8 * mivox_type_size(stored->type);
    f32 *table = calloc((size_t)levels, sizeof *table);
    for (i64 i = 0; table && i < levels; i++)
        table[i] = (f32)calibrated(function, coefficients, (double)(lowest + i) + shift);
    for (i64 i = 0, count = mv_total_voxels(&stored->geometry); table && i < count; i++)
        voxels[i] = table[(i64)mv_voxel_load(stored->type, stored->buffer.host, i) - lowest];
    const mivox_status status = table ? mv_check_cancelled(context) : mv_fail_memory();
    free(table);
    mivox_image_release(stored);
    *image = values;
    return status;
}

mivox_status mv_imagej_calibrate(const mivox_context *context, const char *description, mivox_image **image) {
    double function, coefficients[MOST_COEFFICIENTS] = {0};
    if (!mv_parse_number(MV_IMAGEJ_VALUE(description, "cf"), &function) || function == NONE ||
        mivox_type_size((*image)->type) > 2)
        return MIVOX_OK;
    int count = 0;
    while (count < MOST_COEFFICIENTS &&
           mv_parse_number(MV_IMAGEJ_VALUE(description, ((char[]){'c', (char)('0' + count), 0})),
                           &coefficients[count]) &&
           isfinite(coefficients[count]))
        count++;
    if (function != OPTICAL_DENSITY && (!(function >= LINE && function <= EXP_RECOVERY) || count < 2))
        return mv_fail(MIVOX_ERROR_UNSUPPORTED,
                       "ImageJ's calibration %g is unknown or incomplete: save the image as 32-bit",
                       function);
    const double shift =
        (*image)->type == MIVOX_I16 ? 32768 : 0; /* ImageJ holds all 16-bit images unsigned */
    const mv_scaling line = {coefficients[1], coefficients[0] + shift * coefficients[1]};
    MV_TRY(function == LINE ? mv_rescale(context, image, &line, 1)
                            : apply_curve(context, (int)function, coefficients, shift, image));
    const char *unit = MV_IMAGEJ_VALUE(description, "vunit");
    bool is_plain = *unit && !mv_same_text(unit, "Gray Value");
    for (const char *letter = unit; *letter; letter++) /* it may be shown on a terminal */
        is_plain &= *letter >= ' ' && *letter <= '~';
    return is_plain ? mivox_image_set_property(*image, "unit", unit) : MIVOX_OK;
}
