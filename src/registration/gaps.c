/* Two outlines that merely differ leave thin gaps, or gaps in both images. Padding leaves deep ones in one.
 */
#include "registration/gaps.h"

#include "registration/algebra.h"

enum { POINTS_ACROSS = 20, ONE_SIDED = 4 };

#define DEPTH (1.0 / 32) /* of the fixed image's longest side */
#define LEAST_SHARE 0.03 /* of the other's bright points */

typedef struct probe {
    const mv_scan *scan;
    const void *voxels;
    mv_affine to_voxels; /* from the fixed image's */
} probe;

/* False beyond the image. */
static bool look(const probe *self, const double place[3], double *value) {
    const int64_t *size = self->scan->geometry.size;
    double at[3];
    int64_t index = 0;
    mv_affine_apply(&self->to_voxels, place, at);
    for (int axis = 2; axis >= 0; axis--) {
        if (!(at[axis] > -0.5 && at[axis] + 0.5 < (double)size[axis]))
            return false;
        index = index * size[axis] + llround(at[axis]);
    }
    *value = mv_voxel_load(self->scan->image->type, self->voxels, index);
    return true;
}

static bool is_blank_around(const probe *self, const double place[3], const double depth[3]) {
    for (int i = 0; i < 6; i++) {
        double beside[3] = {place[0], place[1], place[2]}, value;
        beside[i / 2] += i % 2 ? depth[i / 2] : -depth[i / 2];
        if (look(self, beside, &value) && value > self->scan->floor)
            return false;
    }
    return true;
}

mivox_status mv_find_padded(const mv_scan scans[2], const mv_affine *map, int *padded) {
    const mivox_geometry *grid = &scans[MV_FIXED].geometry;
    probe probes[2] = {
        {&scans[MV_FIXED], .to_voxels = MV_IDENTITY},
        {&scans[MV_MOVING], .to_voxels = mv_affine_chain(mv_geometry_affine(grid), *map,
                                                         mv_to_voxels(&scans[MV_MOVING].geometry))}};
    for (int image = 0; image < 2; image++)
        MV_TRY(mivox_image_voxels(scans[image].image, &probes[image].voxels));
    double longest = 0, depth[3], bright[2] = {0}, lacking[2] = {0};
    for (int axis = 0; axis < grid->dimensions; axis++)
        longest = fmax(longest, (double)grid->size[axis] * grid->spacing[axis]);
    for (int axis = 0; axis < 3; axis++)
        depth[axis] = DEPTH * longest / grid->spacing[axis];
    for (int i = 0; i < POINTS_ACROSS * POINTS_ACROSS * (scans->is_flat ? 1 : POINTS_ACROSS); i++) {
        double place[3], values[2];
        for (int axis = 0, rest = i; axis < 3; axis++, rest /= POINTS_ACROSS)
            place[axis] = (rest % POINTS_ACROSS + 0.5) / POINTS_ACROSS * (double)(grid->size[axis] - 1);
        if (!look(&probes[0], place, &values[0]) || !look(&probes[1], place, &values[1]))
            continue;
        for (int image = 0; image < 2; image++) {
            const mv_scan *other = &scans[!image];
            if (values[!image] > other->low + MV_BRIGHT * (other->high - other->low)) {
                bright[!image]++;
                lacking[image] +=
                    !(values[image] > scans[image].floor) && is_blank_around(&probes[image], place, depth);
            }
        }
    }
    const int image = lacking[MV_MOVING] > lacking[MV_FIXED];
    *padded =
        lacking[image] > fmax(LEAST_SHARE * bright[!image], ONE_SIDED * lacking[!image]) ? image : MV_NEITHER;
    return MIVOX_OK;
}
