/* FreeSurfer's .mgh, and .mgz when gzipped. It is big-endian, and places the grid's centre in RAS. */
#include "core/memory.h"
#include "core/numbers.h"
#include "io/admission.h"
#include "io/bytes.h"
#include "io/codecs/inflate.h"
#include "io/voxels/axes.h"
#include "io/voxels/payload.h"
#include "io/voxels/raster.h"

enum { SIZES = 4, TYPE = 20, IS_PLACED = 28, SPACING = 30, DIRECTIONS = 42, CENTRE = 78, HEADER_SIZE = 284 };
enum { FOOTER_SIZE = 20, MOST_FOOTER = 64 << 20, LEAD = 320, CHECKED_EVERY = 1 << 20 };

static const struct {
    u32 code;
    mivox_type type;
} types[] = {{0, MIVOX_U8}, {1, MIVOX_I32}, {3, MIVOX_F32}, {4, MIVOX_I16}, {10, MIVOX_U16}};

static const double to_lps[3] = {-1, -1, 1};

static mv_sample sample_of(const u8 *header) {
    for (size_t i = 0; i < MV_COUNT(types); i++)
        if (types[i].code == mv_get_u32(header + TYPE, true))
            return (mv_sample)types[i].type;
    return -1;
}

/* The version is 1, with an intent in the byte above it. */
static bool recognise(const mv_reading *reading) {
    bool fits = reading->head_size >= HEADER_SIZE && (mv_get_u32(reading->head, true) & ~0xFF00U) == 1;
    for (int axis = 0; axis < 4; axis++)
        fits &= mv_get_u32(reading->head + SIZES + 4 * axis, true) - 1 < MV_MAX_AXIS;
    return fits && sample_of(reading->head) >= 0;
}

static bool take_grid(const u8 *header, mivox_geometry *geometry) {
    *geometry = mv_geometry(3, 1, 1, 1);
    for (int axis = 0; axis < 4; axis++)
        geometry->size[axis] = mv_get_u32(header + SIZES + 4 * axis, true);
    geometry->dimensions += geometry->size[3] > 1;
    if ((i16)mv_get_u16(header + IS_PLACED, true) <= 0)
        return false;
    double steps[3][3], origin[3];
    for (int row = 0; row < 3; row++) {
        origin[row] = to_lps[row] * mv_get_f32(header + CENTRE + 4 * row, true);
        for (int axis = 0; axis < 3; axis++) {
            steps[axis][row] = to_lps[row] * mv_get_f32(header + DIRECTIONS + 12 * axis + 4 * row, true) *
                               mv_get_f32(header + SPACING + 4 * axis, true);
            origin[row] -= steps[axis][row] * (double)geometry->size[axis] / 2;
        }
    }
    mv_place_grid(geometry, steps, origin);
    return true;
}

/* A footer of any length may follow the voxels, and starts with the repetition time. */
static mivox_status load(const mv_reading *reading, mv_raster *raster, u8 repetition[static 4]) {
    const mv_input *input = &reading->input;
    i64 bytes;
    MV_TRY(mv_raster_bytes(raster, &bytes));
    if (!reading->gzipped) {
        MV_TRY(mv_raster_load(reading->context, raster, input, HEADER_SIZE));
        return input->size < HEADER_SIZE + bytes + 4
                   ? MIVOX_OK
                   : mv_input_read(input, HEADER_SIZE + bytes, repetition, 4);
    }
    u8 inflated_size[4];
    MV_TRY(mv_input_read(input, input->size - 4, inflated_size, 4));
    i64 footer = (u32)(mv_get_u32(inflated_size, false) - (u32)(HEADER_SIZE + bytes));
    footer = footer > MOST_FOOTER ? 0 : footer;
    MV_TRY(mv_inflate_check(input, 0, HEADER_SIZE + bytes + footer));
    MV_TRY(mv_admit(mv_total_voxels(&raster->geometry), bytes));
    if (!(raster->block = mv_alloc((size_t)(LEAD + bytes + footer))))
        return MIVOX_ERROR_MEMORY;
    raster->samples = (u8 *)raster->block + LEAD;
    MV_TRY(mv_inflate_file(reading->context, input, 0, raster->samples - HEADER_SIZE,
                           HEADER_SIZE + bytes + footer));
    memcpy(repetition, raster->samples + bytes, footer < 4 ? 0 : 4);
    return MIVOX_OK;
}

static mivox_status read_mgh(const mv_reading *reading, mivox_image **image) {
    mv_raster raster = {.sample = sample_of(reading->head), .big_endian = true};
    const bool is_placed = take_grid(reading->head, &raster.geometry);
    u8 repetition[4] = {0};
    const mivox_status status = load(reading, &raster, repetition);
    const double seconds = mv_get_f32(repetition, true) / 1000.0;
    if (raster.geometry.size[3] > 1 && isnormal(seconds))
        raster.geometry.spacing[3] = fabs(seconds);
    MV_TRY(mv_raster_finish(reading, &raster, status, image));
    if (!is_placed) {
        (*image)->meaning.space = MIVOX_SPACE_UNKNOWN;
        mv_warn(reading->context, "%s holds no position or orientation: left and right are unknown",
                reading->input.path);
    }
    return MIVOX_OK;
}

static void put_f32(u8 *at, double number) {
    const f32 rounded = (f32)number;
    mv_put(at, mv_get_u32((const u8 *)&rounded, false), 4, true);
}

static void describe(const mivox_geometry *geometry, mivox_type type, u8 header[static HEADER_SIZE]) {
    mv_put(header, 1, 4, true);
    for (int axis = 0; axis < 4; axis++)
        mv_put(header + SIZES + 4 * axis, (u64)geometry->size[axis], 4, true);
    for (size_t i = 0; i < MV_COUNT(types); i++)
        if (types[i].type == type)
            mv_put(header + TYPE, types[i].code, 4, true);
    mv_put(header + IS_PLACED, geometry->spacing_known != 0, 2, true);
    const mv_affine affine = mv_geometry_affine(geometry);
    double centre[3];
    for (int axis = 0; axis < 3; axis++)
        centre[axis] = (double)geometry->size[axis] / 2;
    mv_affine_apply(&affine, centre, centre);
    for (int row = 0; row < 3; row++) {
        put_f32(header + SPACING + 4 * row, geometry->spacing[row]);
        put_f32(header + CENTRE + 4 * row, to_lps[row] * centre[row]);
        for (int axis = 0; axis < 3; axis++)
            put_f32(header + DIRECTIONS + 12 * axis + 4 * row,
                    to_lps[row] * geometry->direction[3 * row + axis]);
    }
}

static mivox_status store_voxels(const mv_writing *writing, mivox_type type, u8 *stored) {
    const i64 count = mv_total_voxels(writing->geometry);
    if (type == writing->type)
        memcpy(stored, writing->voxels, (size_t)writing->bytes);
    for (i64 i = 0; type != writing->type && i < count; i++) {
        const double value = mv_voxel_load(writing->type, writing->voxels, i);
        mv_voxel_store(type, stored, i, value);
        if (mv_voxel_load(type, stored, i) != value && !isnan(value))
            return mv_fail(MIVOX_ERROR_DATA,
                           "FreeSurfer's widest type, %s, cannot hold %.17g: cast the image first",
                           mivox_type_name(type), value);
        if (i % CHECKED_EVERY == 0)
            MV_TRY(mv_check_cancelled(writing->context));
    }
    mv_swap_bytes(stored, count, (int)mivox_type_size(type));
    return MIVOX_OK;
}

static mivox_status write_mgh(mv_writing *writing) {
    /* u16 is new to FreeSurfer 7, and older programs refuse it. */
    static const mivox_type stored_types[MV_TYPE_COUNT] = {MIVOX_U8,  MIVOX_I16, MIVOX_I32, MIVOX_I16,
                                                           MIVOX_I32, MIVOX_I32, MIVOX_F32, MIVOX_F32};
    mv_writing stored = *writing;
    stored.type = stored_types[writing->type];
    const i64 bytes = mv_total_voxels(writing->geometry) * (i64)mivox_type_size(stored.type);
    u8 header[HEADER_SIZE] = {0}, *content = mv_alloc((size_t)bytes + FOOTER_SIZE);
    if (!content)
        return MIVOX_ERROR_MEMORY;
    describe(writing->geometry, stored.type, header);
    memset(content + bytes, 0, FOOTER_SIZE);
    if (writing->geometry->size[3] > 1)
        put_f32(content + bytes, 1000 * writing->geometry->spacing[3]);
    stored.voxels = content;
    stored.bytes = bytes + FOOTER_SIZE;
    mivox_status status = store_voxels(writing, stored.type, content);
    if (!status)
        status = mv_write_payload(&stored, &writing->output,
                                  strcmp(writing->ending, ".mgh") == 0 ? MV_PLAIN : MV_GZIP, header,
                                  sizeof header, NULL);
    mv_free(content);
    return status;
}

const mv_file_format mv_mgh_format = {
    .name = "MGH",
    .endings = {".mgz", ".mgh", ".mgh.gz"},
    .written_endings = 2,
    .may_be_gzipped = true,
    .recognise = recognise,
    .read = read_mgh,
    .write = write_mgh,
};
