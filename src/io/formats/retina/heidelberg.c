#include "io/formats/retina/heidelberg.h"

#include <math.h>
#include <string.h>

mivox_status mv_add_scanner_lines(mivox_image *scan, f32 **depths) {
    const mivox_geometry maps =
        mv_geometry(3, scan->geometry.size[0], scan->geometry.size[2], MV_SCANNER_LINES);
    mivox_image *lines;
    MV_TRY(mv_image_allocate(MIVOX_F32, &maps, &lines, (void **)depths));
    for (i64 i = 0; i < mv_total_voxels(&maps); i++)
        (*depths)[i] = NAN;
    mivox_status status = scan->properties ? MIVOX_OK : mivox_options_create(&scan->properties);
    if (!status)
        status = mivox_options_set_image(scan->properties, "scanner-boundaries", lines);
    mivox_image_release(lines);
    return status;
}

f32 mv_scanner_value(double value) {
    return fabs(value) < 1e37 ? (f32)value : NAN;
}

mivox_status mv_describe_heidelberg(mivox_image *scan, char side, const char *pattern,
                                    const mv_bscan_place *first, const mv_bscan_place *last) {
    MV_TRY(mivox_image_set_property(scan, "modality", "OPT"));
    if (pattern)
        MV_TRY(mivox_image_set_property(scan, "pattern", pattern));
    const bool is_raster = pattern && strcmp(pattern, "raster") == 0 && scan->geometry.size[2] > 1;
    const double across = first->end[0] - first->start[0], down = first->end[1] - first->start[1];
    const bool is_level = fabs(down) <= 0.25 * fabs(across);
    if (is_raster && (!is_level || across < 0))
        MV_TRY(mivox_image_set_property(scan, "first-column", is_level ? "right" : "neither"));
    if (side == 'L' || side == 'R')
        MV_TRY(mivox_image_set_property(scan, "eye", side == 'L' ? "left" : "right"));
    if (is_raster && is_level && fabs(first->start[1] - last->start[1]) > 0)
        MV_TRY(mivox_image_set_property(scan, "first-bscan",
                                        first->start[1] > last->start[1] ? "inferior" : "superior"));
    return MIVOX_OK;
}
