/* Cases for the calls on bare arrays. A case's text is a word, a choice, a border and perhaps a size.
 */
#include <stdlib.h>
#include <string.h>

#include "checker.h"

static const double weights[] = {0.25, -1, 3, 1, 0.5, 2, 0.5, 1, 3, -1, 0.25, 4};
static const uint8_t footprint[] = {1, 0, 1, 1, 1, 0, 1, 1, 1, 1, 0, 1};

static mivox_status call(const trial *asked, const mivox_array *in, mivox_array *out) {
    char *rest;
    const int choice = (int)strtol(strchr(asked->text, ' '), &rest, 10),
              border = (int)strtol(rest, &rest, 10);
    const int size = (int)strtol(rest, NULL, 10);
    mivox_context *context = asked->context;
    const mivox_array_window window = {
        {3, 2, 2}, {2, 0, 1}, {border, MIVOX_BORDER_WRAP, border}, choice, .value = 7};
    if (strstr(asked->text, "lines")) {
        const int nx = (int)in->size[0], ny = (int)in->size[1];
        const mivox_array_line lines[] = {{nx, ny, size, size / 2, choice, border, 7},
                                          {1, nx, 4, 1, choice, border, 7},
                                          {nx, ny, size, size / 3, choice, border, 7}};
        double factors[128];
        for (size_t i = 0; i < MV_COUNT(factors); i++)
            factors[i] = weights[(i + 1) % MV_COUNT(weights)] / 8;
        return mivox_array_filter_lines(context, in, out, lines, 3, factors);
    }
    if (strstr(asked->text, "smoothing")) {
        const mivox_array_line line = {1, (int)in->size[0], 3, 1, MIVOX_WEIGHTED_SUM, border, 7};
        return mivox_array_filter_lines(context, in, out, &line, 1, (const double[]){0.3, 0.4, 0.3});
    }
    if (strstr(asked->text, "regions")) { /* of the input's own values */
        *out = (mivox_array){.type = MIVOX_F64, .size = {MIVOX_MEASURE_COLUMNS, 200, 1, 1}};
        return mivox_array_measure(context, in, out, in, choice);
    }
    if (strstr(asked->text, "weighted"))
        return mivox_array_filter_window(context, in, out, &window, footprint, weights);
    if (strstr(asked->text, "nearest")) {
        out->type = choice ? MIVOX_I32 : MIVOX_F64;
        out->size[3] = choice ? 3 : 1;
        return mivox_array_distance(context, in, out, 3, (const double[]){1, 2, border ? 1.3 : 1});
    }
    const bool zooms = strstr(asked->text, "zoom");
    const mivox_spline spline = {choice,
                                 7,
                                 border,
                                 1,
                                 zooms ? MIVOX_MAP_AXES : MIVOX_MAP_MATRIX,
                                 false,
                                 7,
                                 0,
                                 {0.9, 0.1, 0, -0.1, 1.1, 0.05, 0.01, 0, 0.8},
                                 {-1.5, 0.25, 0.1}};
    out->size[0] += 3;
    return mivox_array_interpolate(context, in, out, NULL, &spline);
}

mivox_status run_arrays(const trial *asked, numbers *answer) {
    const int64_t *size = asked->input->geometry.size;
    const mivox_array in = {NULL, asked->input, asked->input->type, .size = {size[0], size[1], size[2], 1}};
    mivox_array out = in;
    out.image = NULL;
    MV_TRY(call(asked, &in, &out));
    const mivox_status status = append_voxels(answer, out.image);
    mivox_image_release(out.image);
    return status;
}
