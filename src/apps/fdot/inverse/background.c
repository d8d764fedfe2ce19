/* What a uniform yield in each tissue adds to the readings. */
#include <stdlib.h>

#include "apps/fdot/inverse/inverse.h"

/* A smaller tissue could be a target itself, so it shares the background of the largest. */
#define LEAST_TISSUE_MM3 250.0

enum { LABELS = 1 << 16 };

static int choose_tissues(const mv_body *body, double *volumes, int *labels) {
    int count = 0, highest = 0;
    for (i32 cell = 0; cell < body->count; cell++) {
        const mv_tissue_voxel *voxel = mv_tissue_of(body, cell);
        volumes[voxel->label] += voxel->filled * body->voxel_volume;
        highest = (int)mv_max(highest, voxel->label);
    }
    for (; count < MV_MOST_BACKGROUNDS; count++) {
        int largest = 0;
        for (int label = 1; label <= highest; label++)
            largest = volumes[label] > volumes[largest] ? label : largest;
        if (count && volumes[largest] < LEAST_TISSUE_MM3)
            break;
        labels[count] = largest;
        volumes[largest] = 0;
    }
    return count;
}

mivox_status mv_background_prepare(mivox_fdot *model, mv_arena *scratch) {
    if (model->backgrounds)
        return MIVOX_OK;
    const mv_body *body = &model->body;
    double *volumes;
    u8 *groups;
    f32 *sums;
    mv_cell_groups tissues;
    MV_TAKE(scratch, volumes, LABELS);
    MV_TAKE(scratch, groups, LABELS);
    model->background_count = choose_tissues(body, volumes, model->background_labels);
    MV_TRY(mv_cell_groups_start(&tissues, body->count, model->background_count, scratch));
    for (int k = 0; k < model->background_count; k++)
        groups[model->background_labels[k]] = (u8)k;
    for (int k = 0; k < model->background_count; k++, mv_cell_groups_close(&tissues))
        for (i32 cell = 0; cell < body->count; cell++)
            if (groups[mv_tissue_of(body, cell)->label] == k)
                mv_cell_groups_add(&tissues, cell, mv_cells(body)[cell].filled * body->voxel_volume);
    MV_TAKE(&model->kept, sums, tissues.count * mv_weight_count(model));
    MV_TRY(mv_jacobian_overlap(model, &tissues, sums, scratch));
    model->backgrounds = sums;
    return MIVOX_OK;
}

double mv_stray_ratio(const mivox_fdot *model, const mv_fdot_frame *frame, int kind,
                      const mv_measurement *reading) {
    if (kind < MV_BACKGROUND)
        return kind == MV_LEAKAGE ? 1 : frame->has_dark ? fmin(frame->dimmest / reading->excitation, 2) : 0;
    return model->backgrounds[(kind - MV_BACKGROUND) * mv_weight_count(model) +
                              mv_weight_place(model, reading)] /
           mv_predicted(model, reading);
}
