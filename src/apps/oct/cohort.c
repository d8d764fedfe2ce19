/* Many scans as a batch job, with a row of results for each. */
#include <stdlib.h>
#include <string.h>

#include "apps/oct/results.h"
#include "core/hash.h"
#include "io/folder.h"
#include "pipeline/batch.h"

static mivox_status compute(const void *options, mivox_context *context, mivox_image *input, void **result) {
    mivox_oct *oct;
    MV_TRY(mivox_oct_segment(context, input, options, &oct));
    *result = oct;
    return MIVOX_OK;
}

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
}

static mivox_status write_result(const void *options, mivox_context *context, void *result, const char *path,
                                 mv_text *cells) {
    (void)options;
    const mivox_oct *oct = result;
    mv_oct_measures measures;
    mv_oct_measure(oct, &measures);
    mv_text_printf(cells, ",%s,%s,%lld,%d,%.3f,%d", oct->eye == MV_UNKNOWN ? "" : mv_oct_eye_names[oct->eye],
                   mv_oct_pattern_names[oct->pattern], (long long)oct->size[2], oct->doubtful_count,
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
    const mv_batch_job job = {.folder = folder,
                              .summary_name = "cohort.csv",
                              .columns = columns,
                              .ending = "",
                              .settings =
                                  mv_hash_options(mv_hash_text(MV_HASH_START, "oct " MIVOX_VERSION), each),
                              .read_options = read_options,
                              .values = values,
                              .shared = each,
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
