/* A label volume and its tissue table, averaged onto the body's grid. */
#include <inttypes.h>
#include <math.h>

#include "apps/fdot/model.h"
#include "core/parallel.h"

/* Diffusion does not hold in clearer tissue, such as the eye or spinal fluid. */
#define LEAST_MUSP 0.3f

enum { MOST_LABELS = 65536 };
enum { LABEL, MUA, MUSP, EMISSION_MUA, EMISSION_MUSP, INDEX, MUS, ANISOTROPY };

static const mv_column columns[] = {
    [LABEL] = {"label|id", .whole = true},
    [MUA] = {"mua", .unit = "1/mm"},
    [MUSP] = {"musp", .unit = "1/mm", .optional = true, .may_be_blank = true},
    [EMISSION_MUA] = {"emission_mua|mua_emission",
                      .resembles = "em_mua|mua_m|mua_f|mua_fl|mua_fluo|mua_fluorescence|mua2", .unit = "1/mm",
                      .optional = true, .may_be_blank = true},
    [EMISSION_MUSP] = {"emission_musp|musp_emission",
                       .resembles =
                           "em_musp|em_mus|mus_em|musp_m|musp_f|musp_fl|musp_fluo|musp_fluorescence|musp2",
                       .unit = "1/mm", .optional = true, .may_be_blank = true},
    [INDEX] = {"n|refractive_index", .resembles = "ri|ior|refraction|index_of_refraction|n_tissue|n_index",
               .optional = true, .may_be_blank = true},
    [MUS] = {"mus", .unit = "1/mm", .optional = true, .may_be_blank = true},
    [ANISOTROPY] = {"g", .optional = true, .may_be_blank = true},
    {0},
};

typedef struct tissue {
    mv_optics optics[MV_COLOURS];
    double index;
    i64 voxels;
    bool listed, too_clear;
} tissue;

typedef struct atlas {
    mv_body *body;
    tissue *tissues;
    u16 *labels;
    const i64 *size;
    i64 low[3], high[3]; /* the box around the tissue, in its voxels */
} atlas;

static mivox_status read_tissue(const mv_sheet *sheet, i64 row, tissue *tissues) {
    const double *cells = sheet->values + row * sheet->columns;
    if (cells[LABEL] < 0 || cells[LABEL] >= MOST_LABELS)
        return mv_sheet_fail(sheet, row, "label %.0f is not from 0 to %d", cells[LABEL], MOST_LABELS - 1);
    tissue *entry = &tissues[(int)cells[LABEL]];
    if (entry->listed)
        return mv_sheet_fail(sheet, row, "label %.0f is listed twice", cells[LABEL]);
    entry->listed = true;
    if (cells[LABEL] == 0)
        return MIVOX_OK;
    static const char *const names[] = {"label", "mua", "musp", "emission_mua", "emission_musp", "n", "mus"};
    for (int column = MUA; column <= MUS; column++)
        if (cells[column] < 0 || cells[column] > 1e4)
            return mv_sheet_fail(sheet, row, "%s is %g, which is %s", names[column], cells[column],
                                 cells[column] < 0 ? "negative" : "beyond any tissue");
    if (fabs(cells[ANISOTROPY]) > 1)
        return mv_sheet_fail(sheet, row, "g is %g, which is not from -1 to 1", cells[ANISOTROPY]);
    if (cells[INDEX] < 1 || cells[INDEX] > 3)
        return mv_sheet_fail(sheet, row, "n is %g, which is not from 1 to 3", cells[INDEX]);
    const double musp = isnan(cells[MUSP]) ? cells[MUS] * (1 - cells[ANISOTROPY]) : cells[MUSP];
    if (isnan(musp))
        return mv_sheet_fail(sheet, row, "there is no scattering: give musp, or mus and g");
    entry->optics[MV_EXCITATION] = (mv_optics){(f32)cells[MUA], (f32)musp};
    entry->optics[MV_EMISSION] =
        (mv_optics){(f32)cells[isnan(cells[EMISSION_MUA]) ? MUA : EMISSION_MUA],
                    (f32)(isnan(cells[EMISSION_MUSP]) ? musp : cells[EMISSION_MUSP])};
    entry->index = cells[INDEX];
    for (int colour = 0; colour < MV_COLOURS; colour++) {
        entry->too_clear |= entry->optics[colour].musp < LEAST_MUSP;
        entry->optics[colour].musp = fmaxf(entry->optics[colour].musp, LEAST_MUSP);
    }
    return MIVOX_OK;
}

static mivox_status read_labels(atlas *map, mivox_image *image, const char *table, mv_arena *scratch) {
    const void *voxels;
    double *line;
    const i64 *size = map->size;
    MV_TRY(mivox_image_voxels(image, &voxels));
    MV_TAKE(scratch, map->labels, size[0] * size[1] * size[2]);
    MV_TAKE(scratch, line, size[0]);
    for (i64 row = 0; row < size[1] * size[2]; row++) {
        mv_voxels_load(mivox_image_type(image), voxels, row * size[0], size[0], line);
        for (i64 at[3] = {0, row % size[1], row / size[1]}; at[0] < size[0]; at[0]++) {
            const double label = line[at[0]];
            if (label == 0)
                continue;
            if (!(label > 0 && label < MOST_LABELS) || label != (u16)label ||
                !map->tissues[(u16)label].listed)
                return mv_fail(MIVOX_ERROR_DATA,
                               "label %.9g, at voxel %" PRId64 ",%" PRId64 ",%" PRId64 ", is missing from %s",
                               label, at[0], at[1], at[2], table);
            map->labels[row * size[0] + at[0]] = (u16)label;
            map->tissues[(u16)label].voxels++;
            for (int axis = 0; axis < 3; axis++) {
                map->low[axis] = mv_min(map->low[axis], at[axis]);
                map->high[axis] = mv_max(map->high[axis], at[axis] + 1);
            }
        }
    }
    return map->high[0] ? MIVOX_OK : mv_fail(MIVOX_ERROR_DATA, "the labels are all 0, which is air");
}

static void judge_tissues(mivox_fdot *model, const tissue *tissues, bool index_given) {
    char clear[120] = "";
    size_t length = 0;
    double weight = 0, sum = 0, least = INFINITY, most = 0;
    for (int label = 1; label < MOST_LABELS; label++) {
        const tissue *entry = &tissues[label];
        if (entry->voxels && entry->too_clear && length + 16 < sizeof clear)
            length +=
                (size_t)mv_format(clear + length, sizeof clear - length, "%s%d", length ? ", " : "", label);
        if (entry->voxels && !isnan(entry->index)) {
            weight += (double)entry->voxels;
            sum += (double)entry->voxels * entry->index;
            least = fmin(least, entry->index);
            most = fmax(most, entry->index);
        }
    }
    if (length)
        mv_fdot_warn(model, "some tissue is too clear for diffusion, so musp is raised to %g/mm for label %s",
                     LEAST_MUSP, clear);
    if (index_given || weight == 0)
        return;
    model->body.index = sum / weight;
    if (most > least)
        mv_fdot_warn(model, "the model has one refractive index, so it takes the tissues' mean, %.3f",
                     model->body.index);
}

static u16 label_at(const atlas *map, const i64 at[3]) {
    for (int axis = 0; axis < 3; axis++)
        if (at[axis] >= map->size[axis])
            return 0;
    return map->labels[mv_voxel_number(map->size, at)];
}

/* Weighs each label voxel by how much of it lies in this one. A face is open where there is tissue on both
 * sides. */
static mv_tissue_voxel average(const atlas *map, const i64 voxel[3]) {
    double from[3], to[3], filled = 0, open[3] = {0}, sums[MV_COLOURS][2] = {{0}}, lead = 0;
    u16 leader = 0;
    i64 first[3], last[3], at[3];
    for (int axis = 0; axis < 3; axis++) {
        const double length = (double)(map->high[axis] - map->low[axis]) / (double)map->body->grid.size[axis];
        from[axis] = (double)map->low[axis] + (double)voxel[axis] * length;
        to[axis] = from[axis] + length;
        first[axis] = (i64)(from[axis] + 1e-6);
        last[axis] = (i64)(to[axis] - 1e-6);
    }
    for (at[2] = first[2]; at[2] <= last[2]; at[2]++)
        for (at[1] = first[1]; at[1] <= last[1]; at[1]++)
            for (at[0] = first[0]; at[0] <= last[0]; at[0]++) {
                const u16 label = label_at(map, at);
                if (!label)
                    continue;
                double share[3];
                for (int axis = 0; axis < 3; axis++)
                    share[axis] =
                        (fmin((double)at[axis] + 1, to[axis]) - fmax((double)at[axis], from[axis])) /
                        (to[axis] - from[axis]);
                const double weight = share[0] * share[1] * share[2];
                filled += weight;
                lead += label == leader ? weight : -weight; /* Boyer and Moore's vote */
                leader = lead < 0 ? label : leader;
                lead = fabs(lead);
                for (int colour = 0; colour < MV_COLOURS; colour++) {
                    sums[colour][0] += weight * map->tissues[label].optics[colour].mua;
                    sums[colour][1] += weight * map->tissues[label].optics[colour].musp;
                }
                for (int axis = 0; axis < 3; axis++) {
                    i64 beyond[3] = {at[0], at[1], at[2]};
                    beyond[axis] = (i64)(to[axis] + 1e-6);
                    if (at[axis] == last[axis] && label_at(map, beyond))
                        open[axis] += weight / share[axis];
                }
            }
    mv_tissue_voxel result = {
        .filled = (f32)filled, .open = {(f32)open[0], (f32)open[1], (f32)open[2]}, .label = leader};
    for (int colour = 0; colour < MV_COLOURS && filled > 0; colour++)
        result.optics[colour] = (mv_optics){(f32)(sums[colour][0] / filled), (f32)(sums[colour][1] / filled)};
    return result;
}

static mivox_status average_row(void *shared, int64_t row, int thread) {
    (void)thread;
    const atlas *map = shared;
    const i64 *size = map->body->grid.size;
    for (i64 at[3] = {0, row % size[1], row / size[1]}; at[0] < size[0]; at[0]++)
        map->body->voxels[row * size[0] + at[0]] = average(map, at);
    return MIVOX_OK;
}

static mivox_status check_geometry(const mivox_geometry *geometry) {
    if (geometry->size[3] > 1 || geometry->dimensions < 3)
        return mv_fail(MIVOX_ERROR_DATA, "the labels must be one 3D volume");
    const double *d = geometry->direction;
    for (int a = 0, b = 1; a < 3; a++, b = (b + 1) % 3)
        if (fabs(d[a] * d[b] + d[3 + a] * d[3 + b] + d[6 + a] * d[6 + b]) > 1e-3)
            return mv_fail(MIVOX_ERROR_DATA, "the labels' axes are sheared: resample them first");
    if (!geometry->spacing_known)
        return mv_fail(MIVOX_ERROR_DATA, "the labels hold no spacing: give --spacing");
    return MIVOX_OK;
}

static mivox_status fill(mivox_fdot *model, const mv_value *values, const double side[3], mivox_image *image,
                         mv_arena *scratch) {
    const mivox_geometry *geometry = mivox_image_geometry(image);
    MV_TRY(check_geometry(geometry));
    atlas map = {.body = &model->body, .size = geometry->size, .low = {INT64_MAX, INT64_MAX, INT64_MAX}};
    mv_sheet sheet;
    MV_TRY(mv_sheet_read(&values[MV_FDOT_TISSUES], "tissues", columns, scratch, &sheet));
    MV_TAKE(scratch, map.tissues, MOST_LABELS);
    for (i64 row = 0; row < sheet.rows; row++)
        MV_TRY(read_tissue(&sheet, row, map.tissues));
    MV_TRY(read_labels(&map, image, sheet.name, scratch));
    judge_tissues(model, map.tissues, values[MV_FDOT_INDEX].given);
    mv_affine to_index = {0};
    double extent[3];
    for (int axis = 0; axis < 3; axis++) {
        to_index.m[axis][axis] = 1 / geometry->spacing[axis];
        to_index.m[axis][3] = (double)map.low[axis] - 0.5;
        extent[axis] = (double)(map.high[axis] - map.low[axis]) * geometry->spacing[axis];
    }
    const mv_affine to_world = mv_geometry_affine(geometry), frame = mv_affine_then(&to_index, &to_world);
    MV_TRY(mv_body_lay_grid(map.body, &frame, extent, side));
    return mv_parallel(model->context, map.body->grid.size[1] * map.body->grid.size[2], average_row, &map);
}

mivox_status mv_fdot_fill_labels(mivox_fdot *model, const mv_value *values, const double side[3]) {
    if (!values[MV_FDOT_TISSUES].given)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "tissues is missing: give a table of label, mua and musp");
    for (int i = MV_FDOT_MUA; i <= MV_FDOT_EMISSION_MUSP; i++)
        if (values[i].given)
            return mv_fail(MIVOX_ERROR_ARGUMENT, "with labels, the table of tissues gives mua and musp");
    mivox_image *image;
    MV_TRY(mv_fdot_load(model->context, &values[MV_FDOT_LABELS], &image));
    mv_arena scratch = {0};
    const mivox_status status = fill(model, values, side, image, &scratch);
    mv_arena_clear(&scratch);
    mivox_image_release(image);
    return status;
}
