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

static mivox_status allocate_maps(const mivox_oct *oct, mivox_type type, int count, mivox_image **image,
                                  void **values) {
    mivox_geometry geometry = mv_geometry(count > 1 ? 3 : 2, oct->size[0], oct->size[2], count);
    geometry.spacing_known = !oct->spacing_assumed;
    geometry.spacing[0] = oct->spacing_assumed ? 1 : oct->um[0] / 1000;
    geometry.spacing[1] = oct->spacing_assumed ? 1 : oct->um[2] / 1000;
    return mv_image_allocate(type, &geometry, image, values);
}

static mivox_status copy_maps(const mivox_oct *oct, mivox_type type, int count, const void *maps,
                              mivox_image **image) {
    void *values;
    MV_TRY(allocate_maps(oct, type, count, image, &values));
    memcpy(values, maps, (*image)->buffer.bytes);
    return MIVOX_OK;
}

typedef struct filling {
    const mivox_oct *oct;
    void *values;
} filling;

/* A pixel belongs to the layer that holds its centre. The spaces under the retina belong to none. */
static mivox_status label_layers(void *shared, int64_t bscan, int worker) {
    (void)worker;
    const filling *work = shared;
    const i64 width = work->oct->size[0], height = work->oct->size[1];
    u8 *labels = (u8 *)work->values + bscan * width * height;
    memset(labels, 0, (size_t)(width * height));
    for (int layer = 0; layer < MV_TOTAL; layer++)
        for (i64 x = 0, span[2]; x < width; x++) {
            const int space = layer == MV_EZ ? MV_ROOF_LINE : layer == MV_RPE ? MV_BASE_LINE : layer + 1;
            const bool is_lifted =
                mv_oct_line(work->oct, space, bscan)[x] < mv_oct_line(work->oct, layer + 1, bscan)[x];
            mv_oct_span(work->oct, layer, is_lifted ? space : layer + 1, bscan, x, span);
            for (i64 y = span[0]; y < span[1]; y++)
                labels[y * width + x] = (u8)(layer + 1);
        }
    return MIVOX_OK;
}

static mivox_status label_fluid(void *shared, int64_t bscan, int worker) {
    (void)worker;
    const filling *work = shared;
    const i64 width = work->oct->size[0], height = work->oct->size[1];
    u8 *labels = (u8 *)work->values + bscan * width * height;
    memset(labels, 0, (size_t)(width * height));
    for (int kind = 0; kind < MV_FLUIDS; kind++)
        for (i64 x = 0; x < width; x++)
            mv_oct_fluid_in_column(work->oct, kind, bscan, x, labels);
    return MIVOX_OK;
}

static mivox_status make_labels(mivox_context *context, const mivox_oct *oct, bool of_fluid,
                                mivox_image **image) {
    filling work = {oct, NULL};
    MV_TRY(mv_image_allocate(MIVOX_U8, &oct->scan->geometry, image, &work.values));
    (*image)->meaning.space = oct->scan->meaning.space;
    MV_TRY(mv_parallel(context, oct->size[2], of_fluid ? label_fluid : label_layers, &work));
    for (int i = 0; i < (of_fluid ? MV_FLUIDS : MV_TOTAL); i++)
        MV_TRY(mivox_image_set_label(*image, i + 1,
                                     of_fluid ? mv_oct_fluid_names[i] : mivox_oct_layer_name(i), -1));
    return MIVOX_OK;
}

static mivox_status fill_thickness(void *shared, int64_t layer, int worker) {
    (void)worker;
    const filling *work = shared;
    const i64 count = work->oct->size[0] * work->oct->size[2];
    for (i64 i = 0; i < count; i++)
        ((f32 *)work->values)[layer * count + i] = (f32)mv_oct_thickness(work->oct, (int)layer, 0, i);
    return MIVOX_OK;
}

static mivox_status make_gaps(const mivox_oct *oct, mivox_image **image) {
    MV_TRY(copy_maps(oct, MIVOX_U8, 1, oct->gaps, image));
    MV_TRY(mivox_image_set_label(*image, MV_HOLE, "hole", -1));
    MV_TRY(mivox_image_set_label(*image, MV_DISC, "disc", -1));
    return mivox_image_set_label(*image, MV_UNSEEN, "unseen", -1);
}

static mivox_status make_result(mivox_context *context, const mivox_oct *oct, const char *name,
                                mivox_image **image) {
    enum { BOUNDARIES, UNCERTAINTY, THICKNESS, QUALITY, LABELS, FLUID, GAPS, SCANNER, NAME_COUNT };
    static const char *const names[] = {"boundaries", "uncertainty", "thickness", "quality",
                                        "labels",     "fluid",       "gaps",      "scanner-boundaries"};
    int which = 0;
    while (which < NAME_COUNT && strcmp(name, names[which]) != 0)
        which++;
    filling work = {oct, NULL};
    switch (which) {
    case BOUNDARIES:
    case UNCERTAINTY:
        return copy_maps(oct, MIVOX_F32, MV_BOUNDARIES, which == BOUNDARIES ? oct->depths : oct->uncertainty,
                         image);
    case THICKNESS:
        MV_TRY(allocate_maps(oct, MIVOX_F32, MV_LAYERS, image, &work.values));
        return mv_parallel(context, MV_LAYERS, fill_thickness, &work);
    case QUALITY: {
        const mivox_geometry row = mv_geometry(2, oct->size[2], 1, 1);
        MV_TRY(mv_image_allocate(MIVOX_F32, &row, image, &work.values));
        for (i64 bscan = 0; bscan < oct->size[2]; bscan++)
            ((f32 *)work.values)[bscan] = (f32)oct->quality[bscan].score;
        return MIVOX_OK;
    }
    case LABELS:
    case FLUID:
        return make_labels(context, oct, which == FLUID, image);
    case GAPS:
        return make_gaps(oct, image);
    case SCANNER:
        *image = mivox_image_retain(mv_oct_scanner_lines(oct));
        return *image ? MIVOX_OK
                      : mv_fail(MIVOX_ERROR_DATA, "the scan's file holds no lines of the scanner's");
    default:
        return mv_fail_unknown("result", name, names, NAME_COUNT);
    }
}

mivox_status mivox_oct_result(mivox_context *context, const mivox_oct *oct, const char *name,
                              mivox_image **image) {
    MV_REQUIRE(image);
    *image = NULL;
    MV_REQUIRE(context);
    MV_REQUIRE(oct);
    MV_REQUIRE(name);
    const mivox_status status = make_result(context, oct, name, image);
    if (status) {
        mivox_image_release(*image);
        *image = NULL;
    }
    return status;
}
