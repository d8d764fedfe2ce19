#include "core/content.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/numbers.h"

enum {
    PIECE_VOXELS = 8192,
    TALLIED_VALUES = 2048, /* others share their places */
    LOWEST_LABEL = -128,
    FEW_LABELS = 8,
    MANY_LEVELS = 32,
    AIR_HU = -1000
};

/* Pieces of an image in a scattered order from its middle, so that any number of them is a fair sample. */
typedef struct sampler {
    const mivox_image *image;
    i64 pieces, stride, taken;
    i64 first, count; /* the voxels of the last piece */
    bool is_blank;    /* they are all 0, and `values` is not filled */
    double values[PIECE_VOXELS], fetched[PIECE_VOXELS];
} sampler;

static i64 common_divisor(i64 a, i64 b) {
    while (b) {
        const i64 rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static void start_sample(sampler *self, const mivox_image *image) {
    const double golden_section = 0.381966;
    self->image = image;
    self->taken = 0;
    self->pieces = mv_ceil_div(mv_total_voxels(&image->geometry), PIECE_VOXELS);
    self->stride = (i64)(golden_section * (double)self->pieces) + 1;
    while (common_divisor(self->stride, self->pieces) != 1)
        self->stride++;
}

static mivox_status take_piece(sampler *self) {
    const mivox_image *image = self->image;
    const size_t size = mivox_type_size(image->type);
    self->first = (self->pieces / 2 + self->taken++ * self->stride) % self->pieces * PIECE_VOXELS;
    self->count = mv_min(PIECE_VOXELS, mv_total_voxels(&image->geometry) - self->first);
    const size_t bytes = (size_t)self->count * size;
    const void *voxels;
    MV_TRY(mv_buffer_peek(&image->buffer, (size_t)self->first * size, bytes, self->fetched, &voxels));
    self->is_blank = *(const u8 *)voxels == 0 && memcmp(voxels, (const u8 *)voxels + 1, bytes - 1) == 0;
    if (!self->is_blank)
        mv_voxels_load(image->type, voxels, 0, self->count, self->values);
    return MIVOX_OK;
}

/* Pairs of neighbours along x and y, of which neither is background. */
typedef struct patches {
    bool has_no_label; /* some value cannot be one */
    bool has_nan;
    i64 pairs, changes, changes_by_one;
    struct {
        i64 pairs, equal;
    } of[TALLIED_VALUES];
} patches;

/* NIfTI's scaling leaves labels slightly off. */
static bool may_be_label(double value) {
    return value >= LOWEST_LABEL && value < 0x1p53 &&
           (value == (double)(i64)value || fabs(value - round(value)) <= fmin(1e-3 * fabs(value), 0.01));
}

static void add_pair(patches *tally, size_t place, double value, double neighbour) {
    if (neighbour == 0)
        return;
    tally->pairs++;
    tally->of[place].pairs++;
    tally->of[place].equal += value == neighbour;
    tally->changes += value != neighbour;
    tally->changes_by_one += fabs(value - neighbour) == 1;
}

static void add_piece(patches *tally, sampler *piece) {
    const int64_t *size = piece->image->geometry.size;
    double *values = piece->values;
    i64 x = piece->first % size[0], y = piece->first / size[0] % size[1];
    for (i64 i = 0; i < piece->count && !tally->has_no_label; i++) {
        if (isnan(values[i])) {
            tally->has_nan = true;
            values[i] = 0;
        } else if (!may_be_label(values[i])) {
            tally->has_no_label = true;
        } else if (values[i] != 0) {
            const size_t place = (size_t)(values[i] - LOWEST_LABEL + 0.5) % TALLIED_VALUES;
            if (x && i)
                add_pair(tally, place, values[i], values[i - 1]);
            if (y && i >= size[0])
                add_pair(tally, place, values[i], values[i - size[0]]);
        }
        if (++x == size[0]) {
            x = 0;
            y = (y + 1) % size[1];
        }
    }
}

/* The share of pairs that are equal. A value counts by the root of its pairs, so that a scan's even margin
 * does not outweigh the rest. Real scans have under 0.3, and atlases over 0.7. */
static double evenness(const patches *tally, int *levels) {
    double equal = 0, all = 0;
    *levels = 0;
    for (int i = 0; i < TALLIED_VALUES; i++)
        if (tally->of[i].pairs) {
            const double weight = sqrt((double)tally->of[i].pairs);
            equal += (double)tally->of[i].equal / weight;
            all += weight;
            ++*levels;
        }
    return all > 0 ? equal / all : 1;
}

static bool shows_labels(const patches *tally) {
    int levels;
    const double even = evenness(tally, &levels);
    const bool slopes = levels > MANY_LEVELS && tally->changes > tally->pairs / 100 &&
                        (double)tally->changes_by_one > 0.8 * (double)tally->changes;
    const bool few = levels <= FEW_LABELS && tally->pairs >= 16 * (i64)levels;
    return !tally->has_no_label && !slopes && (few || even > 0.55);
}

/* A scan shows in its first piece. The emptier a label map is, the more of it is looked at. */
static bool is_settled(const patches *tally, i64 pieces) {
    int levels;
    if (tally->has_no_label || (pieces >= 64 && pieces * tally->pairs >= 1 << 22))
        return true;
    return !(pieces & (pieces - 1)) && tally->pairs >= PIECE_VOXELS / 2 && evenness(tally, &levels) < 0.3 &&
           levels > MANY_LEVELS;
}

static mivox_status judge(const mivox_image *image, bool *holds_labels, bool *has_nan) {
    sampler *sample = malloc(sizeof *sample);
    patches *tally = calloc(1, sizeof *tally);
    mivox_status status = sample && tally ? MIVOX_OK : mv_fail_memory();
    if (sample && tally) {
        start_sample(sample, image);
        while (sample->taken < sample->pieces && !is_settled(tally, sample->taken) &&
               !(status = take_piece(sample)))
            if (!sample->is_blank)
                add_piece(tally, sample);
        *holds_labels = shows_labels(tally);
        *has_nan = tally->has_nan;
    }
    free(sample);
    free(tally);
    return status;
}

static bool states_labels(const mivox_meaning *meaning) {
    return meaning->holds == MIVOX_HOLDS_LABELS || meaning->holds == MIVOX_HOLDS_MASK;
}

static bool is_quantity(const mivox_image *image) {
    return image->meaning.components > 1 || mivox_image_property(image, "unit");
}

mivox_status mv_holds_labels(const mv_layout *layout, bool *holds_labels) {
    const bool is_open = layout->meaning.holds == MIVOX_HOLDS_UNSTATED && layout->source;
    bool has_nan;
    *holds_labels = is_open || states_labels(&layout->meaning);
    for (int i = 0; is_open && *holds_labels && i < MV_MAX_TERMS && layout->terms[i]; i++) {
        *holds_labels = !is_quantity(layout->terms[i]);
        if (*holds_labels)
            MV_TRY(judge(layout->terms[i], holds_labels, &has_nan));
    }
    return MIVOX_OK;
}

mivox_status mv_is_mask_with_nan(const mv_layout *layout, bool *is_such) {
    const mivox_image *source = layout->source;
    bool holds_labels = false, has_nan = false;
    if (source && mv_type_is_float(source->type) && mv_type_is_float(layout->type) && !is_quantity(source) &&
        layout->meaning.holds != MIVOX_HOLDS_VALUES && !(layout->changed & MV_CHANGED_VALUES))
        MV_TRY(judge(source, &holds_labels, &has_nan));
    *is_such = holds_labels && has_nan;
    return MIVOX_OK;
}

/* A CT has much air or lung, nothing just below that, and far less bone. Differences, phases and noise have
 * as much on either side of 0. */
static mivox_status shows_ct(const mivox_image *image, bool *is_ct) {
    enum { MOST_PIECES = 32 };
    sampler *sample = malloc(sizeof *sample);
    if (!sample)
        return mv_fail_memory();
    mivox_status status = MIVOX_OK;
    i64 all = 0, air = 0, below_air = 0, bone = 0;
    start_sample(sample, image);
    while (sample->taken < mv_min(sample->pieces, MOST_PIECES) && !(status = take_piece(sample)))
        for (i64 i = 0; i < sample->count && !sample->is_blank; i++) {
            const double value = sample->values[i];
            all += value != 0;
            air += (value >= -1150) & (value <= -800);
            below_air += (value >= -1450) & (value < -1150);
            bone += (value >= 800) & (value <= 1150);
        }
    *is_ct = air > all / 200 && air > 10 * below_air && air > 2 * bone;
    free(sample);
    return status;
}

mivox_status mv_surrounding_value(const mv_layout *layout, double *value) {
    const char *unit = mv_layout_property(layout, "unit"), *modality = mv_layout_property(layout, "modality");
    const bool may_be_ct = layout->source && mv_type_lowest(layout->source->type) <= AIR_HU &&
                           mv_type_lowest(layout->type) <= AIR_HU && !states_labels(&layout->meaning) &&
                           layout->meaning.components == 1 && !(layout->changed & MV_CHANGED_SCALE);
    bool is_ct = may_be_ct && unit && strcmp(unit, "HU") == 0;
    if (may_be_ct && !unit && (!modality || strcmp(modality, "CT") == 0))
        MV_TRY(shows_ct(layout->source, &is_ct));
    *value = is_ct ? AIR_HU : 0;
    return MIVOX_OK;
}
