/* The results as images. */
#include <math.h>
#include <string.h>

#include "apps/oct/oct.h"
#include "core/options.h"
#include "core/parallel.h"
#include "core/params.h"

const char *mivox_oct_boundary_name(int index) {
    static const char *const names[MV_BOUNDARIES] = {"ILM",     "RNFL_GCL", "IPL_INL", "INL_OPL",
                                                     "OPL_ONL", "EZ",       "OS_RPE",  "BM"};
    return index >= 0 && index < MV_BOUNDARIES ? names[index] : NULL;
}

const char *mivox_oct_layer_name(int index) {
    static const char *const names[MV_LAYERS] = {"RNFL", "GCIPL", "INL", "OPL", "ONL", "OS", "RPE", "total"};
    return index >= 0 && index < MV_LAYERS ? names[index] : NULL;
}

mivox_image *mv_oct_scanner_lines(const mivox_oct *oct) {
    const mv_option *found = mv_options_find(oct->scan->properties, "scanner-boundaries");
    const i64 size[3] = {oct->size[0], oct->size[2], MV_BOUNDARIES};
    const bool fits = found && found->image && memcmp(found->image->geometry.size, size, sizeof size) == 0;
    return fits ? found->image : NULL;
}

static mivox_status allocate_maps(const mivox_oct *oct, int count, mivox_image **image, f32 **values) {
    mivox_geometry geometry = mv_geometry(3, oct->size[0], oct->size[2], count);
    geometry.spacing_known = !oct->spacing_assumed;
    geometry.spacing[0] = oct->spacing_assumed ? 1 : oct->um[0] / 1000;
    geometry.spacing[1] = oct->spacing_assumed ? 1 : oct->um[2] / 1000;
    return mv_image_allocate(MIVOX_F32, &geometry, image, (void **)values);
}

typedef struct labelling {
    const mivox_oct *oct;
    u8 *labels;
} labelling;

/* A pixel belongs to the layer that holds its centre. */
static mivox_status label_bscan(void *shared, int64_t bscan, int worker) {
    (void)worker;
    const labelling *work = shared;
    const i64 width = work->oct->size[0], height = work->oct->size[1];
    u8 *labels = work->labels + bscan * width * height;
    memset(labels, 0, (size_t)(width * height));
    for (int layer = 0; layer < MV_TOTAL; layer++) {
        const f32 *top = mv_oct_line(work->oct, layer, bscan),
                  *bottom = mv_oct_line(work->oct, layer + 1, bscan);
        for (i64 x = 0; x < width; x++)
            for (i64 y = isnan(top[x]) ? height : (i64)ceilf(top[x] - 0.5f);
                 y < height && (f32)y + 0.5f < bottom[x]; y++)
                labels[y * width + x] = (u8)(layer + 1);
    }
    return MIVOX_OK;
}

static mivox_status make_labels(mivox_context *context, const mivox_oct *oct, mivox_image **image) {
    labelling work = {oct, NULL};
    MV_TRY(mv_image_allocate(MIVOX_U8, &oct->scan->geometry, image, (void **)&work.labels));
    (*image)->meaning.space = oct->scan->meaning.space;
    mivox_status status = mv_parallel(context, oct->size[2], label_bscan, &work);
    for (int layer = 0; !status && layer < MV_TOTAL; layer++)
        status = mivox_image_set_label(*image, layer + 1, mivox_oct_layer_name(layer), -1);
    if (status) {
        mivox_image_release(*image);
        *image = NULL;
    }
    return status;
}

mivox_status mivox_oct_result(mivox_context *context, const mivox_oct *oct, const char *name,
                              mivox_image **image) {
    enum { BOUNDARIES, THICKNESS, QUALITY, LABELS, SCANNER, NAME_COUNT };
    static const char *const names[] = {"boundaries", "thickness", "quality", "labels", "scanner-boundaries"};
    MV_REQUIRE(image);
    *image = NULL;
    MV_REQUIRE(context);
    MV_REQUIRE(oct);
    MV_REQUIRE(name);
    int which = 0;
    while (which < NAME_COUNT && strcmp(name, names[which]) != 0)
        which++;
    f32 *values;
    switch (which) {
    case BOUNDARIES:
        MV_TRY(allocate_maps(oct, MV_BOUNDARIES, image, &values));
        memcpy(values, oct->depths, (*image)->buffer.bytes);
        return MIVOX_OK;
    case THICKNESS:
        MV_TRY(allocate_maps(oct, MV_LAYERS, image, &values));
        for (int layer = 0; layer < MV_LAYERS; layer++)
            for (i64 i = 0; i < oct->size[2] * oct->size[0]; i++)
                *values++ = (f32)mv_oct_thickness(oct, layer, 0, i);
        return MIVOX_OK;
    case QUALITY: {
        const mivox_geometry row = mv_geometry(2, oct->size[2], 1, 1);
        MV_TRY(mv_image_allocate(MIVOX_F32, &row, image, (void **)&values));
        for (i64 bscan = 0; bscan < oct->size[2]; bscan++)
            values[bscan] = (f32)oct->quality[bscan].score;
        return MIVOX_OK;
    }
    case LABELS:
        return make_labels(context, oct, image);
    case SCANNER:
        *image = mivox_image_retain(mv_oct_scanner_lines(oct));
        return *image ? MIVOX_OK
                      : mv_fail(MIVOX_ERROR_DATA, "the scan's file holds no lines of the scanner's");
    default:
        return mv_fail_unknown("result", name, names, NAME_COUNT);
    }
}
