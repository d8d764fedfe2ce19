#include <math.h>

#include "core/text.h"
#include "ops/parts/parts.h"
#include "ops/registry.h"

enum { SIZE, CONNECTIVITY };

static const mv_param params[] = {
    [SIZE] = {"size", MV_PARAM_TEXT,
              "the least that a part may have: voxels, or a volume such as 0.5ml or 40mm3", .required = true},
    [CONNECTIVITY] = MV_CONNECTIVITY_PARAM,
    {0},
};

static mivox_status plan(mv_stage *stage) {
    const mivox_geometry *geometry = &stage->in.geometry;
    const char *text = stage->args[SIZE].text;
    char *unit;
    double size = mv_strtod(text, &unit);
    const double cubic_mm =
        mv_same_text(unit, "ml") || mv_same_text(unit, "cm3") ? 1000 : mv_same_text(unit, "mm3");
    if (unit == text || (*unit && !cubic_mm) || !(size >= 0) || (!*unit && size != floor(size)))
        return mv_fail(MIVOX_ERROR_ARGUMENT,
                       "size must be whole voxels, or a volume such as 0.5ml or 40mm3, not '%s'", text);
    if (cubic_mm && (!geometry->spacing_known || (geometry->dimensions == 2 && geometry->spacing[2] == 1)))
        return mv_fail(MIVOX_ERROR_DATA,
                       "the image holds no spacing along three axes: give --spacing, or size in voxels");
    const mv_affine affine = mv_geometry_affine(geometry);
    if (cubic_mm) /* files store spacing as f32 */
        size = ceil(size * cubic_mm / fabs(mv_affine_determinant(&affine)) * (1 - 1e-6));
    *(u32 *)stage->state = (u32)fmin(size, UINT32_MAX);
    return mv_plan_parts(stage);
}

static mivox_status run(const mv_task *task) {
    const mv_parts parts = mv_find_parts(
        task->scope, &task->in, (mv_part_rules){.reach = 1 + (int)task->stage->args[CONNECTIVITY].integer});
    mv_drop_small_parts(&parts, *(const u32 *)task->stage->state);
    return mv_paint_parts(&parts, &task->out);
}

const mv_op mv_remove_small_op = {
    .name = "remove-small",
    .summary = "Drop the small parts of a mask or of each label",
    .details =
        "A part is a connected set of voxels of one label. Those below the size become 0. Keeps the type and "
        "the labels; floats are rounded to whole numbers.",
    .example = "remove-small:size=40",
    .params = params,
    .gives = MV_GIVES_OWN_VOXELS,
    .consumes = MV_SPACE,
    .state_size = sizeof(u32),
    .plan = plan,
    .run = run,
};
