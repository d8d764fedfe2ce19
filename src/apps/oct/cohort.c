/* Many scans as a batch job, with a row of results for each. */
#include <stdlib.h>
#include <string.h>

#include "apps/oct/results.h"
#include "core/hash.h"
#include "core/options.h"
#include "io/folder.h"
#include "pipeline/batch.h"
#include "pipeline/partners.h"

static mivox_status compute(const void *options, mivox_context *context, mivox_image *input, void **result) {
    mivox_oct *oct;
    MV_TRY(mivox_oct_segment(context, input, options, &oct));
    *result = oct;
    return MIVOX_OK;
}

/* Each scan's corrected lines are an input of its own. */
static void survey(const void *options, mivox_context *context, mv_subject input) {
    (void)context;
    const mv_option *layers = mv_options_find(options, "layers");
    char path[MV_PATH_SIZE];
    if (layers && strcmp(layers->text, MV_OCT_SCANNER_LAYERS) != 0 &&
        !mv_fill_pattern(path, layers->text, input))
        (void)mv_note_source(path, NULL);
}

static mivox_status pair(const void *options, mivox_context *context, mv_subject input, void **own) {
    (void)context;
    return mv_fill_patterns(options, input, (mivox_options **)own);
}

static void unpair(void *own) {
    mivox_options_destroy(own);
}

/* New columns go last, so that the rows of earlier runs still fit. */
static void name_columns(mv_text *header) {
    mv_text_printf(
        header,
        ",eye,pattern,bscans,doubtful_bscans,quality,spacing_assumed,fovea_column,fovea_bscan,volume_mm3");
    for (int layer = 0; layer < MV_LAYERS; layer++) {
        mv_text_printf(header, ",%s_mean", mivox_oct_layer_name(layer));
        for (int sector = 0; sector < MV_SECTORS; sector++)
            mv_text_printf(header, ",%s_%s", mivox_oct_layer_name(layer), mv_etdrs_names[sector]);
    }
    for (int sector = 0; sector < MV_SECTORS; sector++)
        mv_text_printf(header, ",circle_RNFL_%s", mv_circle_names[sector]);
    mv_text_printf(header, ",uncertainty_um,corrected_depths,hole_width_um,hole_area_mm2,disc_width_um,disc_"
                           "area_mm2,cup_depth_um");
    for (int sector = 0; sector < MV_SECTORS; sector++)
        mv_text_printf(header, ",total_%s_uncertainty", mv_etdrs_names[sector]);
    for (int kind = 0; kind < MV_FLUIDS; kind++) {
        mv_text_printf(header, ",%s_mm3,%s_mm2", mv_oct_fluid_names[kind], mv_oct_fluid_names[kind]);
        for (int sector = 0; sector < MV_SECTORS; sector++)
            mv_text_printf(header, ",%s_%s", mv_oct_fluid_names[kind], mv_etdrs_names[sector]);
    }
}

static void add_lesions(const mivox_oct *oct, const mv_oct_measures *measures, mv_text *cells) {
    mv_oct_cell(cells, mv_oct_uncertainty_um(oct, measures), 1);
    mv_oct_cell(cells, (double)oct->corrected_count, 0);
    mv_oct_cell(cells, measures->hole.width, 0);
    mv_oct_cell(cells, measures->hole.area, 3);
    mv_oct_cell(cells, measures->disc.width, 0);
    mv_oct_cell(cells, measures->disc.area, 3);
    mv_oct_cell(cells, measures->disc.cup_depth, 0);
    for (int sector = 0; sector < MV_SECTORS; sector++)
        mv_oct_cell(cells, measures->etdrs[MV_ERRORS + MV_TOTAL][sector], 1);
    for (int kind = 0; kind < MV_FLUIDS; kind++) {
        mv_oct_cell(cells, measures->fluid[kind].volume, 4);
        mv_oct_cell(cells, measures->fluid[kind].area, 4);
        for (int sector = 0; sector < MV_SECTORS; sector++)
            mv_oct_cell(cells, measures->volumes[MV_HEIGHTS + kind][sector], 4);
    }
}

static mivox_status write_result(const void *options, mivox_context *context, void *result, const char *path,
                                 mv_text *cells) {
    (void)options;
    const mivox_oct *oct = result;
    mv_oct_measures measures;
    mv_oct_measure(oct, &measures);
    mv_text_printf(cells, ",%s,%s,%lld,%d,%.3f,%d", oct->eye == MV_UNKNOWN ? "" : mv_oct_eye_names[oct->eye],
                   mv_oct_pattern_names[oct->pattern], (long long)oct->size[2], mv_oct_doubtful_count(oct),
                   measures.quality, oct->spacing_assumed);
    mv_oct_cell(cells, measures.fovea[0], 1);
    mv_oct_cell(cells, measures.fovea[1], 1);
    mv_oct_cell(cells, mv_etdrs_total_volume(&measures, MV_TOTAL), 3);
    for (int layer = 0; layer < MV_LAYERS; layer++) {
        mv_oct_cell(cells, measures.mean[layer], 1);
        for (int sector = 0; sector < MV_SECTORS; sector++)
            mv_oct_cell(cells, measures.etdrs[layer][sector], 1);
    }
    for (int sector = 0; sector < MV_SECTORS; sector++)
        mv_oct_cell(cells, measures.circle[MV_RNFL][sector], 1);
    add_lesions(oct, &measures, cells);
    return mv_oct_write_folder(context, oct, &measures, mv_base_name(path), path);
}

static mivox_status declare(const void *options, mivox_context *context, const char *path) {
    (void)options, (void)context;
    return mivox_oct_declare(path);
}

static void release(void *result) {
    mivox_oct_destroy(result);
}

/* Checks the options, and copies those that are for each scan. */
static mivox_status split_options(const mivox_options *options, mv_value *values, mivox_options *each) {
    mv_param params[MV_BATCH_PARAM_COUNT + MV_OCT_PARAM_COUNT + 1] = {MV_BATCH_PARAMS};
    memcpy(params + MV_BATCH_PARAM_COUNT, mv_oct_params, sizeof mv_oct_params);
    MV_TRY(mv_params_parse(params, options, values));
    if (values[MV_BATCH_PARAM_COUNT + MV_OCT_LAYERS_PARAM].image)
        return mv_fail(MIVOX_ERROR_ARGUMENT,
                       "for many scans, layers is a file name such as {folder}/{name}.csv");
    for (int i = MV_BATCH_PARAM_COUNT; params[i].name; i++)
        if (values[i].given)
            MV_TRY(mivox_options_set(each, params[i].name, values[i].text));
    return MIVOX_OK;
}

mivox_status mivox_oct_batch(mivox_context *context, const char *const *inputs, size_t count,
                             const char *folder, const mivox_options *read_options,
                             const mivox_options *options) {
    MV_REQUIRE(context);
    MV_REQUIRE(folder);
    if (count)
        MV_REQUIRE(inputs);
    mv_value values[MV_MAX_PARAMS];
    mivox_options *each;
    MV_TRY(mivox_options_create(&each));
    mv_text header = {0};
    char *columns = NULL;
    name_columns(&header);
    mivox_status status = mv_text_finish(&header, &columns);
    if (!status)
        status = split_options(options, values, each);
    const mv_batch_job job = {
        .folder = folder,
        .summary_name = "cohort.csv",
        .columns = columns,
        .ending = "",
        .settings = mv_hash_options(mv_hash_text(MV_HASH_START, "oct with fluid " MIVOX_VERSION), each),
        .read_options = read_options,
        .values = values,
        .shared = each,
        .survey = survey,
        .pair = pair,
        .unpair = unpair,
        .compute = compute,
        .write = write_result,
        .release = release,
        .declare = declare,
        .names = mv_oct_file_names};
    if (!status)
        status = mv_run_batch(context, &job, inputs, count);
    free(columns);
    mivox_options_destroy(each);
    return status;
}
