/* The folder of results. */
#include <math.h>

#include <mivox/io.h>

#include "apps/oct/results.h"
#include "core/transaction.h"
#include "io/formats.h"

enum {
    LAYERS,
    UNCERTAINTY,
    SCANNER,
    QUALITY,
    ETDRS,
    VOLUMES,
    ETDRS_ERRORS,
    ETDRS_FLUID,
    SECTORS,
    SECTOR_ERRORS,
    TEXTURE,
    SUMMARY,
    THICKNESS,
    LABELS,
    FLUID,
    REPORT,
    FILES
};

const char *const mv_oct_file_names[FILES + 1] = {
    "layers.csv",       "uncertainty.csv",         "scanner_layers.csv",    "quality.csv",
    "etdrs.csv",        "etdrs_volumes.csv",       "etdrs_uncertainty.csv", "etdrs_fluid.csv",
    "sectors.csv",      "sectors_uncertainty.csv", "reflectivity.csv",      "summary.json",
    "thickness.nii.gz", "labels.nii.gz",           "fluid.nii.gz",          "report.html",
};

typedef struct saving {
    mivox_context *context;
    const mivox_oct *oct;
    const mv_oct_measures *measures;
    const char *folder, *title;
    mv_oct_texture textures[MV_LAYERS];
    char path[MV_PATH_SIZE + 32];
} saving;

static const char *path_of(saving *work, int file) {
    mv_format(work->path, sizeof work->path, "%s/%s", work->folder, mv_oct_file_names[file]);
    return work->path;
}

/* Without a scan, only what every scan gives. */
static bool is_written(const mivox_oct *oct, int file) {
    switch (file) {
    case SCANNER:
        return oct && mv_oct_scanner_lines(oct);
    case ETDRS:
    case VOLUMES:
    case ETDRS_ERRORS:
    case ETDRS_FLUID:
        return oct && mv_oct_has_maps(oct);
    case SECTORS:
    case SECTOR_ERRORS:
        return oct && oct->pattern == MV_CIRCLE;
    default:
        return true;
    }
}

static mivox_status declare(const mivox_oct *oct, const char *folder) {
    const char *names[FILES + 1] = {0};
    for (int file = 0, count = 0; file < FILES; file++)
        if (is_written(oct, file))
            names[count++] = mv_oct_file_names[file];
    return mv_declare_results(folder, &(mv_results){names, mv_oct_file_names, .first = "layers.csv",
                                                    .marked = "report.html", .mark = "<h1>Retinal layers<"});
}

mivox_status mivox_oct_declare(const char *folder) {
    MV_REQUIRE(folder);
    return declare(NULL, folder);
}

void mv_oct_cell(mv_text *text, double number, int decimals) {
    if (isfinite(number))
        mv_text_printf(text, ",%.*f", decimals, number);
    else
        mv_text_append(text, ",", 1);
}

/* Writes backward from `end`. A volume has half a million depths, which printf takes long over. */
static char *prepend(char *end, i64 number, int decimals) {
    for (int digit = 0; digit <= decimals || number; digit++, number /= 10) {
        if (digit == decimals && decimals)
            *--end = '.';
        *--end = (char)('0' + number % 10);
    }
    return end;
}

static mivox_status save_lines(saving *work, int file, const f32 *depths) {
    const i64 width = work->oct->size[0], count = width * work->oct->size[2];
    mv_text text = {0};
    mv_text_printf(&text, "bscan,column");
    for (int boundary = 0; boundary < MV_BOUNDARIES; boundary++)
        mv_text_printf(&text, ",%s", mivox_oct_boundary_name(boundary));
    for (i64 i = 0; i < count; i++) {
        char row[128], *const end = row + sizeof row, *start = end;
        for (int boundary = MV_BM; boundary >= 0; boundary--) {
            const double depth = depths[boundary * count + i];
            if (depth >= 0 && depth < 1e6)
                start = prepend(start, (i64)(100 * depth + 0.5), 2);
            *--start = ',';
        }
        start = prepend(start, i % width, 0);
        *--start = ',';
        start = prepend(start, i / width, 0);
        *--start = '\n';
        mv_text_append(&text, start, (size_t)(end - start));
    }
    mv_text_printf(&text, "\n");
    return mv_text_save(&text, path_of(work, file));
}

static mivox_status save_quality(saving *work) {
    mv_text text = {0};
    mv_text_printf(&text,
                   "bscan,quality,doubtful,contrast,layered,reason,uncertainty_pixels,uncertainty_um\n");
    for (i64 bscan = 0; bscan < work->oct->size[2]; bscan++) {
        const mv_oct_quality *quality = &work->oct->quality[bscan];
        mv_text_printf(&text, "%lld,%.3f,%d,%.2f,%.3f,%s", (long long)bscan, quality->score,
                       quality->score < MV_DOUBTFUL_BELOW, quality->contrast, quality->layered,
                       quality->doubt);
        mv_oct_cell(&text, quality->uncertainty, 2);
        mv_oct_cell(&text, work->oct->spacing_assumed ? NAN : quality->uncertainty * work->oct->um[1], 1);
        mv_text_printf(&text, "\n");
    }
    return mv_text_save(&text, path_of(work, QUALITY));
}

static mivox_status save_sectors(saving *work, int file) {
    const mv_oct_measures *measures = work->measures;
    const bool of_circle = file == SECTORS || file == SECTOR_ERRORS, of_fluid = file == ETDRS_FLUID;
    const bool of_volumes = file == VOLUMES || of_fluid;
    const int first = of_fluid ? MV_HEIGHTS : file == ETDRS_ERRORS || file == SECTOR_ERRORS ? MV_ERRORS : 0;
    mv_text text = {0};
    mv_text_printf(&text, "%s", of_fluid ? "fluid" : "layer");
    for (int sector = 0; sector < MV_SECTORS; sector++)
        mv_text_printf(&text, ",%s", (of_circle ? mv_circle_names : mv_etdrs_names)[sector]);
    mv_text_printf(&text, "%s%s\n", of_volumes ? ",all" : "", of_fluid ? ",scan" : "");
    for (int row = 0; row < (of_fluid ? MV_FLUIDS : MV_LAYERS); row++) {
        const double *cells = (of_volumes  ? measures->volumes
                               : of_circle ? measures->circle
                                           : measures->etdrs)[first + row];
        mv_text_printf(&text, "%s", of_fluid ? mv_oct_fluid_names[row] : mivox_oct_layer_name(row));
        for (int sector = 0; sector < MV_SECTORS; sector++)
            mv_oct_cell(&text, cells[sector], of_volumes ? 4 : 1);
        if (of_volumes)
            mv_oct_cell(&text, mv_etdrs_total_volume(measures, first + row), 4);
        if (of_fluid)
            mv_oct_cell(&text, measures->fluid[row].volume, 4);
        mv_text_printf(&text, "\n");
    }
    return mv_text_save(&text, path_of(work, file));
}

static mivox_status save_textures(saving *work) {
    mv_text text = {0};
    mv_text_printf(&text, "layer,mean,std,relative,contrast,homogeneity,entropy\n");
    for (int layer = 0; layer < MV_LAYERS; layer++) {
        const mv_oct_texture *of = &work->textures[layer];
        const double cells[] = {of->mean,     of->deviation,   of->relative,
                                of->contrast, of->homogeneity, of->entropy};
        mv_text_printf(&text, "%s", mivox_oct_layer_name(layer));
        for (size_t i = 0; i < MV_COUNT(cells); i++)
            mv_oct_cell(&text, cells[i], 3);
        mv_text_printf(&text, "\n");
    }
    return mv_text_save(&text, path_of(work, TEXTURE));
}

/* The labels also give the textures, and the fluid goes into the report. */
static mivox_status save_image(saving *work, int file, const char *result) {
    mivox_image *image;
    MV_TRY(mivox_oct_result(work->context, work->oct, result, &image));
    mivox_status status = mivox_write(work->context, image, path_of(work, file), NULL);
    if (!status && file == LABELS)
        status = mv_oct_measure_textures(work->context, work->oct, image->buffer.host, work->textures);
    if (!status && file == FLUID)
        status = mv_oct_write_report(work->context, work->oct, work->measures, work->textures,
                                     image->buffer.host, work->title, path_of(work, REPORT));
    mivox_image_release(image);
    return status;
}

static mivox_status save_all(saving *work) {
    const mivox_oct *oct = work->oct;
    MV_TRY(save_lines(work, LAYERS, oct->depths));
    MV_TRY(save_lines(work, UNCERTAINTY, oct->uncertainty));
    if (is_written(oct, SCANNER))
        MV_TRY(save_lines(work, SCANNER, mv_oct_scanner_lines(oct)->buffer.host));
    MV_TRY(save_quality(work));
    for (int file = ETDRS; file <= SECTOR_ERRORS; file++)
        if (is_written(oct, file))
            MV_TRY(save_sectors(work, file));
    MV_TRY(save_image(work, THICKNESS, "thickness"));
    MV_TRY(save_image(work, LABELS, "labels"));
    MV_TRY(save_textures(work));
    mv_text summary = {0};
    mv_oct_json(oct, work->measures, &summary);
    MV_TRY(mv_text_save(&summary, path_of(work, SUMMARY)));
    return save_image(work, FLUID, "fluid");
}

mivox_status mv_oct_write_folder(mivox_context *context, const mivox_oct *oct,
                                 const mv_oct_measures *measures, const char *title, const char *folder) {
    if (!mv_oct_usable_count(oct))
        return mv_fail(MIVOX_ERROR_DATA,
                       "no retina was found (%s); depth must run along y, with the vitreous at the top",
                       oct->quality[oct->size[2] / 2].doubt);
    MV_TRY(mv_note_sources(&oct->sources));
    MV_TRY(declare(oct, folder));
    mv_oct_cautions cautions;
    mv_oct_list_cautions(oct, measures, &cautions);
    for (int i = 0; i < cautions.count; i++)
        mv_warn(context, "%s", cautions.texts[i]);
    return save_all(
        &(saving){.context = context, .oct = oct, .measures = measures, .folder = folder, .title = title});
}

mivox_status mivox_oct_save(mivox_context *context, const mivox_oct *oct, const char *folder,
                            const mivox_options *options) {
    enum { TITLE, OVERWRITE };
    static const mv_param params[] = {{.name = "title", .kind = MV_PARAM_TEXT}, MV_OVERWRITE_PARAM, {0}};
    MV_REQUIRE(context);
    MV_REQUIRE(oct);
    MV_REQUIRE(folder);
    mv_value values[MV_COUNT(params)];
    MV_TRY(mv_params_parse(params, options, values));
    mv_oct_measures measures;
    mv_oct_measure(oct, &measures);
    MV_TRY(mv_transaction_begin(values[OVERWRITE].integer));
    const char *title = values[TITLE].given ? values[TITLE].text : NULL;
    return mivox_transaction_end(mv_oct_write_folder(context, oct, &measures, title, folder));
}
