#include "io/voxels/raster.h"

#include <math.h>

#include "core/memory.h"
#include "core/numbers.h"
#include "core/parallel.h"
#include "io/admission.h"
#include "io/bytes.h"
#include "io/codecs/inflate.h"
#include "io/voxels/notes.h"
#include "io/voxels/rescale.h"

enum { PIECE = 1 << 18 };

static const struct {
    char kind;
    int size;
} sample_types[] = {{'u', 1}, {'i', 1}, {'u', 2}, {'i', 2}, {'u', 4}, {'i', 4},
                    {'f', 4}, {'f', 8}, {'i', 8}, {'u', 8}, {'f', 2}};

int mv_sample_size(mv_sample sample) {
    return sample_types[sample].size;
}

char mv_sample_kind(mv_sample sample) {
    return sample_types[sample].kind;
}

mv_sample mv_sample_of(char kind, i64 size) {
    for (int i = 0; i < (int)MV_COUNT(sample_types); i++)
        if (sample_types[i].kind == kind && sample_types[i].size == size)
            return i;
    return -1;
}

mivox_type mv_type_for_range(mivox_type preferred, double low, double high) {
    const mivox_type tried[] = {preferred, MIVOX_I16, MIVOX_U16, MIVOX_I32, MIVOX_U32};
    for (size_t i = 0; i < MV_COUNT(tried); i++)
        if (mivox_type_size(tried[i]) >= mivox_type_size(preferred) && low >= mv_type_lowest(tried[i]) &&
            high <= mv_type_highest(tried[i]))
            return tried[i];
    return MIVOX_F64;
}

static i64 sample_count(const mv_raster *raster) {
    return mv_total_voxels(&raster->geometry) * mv_max(raster->channels, 1);
}

mivox_status mv_raster_bytes(const mv_raster *raster, i64 *bytes) {
    MV_TRY(mv_geometry_check(&raster->geometry));
    *bytes = sample_count(raster) * mv_sample_size(raster->sample);
    return MIVOX_OK;
}

mivox_status mv_raster_allocate(mv_raster *raster) {
    i64 bytes;
    MV_TRY(mv_raster_bytes(raster, &bytes));
    MV_TRY(mv_admit(mv_total_voxels(&raster->geometry), bytes));
    raster->block = raster->samples = mv_alloc((size_t)bytes);
    return raster->block ? MIVOX_OK : MIVOX_ERROR_MEMORY;
}

mivox_status mv_raster_load(mivox_context *context, mv_raster *raster, const mv_input *input, i64 offset) {
    i64 bytes;
    MV_TRY(mv_raster_bytes(raster, &bytes));
    MV_TRY(mv_input_require(input, offset, bytes));
    MV_TRY(mv_raster_allocate(raster));
    return mv_input_read_large(context, input, offset, raster->samples, bytes);
}

mivox_status mv_raster_inflate(mivox_context *context, mv_raster *raster, const mv_input *input, i64 offset,
                               i64 skip) {
    i64 bytes;
    MV_TRY(mv_raster_bytes(raster, &bytes));
    if (skip < 0 || skip > (i64)(128 * MV_MIB))
        return mv_fail(MIVOX_ERROR_DATA, "the voxels' offset is negative or beyond the limit of 128 MiB");
    MV_TRY(mv_inflate_check(input, offset, skip + bytes));
    MV_TRY(mv_admit(mv_total_voxels(&raster->geometry), bytes));
    const i64 lead = mv_round_up(skip, 64);
    raster->block = mv_alloc((size_t)(lead + bytes));
    if (!raster->block)
        return MIVOX_ERROR_MEMORY;
    raster->samples = (u8 *)raster->block + lead;
    return mv_inflate_file(context, input, offset, raster->samples - skip, skip + bytes);
}

mivox_status mv_raster_read(const mv_reading *reading, mv_raster *raster, i64 offset) {
    return reading->gzipped ? mv_raster_inflate(reading->context, raster, &reading->input, 0, offset)
                            : mv_raster_load(reading->context, raster, &reading->input, offset);
}

/* A pass over the samples, from a raster into a new one that then takes its place. */
typedef struct pass {
    const mv_raster *from;
    mv_raster to;
    i64 count;
    bool mix_colour;
} pass;

static mivox_status run_pass(const mivox_context *context, mv_raster *raster, pass *work, i64 items,
                             mv_item_fn run) {
    MV_TRY(mv_raster_allocate(&work->to));
    const mivox_status status = mv_parallel(context, items, run, work);
    mv_free(raster->block);
    *raster = work->to;
    return status;
}

static mivox_status swap_piece(void *shared, int64_t piece, int worker) {
    (void)worker;
    const mv_raster *raster = shared;
    const int size = mv_sample_size(raster->sample);
    mv_swap_bytes(raster->samples + piece * PIECE * size, mv_min(PIECE, sample_count(raster) - piece * PIECE),
                  size);
    return MIVOX_OK;
}

static f32 widen_half(u16 half) {
    const int exponent = half >> 10 & 31, fraction = half & 1023;
    const f32 size = exponent == 31  ? (fraction ? NAN : INFINITY)
                     : exponent == 0 ? ldexpf((f32)fraction, -24)
                                     : ldexpf((f32)(fraction + 1024), exponent - 25);
    return half >> 15 ? -size : size;
}

static mivox_status retype_piece(void *shared, int64_t piece, int worker) {
    (void)worker;
    const pass *work = shared;
    const void *from = work->from->samples;
    for (i64 i = piece * PIECE; i < mv_min((piece + 1) * PIECE, work->count); i++)
        if (work->from->sample == MV_SAMPLE_F16)
            ((f32 *)work->to.samples)[i] = widen_half(((const u16 *)from)[i]);
        else if (work->to.sample == MIVOX_F64)
            ((f64 *)work->to.samples)[i] = (f64)((const i64 *)from)[i];
        else
            ((u32 *)work->to.samples)[i] = (u32)((const i64 *)from)[i];
    return MIVOX_OK;
}

/* Moves samples of a type that only files have into one that holds them exactly. */
static mivox_status retype(const mivox_context *context, mv_raster *raster) {
    pass work = {.from = raster, .to = *raster, .count = sample_count(raster)};
    work.to.sample = MIVOX_F32;
    if (raster->sample != MV_SAMPLE_F16) {
        i64 low = 0, high = 0;
        for (i64 i = 0; i < work.count; i++) {
            low = mv_min(low, ((const i64 *)raster->samples)[i]);
            high = mv_max(high, ((const i64 *)raster->samples)[i]);
        }
        const i64 exact = (i64)1 << 53;
        if (high > exact || low < (raster->sample == MV_SAMPLE_U64 ? 0 : -exact))
            return mv_fail(MIVOX_ERROR_DATA,
                           "its 64-bit integers reach beyond 2^53, which no voxel type holds");
        const mivox_type preferred = raster->sample == MV_SAMPLE_U64 ? MIVOX_U32 : MIVOX_I32;
        work.to.sample = (mv_sample)mv_type_for_range(preferred, (double)low, (double)high);
    }
    return run_pass(context, raster, &work, mv_ceil_div(work.count, PIECE), retype_piece);
}

/* Rec. 601 luma, which JPEG and DICOM use. */
static mivox_status gather_colour(const pass *work, i64 from, i64 to) {
    const mivox_type type = (mivox_type)work->from->sample;
    double rgb[3];
    for (int channel = 0; channel < 3; channel++)
        rgb[channel] = mv_voxel_load(type, work->from->samples, from + channel * work->from->strides[4]);
    const bool grey = rgb[0] == rgb[1] && rgb[1] == rgb[2];
    if (!grey && !work->mix_colour)
        return mv_fail(MIVOX_ERROR_DATA, "this is a colour image: give --grey to convert it");
    mv_voxel_store(type, work->to.samples, to,
                   grey ? rgb[0] : 0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2]);
    return MIVOX_OK;
}

enum { GATHERED_ROWS = 16 };

static mivox_status gather_rows(void *shared, int64_t item, int worker) {
    (void)worker;
    const pass *work = shared;
    const i64 *size = work->from->geometry.size, *strides = work->from->strides;
    const int bytes = mv_sample_size(work->from->sample);
    for (i64 row = item * GATHERED_ROWS; row < mv_min((item + 1) * GATHERED_ROWS, work->count); row++) {
        i64 from = row % size[1] * strides[1] + row / size[1] % size[2] * strides[2] +
                   row / size[1] / size[2] * strides[3];
        for (i64 to = row * size[0]; to < (row + 1) * size[0]; to++, from += strides[0])
            if (work->from->channels >= 3)
                MV_TRY(gather_colour(work, from, to));
            else if (bytes == 1)
                work->to.samples[to] = work->from->samples[from];
            else if (bytes == 2)
                ((u16 *)work->to.samples)[to] = ((const u16 *)work->from->samples)[from];
            else if (bytes == 4)
                ((u32 *)work->to.samples)[to] = ((const u32 *)work->from->samples)[from];
            else
                ((u64 *)work->to.samples)[to] = ((const u64 *)work->from->samples)[from];
    }
    return MIVOX_OK;
}

/* Leaves one channel, with x fastest. */
static mivox_status gather(const mv_reading *reading, mv_raster *raster) {
    const bool usual = raster->strides[0] == 0;
    bool in_order = raster->channels <= 1;
    i64 stride = mv_max(raster->channels, 1);
    for (int axis = 0; axis < 4; stride *= raster->geometry.size[axis++]) {
        if (usual)
            raster->strides[axis] = stride;
        in_order &= raster->strides[axis] == stride || raster->geometry.size[axis] == 1;
    }
    if (usual)
        raster->strides[4] = 1;
    if (in_order)
        return MIVOX_OK;
    pass work = {.from = raster,
                 .to = *raster,
                 .count = mv_total_voxels(&raster->geometry) / raster->geometry.size[0],
                 .mix_colour = reading->options[MV_READ_GREY].integer};
    work.to.channels = 1;
    return run_pass(reading->context, raster, &work, mv_ceil_div(work.count, GATHERED_ROWS), gather_rows);
}

static mivox_status make_image(const mv_reading *reading, mv_raster *raster, mivox_image **image) {
    if (raster->big_endian && mv_sample_size(raster->sample) > 1)
        MV_TRY(mv_parallel(reading->context, mv_ceil_div(sample_count(raster), PIECE), swap_piece, raster));
    if (raster->sample >= MV_TYPE_COUNT)
        MV_TRY(retype(reading->context, raster));
    MV_TRY(gather(reading, raster));
    MV_TRY(mivox_image_wrap((mivox_type)raster->sample, &raster->geometry, raster->samples, mv_free,
                            raster->block, image));
    raster->block = NULL;
    const mv_scaling scale = {raster->slope, raster->intercept};
    return raster->slope == 0 ? MIVOX_OK : mv_rescale(reading->context, image, &scale, 1);
}

mivox_status mv_raster_finish(const mv_reading *reading, mv_raster *raster, mivox_status status,
                              mivox_image **image) {
    mv_text notes = raster->notes;
    const bool is_unplaced = raster->is_unplaced;
    if (!status)
        status = make_image(reading, raster, image);
    if (!status && is_unplaced)
        (*image)->meaning.space = MIVOX_SPACE_UNKNOWN;
    if (!status)
        status = mv_apply_notes(&notes, *image);
    mv_text_discard(&notes);
    raster->notes = notes;
    mv_free(raster->block);
    raster->block = raster->samples = NULL;
    return status;
}
