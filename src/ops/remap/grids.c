/* crop, pad and reorient. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "core/content.h"
#include "ops/registry.h"
#include "ops/remap/remap.h"

/* Sets the output's geometry so that every voxel keeps its place in the patient. */
static void place(mv_stage *stage, const int64_t size[3]) {
    const mv_remap *remap = stage->state;
    const mivox_geometry *in = &stage->in.geometry;
    mivox_geometry *out = &stage->out.geometry;
    double corner[3];
    for (int axis = 0; axis < 3; axis++) {
        const int source = remap->axis[axis];
        corner[source] = (double)remap->start[axis];
        out->size[axis] = size[axis];
        out->spacing[axis] = in->spacing[source];
        for (int row = 0; row < 3; row++)
            out->direction[3 * row + axis] = remap->step[axis] * in->direction[3 * row + source] + 0.0;
    }
    const mv_affine affine = mv_geometry_affine(in);
    mv_affine_apply(&affine, corner, out->origin);
}

static mivox_status run(const mv_task *task) {
    return mv_remap_voxels(task->scope, &task->in, &task->out, task->stage->state);
}

enum { START, SIZE, AROUND, MARGIN };

static const mv_param crop_params[] = {
    [START] = {"start", MV_PARAM_LENGTHS, "the first voxel to keep, from 0; by default the box is centred",
               .high = INFINITY},
    [SIZE] = {"size", MV_PARAM_LENGTHS, "how much to keep; 0 or none keeps all that follows",
              .high = INFINITY},
    [AROUND] = {"around", MV_PARAM_IMAGE,
                .help = "a mask on the same grid, whose bounding box is kept instead"},
    [MARGIN] = {"margin", MV_PARAM_LENGTHS, "how much more to keep on each side, as far as the image goes",
                "0", .high = INFINITY},
    {0},
};

static bool is_inside(const mivox_image *mask, const void *voxels, int64_t index) {
    return fabs(mv_voxel_load(mask->type, voxels, index)) > 0;
}

static mivox_status box_around(mivox_image *mask, int64_t first[3], int64_t end[3]) {
    const int64_t *size = mask->geometry.size;
    const size_t row_bytes = (size_t)size[0] * mivox_type_size(mask->type);
    const void *voxels;
    MV_TRY(mivox_image_voxels(mask, &voxels));
    for (int axis = 0; axis < 3; axis++) {
        first[axis] = size[axis];
        end[axis] = 0;
    }
    for (int64_t row = 0; row < size[1] * size[2] * size[3]; row++) {
        const char *bytes = (const char *)voxels + (size_t)row * row_bytes;
        if (!*bytes && memcmp(bytes, bytes + 1, row_bytes - 1) == 0) /* most rows are blank */
            continue;
        int64_t left = 0, right = size[0];
        while (left < right && !is_inside(mask, voxels, row * size[0] + left))
            left++;
        if (left == right)
            continue;
        while (!is_inside(mask, voxels, row * size[0] + right - 1))
            right--;
        const int64_t from[] = {left, row % size[1], row / size[1] % size[2]};
        for (int axis = 0; axis < 3; axis++) {
            first[axis] = mv_min(first[axis], from[axis]);
            end[axis] = mv_max(end[axis], axis ? from[axis] + 1 : right);
        }
    }
    return end[0] ? MIVOX_OK : mv_fail(MIVOX_ERROR_DATA, "the mask is empty");
}

static mivox_status bounding_box(const mv_stage *stage, int64_t first[3], int64_t end[3]) {
    mivox_image *mask;
    mivox_status status = mv_stage_place(stage, stage->args[AROUND].image, &mask);
    if (!status)
        status = box_around(mask, first, end);
    mivox_image_release(mask);
    return status;
}

static mivox_status given_box(mv_stage *stage, int64_t first[3], int64_t end[3]) {
    const int64_t *whole = stage->in.geometry.size;
    int64_t size[3];
    MV_TRY(mv_stage_counts(stage, START, MV_MAX_AXIS, first));
    MV_TRY(mv_stage_counts(stage, SIZE, MV_MAX_AXIS, size));
    for (int axis = 0; axis < 3; axis++) {
        if (!size[axis] && axis < stage->in.geometry.dimensions && stage->args[SIZE].lengths.along[axis] > 0)
            size[axis] = 1;
        if (!stage->args[START].given && size[axis])
            first[axis] = mv_max(whole[axis] - size[axis], 0) / 2;
        end[axis] = size[axis] ? first[axis] + size[axis] : mv_max(whole[axis], first[axis] + 1);
        if (end[axis] > whole[axis])
            return mv_fail(MIVOX_ERROR_DATA,
                           "the box needs %lld voxels along %c, and the image has %lld; pad adds more",
                           (long long)end[axis], "xyz"[axis], (long long)whole[axis]);
    }
    return MIVOX_OK;
}

static mivox_status plan_crop(mv_stage *stage) {
    const mv_value *args = stage->args;
    if (args[AROUND].given == (args[START].given || args[SIZE].given))
        return mv_fail(MIVOX_ERROR_ARGUMENT, "give either a box, with start and size, or around=MASK");
    mv_remap *remap = stage->state;
    int64_t first[3], end[3], margin[3], size[3];
    MV_TRY(args[AROUND].given ? bounding_box(stage, first, end) : given_box(stage, first, end));
    MV_TRY(mv_stage_counts(stage, MARGIN, MV_MAX_AXIS, margin));
    *remap = MV_REMAP_INIT;
    for (int axis = 0; axis < 3; axis++) {
        remap->start[axis] = mv_max(first[axis] - margin[axis], 0);
        size[axis] = mv_min(end[axis] + margin[axis], stage->in.geometry.size[axis]) - remap->start[axis];
    }
    place(stage, size);
    return MIVOX_OK;
}

const mv_op mv_crop_op = {
    .name = "crop",
    .summary = "Keep a box of the image",
    .details = "Every voxel keeps its value, its type and its place in the patient.",
    .example = "crop:start=2x2x0",
    .params = crop_params,
    .gives = MV_GIVES_OWN_VOXELS,
    .consumes = MV_SPACE,
    .state_size = sizeof(mv_remap),
    .plan = plan_crop,
    .run = run,
};

enum { WIDTH, BEFORE, AFTER, LEAST_SIZE, BORDER };

static const mv_param pad_params[] = {
    [WIDTH] = {"width", MV_PARAM_LENGTHS, "how much to add on both sides", .high = INFINITY},
    [BEFORE] = {"before", MV_PARAM_LENGTHS, "how much to add before the first voxel", .high = INFINITY},
    [AFTER] = {"after", MV_PARAM_LENGTHS, "how much to add after the last voxel", .high = INFINITY},
    [LEAST_SIZE] = {"size", MV_PARAM_LENGTHS, "the least size of the result, reached evenly on both sides",
                    .high = INFINITY},
    {"border", MV_PARAM_CHOICE, "what the new voxels hold", "constant", .choices = mv_border_names},
    {"value", MV_PARAM_NUMBER,
     .help = "their value for border=constant; by default air for a CT, and else 0"},
    {0},
};

static mivox_status plan_pad(mv_stage *stage) {
    mv_remap *remap = stage->state;
    int64_t counts[BORDER][3], size[3];
    bool any = false;
    for (int param = 0; param < BORDER; param++) {
        MV_TRY(mv_stage_counts(stage, param, MV_MAX_AXIS, counts[param]));
        any |= stage->args[param].given;
    }
    if (!any)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "give width, before, after or size");
    *remap = MV_REMAP_INIT;
    MV_TRY(mv_stage_exact_border(stage, BORDER, &remap->border));
    if (remap->border.rule == MV_BORDER_CONSTANT && !stage->args[BORDER + 1].given)
        MV_TRY(mv_surrounding_value(&stage->in, &remap->border.value));
    for (int axis = 0; axis < 3; axis++) {
        const int64_t before = counts[WIDTH][axis] + counts[BEFORE][axis];
        const int64_t padded =
            before + stage->in.geometry.size[axis] + counts[WIDTH][axis] + counts[AFTER][axis];
        size[axis] = mv_max(padded, counts[LEAST_SIZE][axis]);
        remap->start[axis] = -before - (size[axis] - padded) / 2;
    }
    place(stage, size);
    return MIVOX_OK;
}

const mv_op mv_pad_op = {
    .name = "pad",
    .summary = "Add voxels around the image",
    .details = "Every voxel keeps its value, its type and its place in the patient.",
    .example = "pad:width=4",
    .params = pad_params,
    .gives = MV_GIVES_OWN_VOXELS,
    .consumes = MV_SPACE,
    .state_size = sizeof(mv_remap),
    .plan = plan_pad,
    .run = run,
};

static const mv_param reorient_params[] = {
    {"to", MV_PARAM_TEXT, "where x, y and z point: one each of L or R, P or A, and S or I",
     .fallback = "RAS"},
    {0},
};

/* Each letter as an axis of LPS space, and a sign. */
static mivox_status parse_letters(const char *text, int rows[3], int signs[3]) {
    static const char letters[] = "LRPASI";
    int seen = 0;
    for (int axis = 0; axis < 3 && strlen(text) == 3; axis++) {
        const char *letter = strchr(letters, toupper((unsigned char)text[axis]));
        rows[axis] = letter ? (int)(letter - letters) / 2 : 3;
        signs[axis] = letter && (letter - letters) % 2 ? -1 : 1;
        seen |= 1 << rows[axis];
    }
    return seen == 7
               ? MIVOX_OK
               : mv_fail(MIVOX_ERROR_ARGUMENT, "to must be three letters such as RAS or LPS, not '%s'", text);
}

static mivox_status plan_reorient(mv_stage *stage) {
    static const int orders[6][3] = {{0, 1, 2}, {1, 0, 2}, {0, 2, 1}, {2, 1, 0}, {1, 2, 0}, {2, 0, 1}};
    const mivox_geometry *in = &stage->in.geometry;
    mv_remap *remap = stage->state;
    int rows[3], signs[3];
    MV_TRY(parse_letters(stage->args->text, rows, signs));
    double best = -1;
    for (int order = 0; order < 6; order++) {
        double agreement = 0;
        for (int axis = 0; axis < 3; axis++)
            agreement += fabs(in->direction[3 * rows[axis] + orders[order][axis]]);
        if (agreement > best + 1e-9) {
            best = agreement;
            memcpy(remap->axis, orders[order], sizeof remap->axis);
        }
    }
    int64_t size[3];
    for (int axis = 0; axis < 3; axis++) {
        size[axis] = in->size[remap->axis[axis]];
        remap->step[axis] = signs[axis] * in->direction[3 * rows[axis] + remap->axis[axis]] < 0 ? -1 : 1;
        remap->start[axis] = remap->step[axis] < 0 ? size[axis] - 1 : 0;
    }
    if (in->dimensions == 2 && remap->axis[2] != 2)
        stage->out.geometry.dimensions = 3;
    stage->cost = 0.8;
    place(stage, size);
    return MIVOX_OK;
}

const mv_op mv_reorient_op = {
    .name = "reorient",
    .summary = "Reorder and flip the axes to point the given way",
    .details =
        "The letters name where each axis points to, as in nibabel: RAS has x towards the patient's right. "
        "An oblique image gets the nearest order. Nothing is interpolated: every voxel keeps its value, "
        "its type and its place in the patient.",
    .example = "reorient:to=RAS",
    .params = reorient_params,
    .gives = MV_GIVES_OWN_VOXELS,
    .consumes = MV_SPACE,
    .state_size = sizeof(mv_remap),
    .plan = plan_reorient,
    .run = run,
};
