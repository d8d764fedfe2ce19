/* Zeiss Cirrus's .img export: bare bytes, whose size and name tell the geometry. */
#include <string.h>

#include "core/numbers.h"
#include "core/parallel.h"
#include "io/formats.h"

enum { ROWS = 1024 };

/* A-scans and B-scans, over 6 mm each. */
static const i64 cubes[][2] = {{512, 128}, {200, 200}};

/* An Analyze .img has its header beside it, and is recognised first. */
static const i64 *cube_of(const mv_reading *reading) {
    for (size_t i = 0; i < MV_COUNT(cubes) && mv_ends_with(reading->input.path, ".img"); i++)
        if (reading->input.size == cubes[i][0] * ROWS * cubes[i][1])
            return cubes[i];
    return NULL;
}

/* A file of that size may be anything, so its name must be one that the scanner gives. */
static bool recognise(const mv_reading *reading) {
    const char *name = mv_base_name(reading->input.path);
    return cube_of(reading) && strcasestr(name, "cube") && !strcasestr(name, "anterior");
}

typedef struct cube {
    const mv_input *input;
    i64 bscan_bytes;
    u8 *pixels;
} cube;

/* Both the depths and the A-scans are stored backward. */
static mivox_status read_bscan(void *shared, int64_t bscan, int worker) {
    (void)worker;
    const cube *work = shared;
    u8 *pixels = work->pixels + bscan * work->bscan_bytes;
    MV_TRY(mv_input_read(work->input, bscan * work->bscan_bytes, pixels, work->bscan_bytes));
    for (i64 front = 0, back = work->bscan_bytes - 1; front < back; front++, back--) {
        const u8 kept = pixels[front];
        pixels[front] = pixels[back];
        pixels[back] = kept;
    }
    return MIVOX_OK;
}

static mivox_status read_cirrus(const mv_reading *reading, mivox_image **image) {
    const i64 *size = cube_of(reading);
    mivox_geometry geometry = mv_geometry(3, size[0], ROWS, size[1]);
    geometry.spacing_known = 1;
    for (int axis = 0; axis < 3; axis++)
        geometry.spacing[axis] = (axis == 1 ? 2 : 6) / (double)(geometry.size[axis] - 1);
    cube work = {&reading->input, size[0] * ROWS, NULL};
    MV_TRY(mv_image_allocate(MIVOX_U8, &geometry, image, (void **)&work.pixels));
    MV_TRY(mv_parallel_reporting(reading->context, "reading", 0, 1, size[1], read_bscan, &work));
    const char *name = mv_base_name(reading->input.path);
    const bool left = strstr(name, "_OS_"), right = strstr(name, "_OD_");
    if (left != right)
        MV_TRY(mivox_image_set_property(*image, "eye", left ? "left" : "right"));
    return mivox_image_set_property(*image, "modality", "OPT");
}

const mv_file_format mv_cirrus_format = {
    .name = "Cirrus .img",
    .recognise = recognise,
    .read = read_cirrus,
};
