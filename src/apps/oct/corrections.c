/* A user's or the scanner's lines, in place of those that were found. */
#include <math.h>
#include <string.h>

#include "apps/oct/oct.h"
#include "core/memory.h"
#include "io/text/table.h"

/* In micrometres: the most that outer segments and epithelium are without a space under them, and what they
 * usually keep above one. */
enum { LONGEST_SEGMENTS = 62, SEGMENTS = 36, THICKEST_PIGMENT = 56, PIGMENT = 30 };
/* In pixels. Lines that a person drew may touch a little untidily. */
#define MOST_CROSSING 2
/* For a depth that is not given, where NaN is one that is taken away. */
#define NOT_GIVEN INFINITY

enum { BSCAN = MV_BOUNDARIES, COLUMN };

static mivox_status take_row(const mivox_oct *oct, const char *path, const mv_table *table, i64 row,
                             f32 *given) {
    const long long line = mv_table_line(table, row);
    const double bscan = mv_table_has(table, BSCAN) ? mv_table_number(table, row, BSCAN) : 0;
    const double column = mv_table_number(table, row, COLUMN);
    if (bscan < 0 || bscan >= (double)oct->size[2] || column < 0 || column >= (double)oct->size[0])
        return mv_fail(
            MIVOX_ERROR_DATA,
            "%s, line %lld: B-scan %.0f, column %.0f is outside the scan, which has %lld and %lld, "
            "counted from 0",
            path, line, bscan, column, (long long)oct->size[2], (long long)oct->size[0]);
    f32 *depths = given + (i64)bscan * oct->size[0] + (i64)column;
    if (!isinf(*depths))
        return mv_fail(MIVOX_ERROR_DATA, "%s, line %lld: B-scan %.0f, column %.0f comes twice", path, line,
                       bscan, column);
    for (int boundary = 0; boundary < MV_BOUNDARIES; boundary++) {
        const double depth = mv_table_number(table, row, boundary);
        depths[boundary * oct->size[0] * oct->size[2]] =
            isnan(depth) ? NAN : (f32)fmin(fmax(depth, -1e9), 1e9);
    }
    return MIVOX_OK;
}

static mivox_status read_table(const mivox_oct *oct, const char *path, f32 *given) {
    mv_column columns[COLUMN + 2] = {[BSCAN] = {"bscan", .optional = oct->size[2] == 1, .whole = true},
                                     [COLUMN] = {"column|ascan", .whole = true}};
    for (int boundary = 0; boundary < MV_BOUNDARIES; boundary++)
        columns[boundary] =
            (mv_column){mivox_oct_boundary_name(boundary), .optional = true, .may_be_blank = true};
    mv_table *table;
    MV_TRY(mv_table_read(path, columns, &table));
    mivox_status status = MIVOX_OK;
    for (i64 row = 0; !status && row < mv_table_rows(table); row++)
        status = take_row(oct, path, table, row, given);
    mv_table_destroy(table);
    return status;
}

static mivox_status read_image(const mivox_oct *oct, mivox_image *image, f32 *given) {
    const i64 size[4] = {oct->size[0], oct->size[2], MV_BOUNDARIES, 1};
    if (memcmp(image->geometry.size, size, sizeof size) != 0)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "layers must have %lld columns, %lld B-scans and 8 boundaries",
                       (long long)size[0], (long long)size[1]);
    const void *voxels;
    MV_TRY(mivox_image_voxels(image, &voxels));
    for (i64 i = 0; i < size[0] * size[1] * size[2]; i++) {
        const double depth = mv_voxel_load(image->type, voxels, i);
        given[i] = fabs(depth) < 1e9 ? (f32)depth : NAN;
    }
    return MIVOX_OK;
}

/* A boundary with no depth at all was not drawn, as most are not by a scanner. True if any was. */
static bool drop_undrawn(f32 *given, i64 count) {
    bool any = false;
    for (f32 *line = given; line < given + MV_BOUNDARIES * count; line += count) {
        i64 i = 0;
        while (i < count && !isfinite(line[i]))
            i++;
        any |= i < count;
        for (i64 j = 0; i == count && j < count; j++)
            line[j] = NOT_GIVEN;
    }
    return any;
}

/* The depths of one column, and which of them were changed. */
typedef struct column {
    f32 depths[MV_LINES];
    bool changed[MV_BOUNDARIES];
} column;

static mivox_status check_column(const mivox_oct *oct, const char *source, const column *c, i64 at) {
    const long long bscan = at / oct->size[0], x = at % oct->size[0];
    for (int boundary = 0, above = -1; boundary < MV_BOUNDARIES; boundary++) {
        const f32 depth = c->depths[boundary];
        if (!c->changed[boundary] || isnan(depth))
            continue;
        if (depth < 0 || depth > (f32)oct->size[1])
            return mv_fail(
                MIVOX_ERROR_DATA,
                "%s: in B-scan %lld, column %lld, %s is at %g, outside the scan's %lld rows; depths "
                "are in pixels, and empty where there is no line",
                source, bscan, x, mivox_oct_boundary_name(boundary), depth, (long long)oct->size[1]);
        if (above >= 0 && depth < c->depths[above] - MOST_CROSSING)
            return mv_fail(MIVOX_ERROR_DATA, "%s: in B-scan %lld, column %lld, %s at %g lies above %s at %g",
                           source, bscan, x, mivox_oct_boundary_name(boundary), depth,
                           mivox_oct_boundary_name(above), c->depths[above]);
        above = boundary;
    }
    return MIVOX_OK;
}

/* Lines that were left alone give way to those that were moved. */
static void keep_order(column *c) {
    f32 limit = INFINITY;
    for (int boundary = MV_BM; boundary >= 0; boundary--)
        if (c->changed[boundary])
            limit = fminf(limit, c->depths[boundary]);
        else if (c->depths[boundary] > limit)
            c->depths[boundary] = limit;
    limit = 0;
    for (f32 *depth = c->depths; depth < c->depths + MV_BOUNDARIES; depth++)
        if (!isnan(*depth))
            limit = *depth = fmaxf(*depth, limit);
}

/* The top of the space that may lie between two lines. One that was found stays while it fits them. */
static f32 space_between(f32 top, f32 bottom, f32 found, double thickest, double usual) {
    if (found > top && found < top + 1.5 * thickest)
        return fminf(found, bottom);
    return bottom - top > thickest ? top + (f32)usual : bottom;
}

static void store_column(mivox_oct *oct, column *c, i64 at) {
    const i64 count = oct->size[0] * oct->size[2];
    const f32 *found = oct->depths + at;
    f32 *depths = c->depths;
    const bool was_seen = oct->gaps[at] == MV_NO_GAP;
    const f32 roof = was_seen && depths[MV_ROOF_LINE] < found[MV_OS_RPE * count] ? depths[MV_ROOF_LINE] : NAN;
    const f32 base = was_seen && depths[MV_BASE_LINE] < found[MV_BM * count] ? depths[MV_BASE_LINE] : NAN;
    const double row = oct->um[1];
    depths[MV_ROOF_LINE] =
        space_between(depths[MV_EZ], depths[MV_OS_RPE], roof, LONGEST_SEGMENTS / row, SEGMENTS / row);
    depths[MV_BASE_LINE] =
        space_between(depths[MV_OS_RPE], depths[MV_BM], base, THICKEST_PIGMENT / row, PIGMENT / row);
    for (int boundary = 0; boundary < MV_BOUNDARIES; boundary++)
        if (depths[boundary] != found[boundary * count])
            oct->uncertainty[boundary * count + at] = NAN;
    for (int line = 0; line < MV_LINES; line++)
        oct->depths[line * count + at] = depths[line];
    for (int word = 0; !was_seen && word < oct->cyst_words; word++)
        oct->cysts[(at / oct->size[0] * oct->cyst_words + word) * oct->size[0] + at % oct->size[0]] = 0;
    if (isfinite(depths[MV_ILM] + depths[MV_BM]))
        oct->gaps[at] = MV_NO_GAP;
    else if (was_seen && isnan(depths[MV_ILM]) && isnan(depths[MV_EZ]))
        oct->gaps[at] = isnan(depths[MV_BM]) ? MV_UNSEEN : MV_HOLE;
    oct->quality[at / oct->size[0]].usable |= oct->gaps[at] == MV_NO_GAP;
}

/* Tables keep hundredths of a pixel. */
static bool is_same_in_table(f32 a, f32 b) {
    return isnan(a) ? isnan(b) : rint(100.0 * a) == rint(100.0 * b);
}

/* Only a person can mend a fault in lines, so the scanner's are taken as they come. */
static mivox_status apply(mivox_oct *oct, const char *source, f32 *given, bool is_checked) {
    const i64 count = oct->size[0] * oct->size[2];
    if (!drop_undrawn(given, count))
        return mv_fail(MIVOX_ERROR_DATA, "%s holds no depth of a boundary, such as ILM or BM", source);
    for (i64 at = 0; at < count; at++) {
        column c;
        int changes = 0;
        for (int line = 0; line < MV_LINES; line++)
            c.depths[line] = oct->depths[line * count + at];
        for (int boundary = 0; boundary < MV_BOUNDARIES; boundary++) {
            const f32 depth = given[boundary * count + at], own = c.depths[boundary];
            c.changed[boundary] = !isinf(depth) && !is_same_in_table(depth, own);
            changes += c.changed[boundary];
            c.depths[boundary] = c.changed[boundary] ? depth : own;
        }
        if (!changes)
            continue;
        if (is_checked)
            MV_TRY(check_column(oct, source, &c, at));
        keep_order(&c);
        store_column(oct, &c, at);
        oct->corrected_count += changes;
    }
    for (i64 bscan = 0; bscan < oct->size[2]; bscan++)
        mv_oct_weigh_bscan(oct, bscan);
    return MIVOX_OK;
}

mivox_status mv_oct_correct(mivox_oct *oct, const mv_value *layers) {
    const bool is_scanners = !layers->image && strcmp(layers->text, MV_OCT_SCANNER_LAYERS) == 0;
    mivox_image *image = is_scanners ? mv_oct_scanner_lines(oct) : layers->image;
    if (is_scanners && !image)
        return mv_fail(MIVOX_ERROR_DATA, "the scan's file holds no lines of the scanner's");
    const i64 count = MV_BOUNDARIES * oct->size[0] * oct->size[2];
    f32 *given = mv_alloc((size_t)count * sizeof *given);
    if (!given)
        return MIVOX_ERROR_MEMORY;
    for (i64 i = 0; i < count; i++)
        given[i] = NOT_GIVEN;
    mv_sources *before = mv_sources_use(&oct->sources);
    mivox_status status = mv_sources_return(before, image ? read_image(oct, image, given)
                                                          : read_table(oct, layers->text, given));
    if (!status)
        status = apply(oct,
                       is_scanners ? "the scan's file"
                       : image     ? "layers"
                                   : layers->text,
                       given, !is_scanners);
    mv_free(given);
    return status;
}
