#include "ops/common/border.h"

const char *const mv_border_names[] = {"nearest", "reflect", "mirror", "constant", NULL};

mivox_status mv_stage_border(const mv_stage *stage, int param, mv_border *border) {
    *border = (mv_border){(int)stage->args[param].integer, stage->args[param + 1].number};
    if (border->rule != MV_BORDER_CONSTANT && border->value != 0)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "value has no effect without border=constant");
    return MIVOX_OK;
}

mivox_status mv_check_voxel_value(mivox_type type, double value) {
    double stored;
    mv_voxel_store(type, &stored, 0, value);
    if (!mv_type_is_float(type) && mv_voxel_load(type, &stored, 0) != value)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "value=%g does not fit the image's type, %s", value,
                       mivox_type_name(type));
    return MIVOX_OK;
}

mivox_status mv_stage_exact_border(const mv_stage *stage, int param, mv_border *border) {
    MV_TRY(mv_stage_border(stage, param, border));
    return mv_check_voxel_value(stage->in.type, border->value);
}
