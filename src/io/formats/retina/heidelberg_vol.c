/* Heidelberg's raw export: a header, a picture of the fundus, and a record for each B-scan. */
#include <math.h>

#include "core/numbers.h"
#include "core/parallel.h"
#include "io/bytes.h"
#include "io/formats/retina/heidelberg.h"

/* Offsets in the file's header, and in a record's. */
enum {
    COLUMNS = 12,
    BSCANS = 16,
    ROWS = 20,
    SPACING = 24,
    FUNDUS_SIZE = 48,
    EYE = 84,
    PATTERN = 96,
    RECORD_HEAD = 100,
    HEAD = 2048
};
enum { PLACE = 16, LINE_COUNT = 48, LINE_OFFSET = 52, LEAST_RECORD_HEAD = 64 };

typedef struct volume {
    const mv_reading *reading;
    i64 columns, rows, bscans, first_record, record_head, record_bytes;
    f32 *pixels, *lines;
    mv_bscan_place first, last;
} volume;

static i64 integer_at(const u8 *bytes, int offset) {
    return (i32)mv_get_u32(bytes + offset, false);
}

/* Other programs write their own name at the start, so the first record's tag also counts. */
static bool recognise(const mv_reading *reading) {
    if (memcmp(reading->head, "HSF-OCT-", 8) == 0)
        return true;
    const i64 wide = integer_at(reading->head, FUNDUS_SIZE),
              tall = integer_at(reading->head, FUNDUS_SIZE + 4);
    char tag[6];
    return mv_ends_with(reading->input.path, ".vol") && wide >= 0 && tall >= 0 &&
           !mv_input_read(&reading->input, HEAD + wide * tall, tag, sizeof tag) &&
           (memcmp(tag, "HSF-BS", sizeof tag) == 0 || memcmp(tag, reading->head, sizeof tag) == 0);
}

static mivox_status read_floats(const volume *work, i64 offset, f32 *values, i64 count) {
    MV_TRY(mv_input_read(&work->reading->input, offset, values, 4 * count));
    for (i64 i = 0; i < count; i++)
        values[i] = mv_scanner_value(values[i]);
    return MIVOX_OK;
}

static mivox_status read_record(void *shared, int64_t bscan, int worker) {
    static const int slots[MV_SCANNER_LINES] = {0, 2, 4, 5, 6, 14, 16, 1};
    (void)worker;
    volume *work = shared;
    const i64 start = work->first_record + bscan * work->record_bytes, pixels = work->columns * work->rows;
    u8 head[LEAST_RECORD_HEAD];
    MV_TRY(mv_input_read(&work->reading->input, start, head, sizeof head));
    const i64 lines = integer_at(head, LINE_COUNT), offset = integer_at(head, LINE_OFFSET);
    if (lines < 0 ||
        (lines && (offset < LEAST_RECORD_HEAD || offset + 4 * lines * work->columns > work->record_head)))
        return mv_fail(MIVOX_ERROR_DATA, "the record of B-scan %lld is damaged", (long long)bscan);
    if (bscan == 0)
        memcpy(&work->first, head + PLACE, sizeof work->first);
    if (bscan == work->bscans - 1)
        memcpy(&work->last, head + PLACE, sizeof work->last);
    for (int line = 0; line < MV_SCANNER_LINES; line++)
        if (slots[line] < lines)
            MV_TRY(read_floats(work, start + offset + 4 * slots[line] * work->columns,
                               work->lines + (line * work->bscans + bscan) * work->columns, work->columns));
    /* A missing pixel reflects nothing. */
    f32 *values = work->pixels + bscan * pixels;
    MV_TRY(mv_input_read(&work->reading->input, start + work->record_head, values, 4 * pixels));
    for (i64 i = 0; i < pixels; i++)
        values[i] = fabsf(values[i]) < 1e37f ? values[i] : 0;
    return MIVOX_OK;
}

static mivox_status read_layout(volume *work, mivox_geometry *geometry) {
    enum { MOST = 1 << 16 };
    const u8 *head = work->reading->head;
    MV_TRY(mv_input_require(&work->reading->input, 0, HEAD));
    work->columns = integer_at(head, COLUMNS);
    work->rows = integer_at(head, ROWS);
    work->bscans = integer_at(head, BSCANS);
    work->record_head = integer_at(head, RECORD_HEAD);
    const i64 sizes[] = {work->columns - 1, work->rows - 1, work->bscans - 1, integer_at(head, FUNDUS_SIZE),
                         integer_at(head, FUNDUS_SIZE + 4)};
    for (size_t i = 0; i < MV_COUNT(sizes); i++)
        if (sizes[i] < 0 || sizes[i] >= MOST || work->record_head < LEAST_RECORD_HEAD)
            return mv_fail(MIVOX_ERROR_DATA, "the header's sizes are damaged");
    work->first_record = HEAD + sizes[3] * sizes[4];
    work->record_bytes = work->record_head + 4 * work->columns * work->rows;
    MV_TRY(mv_input_require(&work->reading->input, work->first_record, work->bscans * work->record_bytes));
    *geometry = mv_geometry(work->bscans > 1 ? 3 : 2, work->columns, work->rows, work->bscans);
    const int stored[3] = {0, 2, 1};
    geometry->spacing_known = 1;
    for (int axis = 0; axis < geometry->dimensions; axis++) {
        const double spacing = mv_get_f64(head + SPACING + 8 * stored[axis], false);
        if (spacing > 1e-6 && spacing < 100)
            geometry->spacing[axis] = spacing;
        else if (axis < 2 || integer_at(head, PATTERN) == 3 || integer_at(head, PATTERN) == 4)
            geometry->spacing_known = 0;
    }
    return MIVOX_OK;
}

static mivox_status read_vol(const mv_reading *reading, mivox_image **image) {
    static const char *const patterns[] = {NULL, "raster", "circle", "raster", "raster", "radial"};
    volume work = {.reading = reading};
    mivox_geometry geometry;
    MV_TRY(read_layout(&work, &geometry));
    MV_TRY(mv_image_allocate(MIVOX_F32, &geometry, image, (void **)&work.pixels));
    MV_TRY(mv_add_scanner_lines(*image, &work.lines));
    MV_TRY(mv_parallel_reporting(reading->context, "reading", 0, 1, work.bscans, read_record, &work));
    const u64 pattern = (u64)integer_at(reading->head, PATTERN);
    const char side = memcmp(reading->head + EYE, "OD", 2) == 0   ? 'R'
                      : memcmp(reading->head + EYE, "OS", 2) == 0 ? 'L'
                                                                  : '?';
    MV_TRY(mivox_image_set_property(*image, "intensity", "linear"));
    return mv_describe_heidelberg(*image, side, pattern < MV_COUNT(patterns) ? patterns[pattern] : NULL,
                                  &work.first, &work.last);
}

const mv_file_format mv_heidelberg_vol_format = {
    .name = "Heidelberg .vol",
    .endings = {".vol"},
    .recognise = recognise,
    .read = read_vol,
};
