#include "measure/measure.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <mivox/measure.h>

#include "core/contours.h"
#include "core/lattice.h"
#include "core/segments.h"
#include "core/text.h"
#include "measure/radiomics/radiomics.h"
#include "ops/common/convert.h"
#include "ops/common/pointwise.h"
#include "ops/common/workers.h"

MV_KERNEL_FILE(sums);

enum { LABELS, TEXTURE, LEVELS, RADIOMICS, BIN_WIDTH, INPUT };
enum { KERNEL_ROWS = 256, RECENT_REGIONS = 128, MOST_TEXTURE_LEVELS = 256, MOST_REGIONS = 1 << 26 };

static const mv_param params[] = {
    [LABELS] = {.name = "labels", .kind = MV_PARAM_IMAGE},
    [TEXTURE] = {.name = "texture", .kind = MV_PARAM_FLAG},
    [LEVELS] =
        {.name = "levels", .kind = MV_PARAM_INTEGER, .fallback = "32", .low = 2, .high = MV_MOST_GREY_LEVELS},
    [RADIOMICS] = {.name = "radiomics", .kind = MV_PARAM_FLAG},
    [BIN_WIDTH] = {.name = "bin-width", .kind = MV_PARAM_NUMBER, .fallback = "25"},
    [INPUT] = {.name = "input", .kind = MV_PARAM_TEXT},
    {0},
};

/* Rows are sorted afterwards, as the labels of several layers interleave. */
typedef struct row_place {
    int64_t volume, label;
    size_t start, end;
} row_place;

/* One volume's measurement. Each array has an entry for each region. */
typedef struct survey {
    mivox_image *image, *labels;
    const mv_value *args;
    int64_t volume;
    MV_LIST(row_place) rows;
    const mv_regions *regions; /* NULL for the whole image */
    int level_count;           /* 0 without texture */
    mv_population population;
    mv_array levels;
    mv_quantiles *ranks;
    mv_sums *sums;
    void *scales; /* three numbers of the exact type: see sums.cl */
    double (*features)[MV_FEATURE_COUNT];
    double (*radiomics)[MV_RADIOMICS_COUNT]; /* NULL without them */
} survey;

static void hand_in(mv_sums *total, const mv_sums *own) {
    for (int i = 0; i < MV_SUM_COUNT; i++)
        __atomic_fetch_add(&total->sums[i], own->sums[i], __ATOMIC_RELAXED);
    for (int i = 0; i < 6; i++)
        for (u32 seen = __atomic_load_n(&total->reach[i], __ATOMIC_RELAXED); seen < own->reach[i];)
            __atomic_compare_exchange_n(&total->reach[i], &seen, own->reach[i], true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED);
}

/* A thread's sums of the regions that it met last. Threads would otherwise queue for a large region's. */
typedef struct recent_sums {
    u32 regions[RECENT_REGIONS];
    mv_sums sums[RECENT_REGIONS];
} recent_sums;

static void evict(const survey *self, recent_sums *recent, u32 place, u32 region) {
    if (recent->regions[place])
        hand_in(&self->sums[recent->regions[place] - 1], &recent->sums[place]);
    recent->regions[place] = region;
    recent->sums[place] = (mv_sums){0};
}

static void sum_rows(const void *shared, int64_t first, int64_t end, void *row_values) {
    const survey *self = shared;
    recent_sums recent;
    memset(recent.regions, 0, sizeof recent.regions);
    const mv_volume *in = &self->population.values;
    const mivox_type real = mv_exact_type(in->type);
    for (int64_t row = first; row < end; row++) {
        const u32 *regions = self->regions ? mv_row(self->population.regions, row, 0) : NULL;
        const u32 y = (u32)(row % in->ny), z = (u32)(row / in->ny);
        u16 *levels = self->level_count ? (u16 *)self->levels.host + row * in->nx : NULL;
        MV_SIMD_PICK(mv_convert)(real, row_values, in->type, mv_row(in, row, 0), in->nx);
        if (levels)
            memset(levels, 0xFF, (size_t)in->nx * sizeof *levels);
#define SUM_ROW(REAL, nearest)                                                                               \
    for (u32 x = 0; x < in->nx; x++) {                                                                       \
        const u32 region = regions ? regions[x] : 1;                                                         \
        if (!region)                                                                                         \
            continue;                                                                                        \
        const u32 place = region % RECENT_REGIONS;                                                           \
        if (recent.regions[place] != region)                                                                 \
            evict(self, &recent, place, region);                                                             \
        const REAL value = ((const REAL *)row_values)[x],                                                    \
                   *scale = (const REAL *)self->scales + 3 * (i64)(region - 1);                              \
        const u32 steps = isfinite(value) ? (u32)nearest(MV_STEPS_OF(value, scale[0], scale[1])) : 0;        \
        mv_add_voxel(&recent.sums[place], x, y, z, steps);                                                   \
        if (levels && isfinite(value))                                                                       \
            levels[x] = mv_grey_level(steps, (u32)scale[2], self->level_count);                              \
    }
        if (real == MIVOX_F32)
            SUM_ROW(f32, llrintf)
        else
            SUM_ROW(f64, llrint)
    }
    for (u32 place = 0; place < RECENT_REGIONS; place++)
        evict(self, &recent, place, 0);
}

static mivox_status sum_regions(mv_scope *scope, survey *self) {
    const mv_volume *in = &self->population.values;
    const size_t count = (size_t)self->population.region_count, bytes = count * sizeof(mv_sums);
    memset(self->sums, 0, bytes);
    if (!scope->device)
        return mv_for_ranges(scope->context, in->ny * in->nz, mv_row_grain(in->nx),
                             (size_t)in->nx * sizeof(f64), sum_rows, self);
    mv_mem *totals = mv_scope_copy(scope, self->sums, bytes).mem;
    mv_mem *scales =
        mv_scope_copy(scope, self->scales, 3 * count * mivox_type_size(mv_exact_type(in->type))).mem;
    mv_launch(mv_kernel_get(scope, &mv_kernels_sums, "sum_regions", "IN=%s", mivox_type_name(in->type)),
              mv_grid_3d(in->nx, mv_ceil_div(in->ny, KERNEL_ROWS), in->nz), MV_MEM(in->mem),
              MV_MEM(self->regions ? self->population.regions->mem : NULL), MV_MEM(scales), MV_MEM(totals),
              MV_MEM(self->levels.mem), MV_I32(self->level_count), MV_I32(in->nx), MV_I32(in->ny));
    mv_download(self->sums, totals, 0, bytes);
    return mv_scope_status(scope);
}

static double steps_to_a_unit(mivox_type type, const mv_quantiles *ranks) {
    const double half_range = ranks->ranked[1] / 2 - ranks->ranked[0] / 2;
    if (!mv_type_is_float(type) || !(half_range > 0))
        return 1;
    return ldexp(1, (int)mv_min(29 - ilogb(half_range), type == MIVOX_F32 ? 127 : 1023));
}

static mivox_status run_survey(mv_scope *scope, void *shared) {
    survey *self = shared;
    const mivox_type type = self->image->type, real = mv_exact_type(type);
    const mv_volume values = mv_read_volume(scope, self->image, self->volume);
    const mv_volume numbers = self->regions ? mv_read_volume(scope, self->regions->numbers, 0) : values;
    const int64_t count = self->regions ? self->regions->count : 1;
    if (mv_voxel_count(&values) > (scope->device ? INT32_MAX : UINT32_MAX))
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "a volume has more than 2^%d voxels",
                       scope->device ? 31 : 32);
    self->levels = self->level_count ? mv_scope_alloc(scope, (size_t)mv_voxel_count(&values) * sizeof(u16))
                                     : (mv_array){0};
    self->population = (mv_population){scope, values, self->regions ? &numbers : NULL, count};
    MV_TRY(mv_scope_status(scope));
    MV_TRY(mv_find_quantiles(&self->population, 0, 0.5, true, self->ranks));
    for (int64_t i = 0; i < count; i++) {
        const double *range = self->ranks[i].ranked, scale = steps_to_a_unit(type, &self->ranks[i]);
        mv_voxel_store(real, self->scales, 3 * i, range[0]);
        mv_voxel_store(real, self->scales, 3 * i + 1, scale);
        mv_voxel_store(real, self->scales, 3 * i + 2,
                       self->ranks[i].count ? rint(MV_STEPS_OF(range[1], range[0], scale)) : 0);
    }
    MV_TRY(sum_regions(scope, self));
    return self->level_count
               ? mv_texture(scope, &self->population, self->levels, self->level_count, self->features)
               : MIVOX_OK;
}

static void write_row(const survey *self, const mivox_geometry *geometry, int64_t region, mv_text *csv) {
    const mv_sums *own = &self->sums[region];
    const mv_quantiles *ranks = &self->ranks[region];
    const mv_affine affine = mv_geometry_affine(geometry);
    const u64 *sums = own->sums;
    const double voxels = (double)sums[MV_VOXELS];
    if (self->regions)
        mv_text_printf(csv, "%" PRId64, self->regions->labels[region]);
    mv_text_printf(csv, "%s,%" PRId64 ",%" PRIu64, self->regions ? "" : "all", self->volume, sums[MV_VOXELS]);
    mv_number_cell(csv, voxels * mv_voxel_ml(geometry));

    __extension__ typedef unsigned __int128 u128;
    const u128 squares = ((u128)sums[MV_SQUARES_HIGH] << 32) + sums[MV_SQUARES_LOW];
    const double spread = (double)(squares * (u64)ranks->count - (u128)sums[MV_STEPS] * sums[MV_STEPS]);
    const double finite = ranks->count ? (double)ranks->count : NAN,
                 scale = steps_to_a_unit(self->image->type, ranks);
    mv_number_cell(csv, ranks->ranked[0] + (double)sums[MV_STEPS] / finite / scale);
    mv_number_cell(csv, sqrt(spread) / finite / scale);
    mv_number_cell(csv, ranks->ranked[0]);
    mv_number_cell(csv, ranks->at[1]);
    mv_number_cell(csv, ranks->ranked[1]);

    double centre[3];
    for (int axis = 0; axis < 3; axis++)
        centre[axis] = (double)sums[MV_SUM_X + axis] / voxels;
    mv_affine_apply(&affine, centre, centre);
    for (int axis = 0; axis < 3; axis++)
        mv_number_cell(csv, centre[axis]);
    for (int axis = 0; axis < 3; axis++)
        mv_number_cell(csv, ~own->reach[3 + axis]);
    for (int axis = 0; axis < 3; axis++)
        mv_number_cell(csv, own->reach[axis] - ~own->reach[3 + axis] + 1);
    for (int feature = 0; feature < MV_FEATURE_COUNT && self->level_count; feature++)
        mv_number_cell(csv, self->features[region][feature]);
    const mivox_label *label =
        self->regions ? mv_find_label(self->labels, self->regions->labels[region]) : NULL;
    mv_text_printf(csv, ",");
    if (label && *label->name)
        mv_text_csv(csv, label->name);
    mv_input_cell(csv, &self->args[INPUT]);
    for (int feature = 0; feature < MV_RADIOMICS_COUNT && self->radiomics; feature++)
        mv_number_cell(csv, self->radiomics[region][feature]);
    mv_text_printf(csv, "\n");
}

static mivox_status find_radiomics(mivox_context *context, survey *self, const mivox_geometry *geometry,
                                   size_t count) {
    const mv_value *args = self->args;
    mv_scope cpu = mv_scope_on(context, NULL);
    const mv_volume numbers =
        self->regions ? mv_read_volume(&cpu, self->regions->numbers, 0) : (mv_volume){0};
    const mv_radiomics_job job = {
        .values = mv_read_volume(&cpu, self->image, self->volume),
        .numbers = numbers.voxels,
        .labels = self->regions ? self->regions->labels : NULL,
        .sums = self->sums,
        .count = (int64_t)count,
        .geometry = geometry,
        .bin_width = args[BIN_WIDTH].number,
        .levels = args[LEVELS].given && !args[BIN_WIDTH].given ? (int)args[LEVELS].integer : 0};
    MV_TRY(mv_scope_status(&cpu));
    self->radiomics = calloc(count, sizeof *self->radiomics);
    return self->radiomics ? mv_radiomics(context, &job, self->radiomics) : mv_fail_memory();
}

static mivox_status measure_volume(mivox_context *context, survey *self, const mivox_geometry *geometry,
                                   mv_text *csv) {
    const size_t count = self->regions ? (size_t)self->regions->count : 1;
    if (count > MOST_REGIONS)
        return mv_fail(MIVOX_ERROR_DATA, "%zu labels are more than the limit of 2^26", count);
    if (!count)
        return MIVOX_OK;
    self->ranks = calloc(count, sizeof *self->ranks);
    self->sums = calloc(count, sizeof *self->sums);
    self->scales = calloc(count, 3 * sizeof(f64));
    self->features = calloc(count, sizeof *self->features);
    const double voxels = (double)mv_volume_voxels(geometry),
                 core_ms = voxels * (self->level_count ? 25e-6 : 8e-6);
    const mv_estimate estimate = {core_ms / context->threads, 1 + voxels * 6e-7 + core_ms / 250};
    mivox_status status =
        self->ranks && self->sums && self->scales && self->features
            ? mv_run_job(context, "measure", &self->image->buffer, estimate, run_survey, self)
            : mv_fail_memory();
    if (!status && self->args[RADIOMICS].integer)
        status = find_radiomics(context, self, geometry, count);
    for (size_t region = 0; region < count && !status; region++) {
        const size_t start = csv->length;
        write_row(self, geometry, (int64_t)region, csv);
        status =
            MV_APPEND(self->rows, (row_place){self->volume, self->regions ? self->regions->labels[region] : 0,
                                              start, csv->length});
    }
    free(self->ranks);
    free(self->sums);
    free(self->scales);
    free(self->features);
    free(self->radiomics);
    self->radiomics = NULL;
    return status;
}

static mivox_status place_labels(const mivox_context *context, survey *self, mivox_image *given) {
    if (!given)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "give labels with mivox_options_set_image");
    const mivox_status status = mv_image_on_grid(context, given, &self->image->geometry, &self->labels);
    if (status == MIVOX_ERROR_DATA && !mv_has_contours(given))
        return mv_fail_within(status,
                              "the labels do not match the image (resample:like=,order=0 would make them)");
    MV_TRY(status);
    const int64_t own = self->image->geometry.size[3], other = self->labels->geometry.size[3];
    if (other != 1 && other != own && !mv_has_layers(self->labels))
        return mv_fail(MIVOX_ERROR_DATA, "the labels have %" PRId64 " volumes, and the image has %" PRId64,
                       other, own);
    return MIVOX_OK;
}

/* Every layer of labels serves every volume, unless the image is those layers. */
static mivox_status measure_volumes(mivox_context *context, survey *self, mv_regions *regions,
                                    mv_text *rows) {
    mivox_image *labels = self->labels;
    const mivox_geometry *geometry =
        labels && !self->image->geometry.spacing_known ? &labels->geometry : &self->image->geometry;
    if (!geometry->spacing_known)
        mv_warn(context, "the image holds no spacing, so volumes are left empty and centroids count voxels; "
                         "give --spacing");
    const int64_t volumes = self->image->geometry.size[3], maps = labels ? labels->geometry.size[3] : 1;
    const bool paired = maps == volumes && (!labels || !mv_has_layers(labels) || mv_has_layers(self->image));
    for (int64_t map = 0, done = 0; map < maps; map++) {
        mv_regions_destroy(regions);
        if (labels)
            MV_TRY(mv_regions_create(context, labels, map, regions));
        for (self->volume = paired ? map : 0; self->volume < (paired ? map + 1 : volumes); self->volume++) {
            MV_TRY(
                mv_progress(context, "measuring", (double)done++ / (double)(paired ? maps : maps * volumes)));
            MV_TRY(measure_volume(context, self, geometry, rows));
        }
    }
    if (!self->rows.count)
        mv_warn(context, "the labels are all 0, so there is nothing to measure");
    return rows->failed ? mv_fail_memory() : MIVOX_OK;
}

static int compare_rows(const void *first, const void *second) {
    const row_place *a = first, *b = second;
    return a->volume != b->volume ? (a->volume > b->volume) - (a->volume < b->volume)
                                  : (a->label > b->label) - (a->label < b->label);
}

static mivox_status write_table(survey *self, const mv_text *rows, char **csv) {
    mv_text text = {0};
    mv_text_printf(&text,
                   "label,frame,voxels,volume_ml,mean,std,min,median,max,centroid_x,centroid_y,centroid_z,"
                   "start_x,start_y,start_z,size_x,size_y,size_z%s,name%s",
                   self->level_count ? ",contrast,homogeneity,energy,correlation,entropy" : "",
                   self->args[INPUT].given ? ",input" : "");
    for (int feature = 0; feature < MV_RADIOMICS_COUNT && self->args[RADIOMICS].integer; feature++)
        mv_text_printf(&text, ",%s", mv_radiomics_names[feature]);
    mv_text_printf(&text, "\n");
    if (self->rows.count)
        qsort(self->rows.items, (size_t)self->rows.count, sizeof(row_place), compare_rows);
    for (int64_t i = 0; i < self->rows.count; i++)
        mv_text_append(&text, rows->data + self->rows.items[i].start,
                       self->rows.items[i].end - self->rows.items[i].start);
    return mv_text_finish(&text, csv);
}

static mivox_status parse_options(const mivox_options *options, mv_value *args) {
    MV_TRY(mv_params_parse(params, options, args));
    const bool texture = args[TEXTURE].integer, radiomics = args[RADIOMICS].integer;
    if (args[LEVELS].given && !texture && (!radiomics || args[BIN_WIDTH].given))
        return mv_fail(MIVOX_ERROR_ARGUMENT, radiomics ? "give bin-width or levels, and not both"
                                                       : "levels has no effect without texture or radiomics");
    if (texture && args[LEVELS].integer > MOST_TEXTURE_LEVELS)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "levels must be from 2 to %d for texture", MOST_TEXTURE_LEVELS);
    if (args[BIN_WIDTH].given && !radiomics)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "bin-width has no effect without radiomics");
    if (!(args[BIN_WIDTH].number > 0 && isfinite(args[BIN_WIDTH].number)))
        return mv_fail(MIVOX_ERROR_ARGUMENT, "bin-width must be a number above 0");
    return MIVOX_OK;
}

mivox_status mv_check_measure_options(const mivox_options *options) {
    mv_value args[MV_COUNT(params)];
    return parse_options(options, args);
}

mivox_status mivox_measure(mivox_context *context, mivox_image *image, const mivox_options *options,
                           char **csv) {
    MV_REQUIRE(context);
    MV_REQUIRE(image);
    MV_REQUIRE(csv);
    mv_value args[MV_COUNT(params)];
    MV_TRY(parse_options(options, args));
    mv_regions regions = {0};
    survey self = {.image = image, .args = args, .regions = args[LABELS].given ? &regions : NULL};
    self.level_count = args[TEXTURE].integer ? (int)args[LEVELS].integer : 0;
    mv_text rows = {0};
    mivox_status status = args[LABELS].given ? place_labels(context, &self, args[LABELS].image) : MIVOX_OK;
    if (!status)
        status = measure_volumes(context, &self, &regions, &rows);
    if (!status)
        status = write_table(&self, &rows, csv);
    mv_regions_destroy(&regions);
    mivox_image_release(self.labels);
    MV_DISCARD(self.rows);
    mv_text_discard(&rows);
    return status;
}
