/* Cases for transforms and registration. The images are blobs with ripples, seen through a known bend. */
#include <math.h>
#include <string.h>

#include "checker.h"
#include "core/transform.h"
#include "device/kernel.h"
#include "engine/device_set.h"

MV_KERNEL_FILE(deformable);

static float pattern(double x, double y, double z, bool is_folded) {
    const double body = fmax(1 - x * x - 1.4 * y * y - 1.8 * z * z, 0);
    const double ripples = sin(9 * x + 4 * y * y) * cos(8 * y + 3 * z) + sin(7 * z + 6 * x * y + 1);
    return (float)(fmin(6 * body, 1) * (is_folded ? 30 + 50 * fabs(ripples) : 100 + 35 * ripples));
}

/* Volume t is shifted by t times `shift`, from the first. */
static mivox_status make_pattern(int64_t volumes, double shift, double bend, bool is_folded,
                                 mivox_image **image) {
    mivox_geometry grid = mv_geometry(volumes > 1 ? 4 : 3, 51, 42, 35);
    grid.size[3] = volumes;
    grid.spacing_known = 1;
    void *voxels;
    MV_TRY(mv_image_allocate(MIVOX_F32, &grid, image, &voxels));
    float *voxel = voxels;
    for (int t = 0; t < volumes; t++)
        for (int z = 0; z < grid.size[2]; z++)
            for (int y = 0; y < grid.size[1]; y++)
                for (int x = 0; x < grid.size[0]; x++)
                    *voxel++ = pattern((x - 25 + shift * (t + 1) + bend * sin(y / 6.0)) / 22, (y - 20.5) / 22,
                                       (z - 17) / 22.0, is_folded);
    return MIVOX_OK;
}

static mivox_status take(numbers *answer, mivox_image *image) {
    const mivox_status status = append_voxels(answer, image);
    mivox_image_release(image);
    return status;
}

/* The text is the moving image's contrast. */
mivox_status run_registration(const trial *asked, numbers *answer) {
    mivox_image *fixed, *moving, *result;
    mivox_options *options;
    mivox_registration *found;
    MV_TRY(make_pattern(1, 0, 0, false, &fixed));
    MV_TRY(make_pattern(1, 2, 1, strcmp(asked->text, "other") == 0, &moving));
    MV_TRY(mivox_options_create(&options));
    MV_TRY(mivox_options_set_image(options, "fixed-mask", fixed));
    MV_TRY(mivox_register(asked->context, fixed, moving, options, &found));
    MV_TRY(mivox_registration_image(asked->context, found, "moved", &result));
    mivox_registration_destroy(found);
    mivox_options_destroy(options);
    mivox_image_release(fixed);
    mivox_image_release(moving);
    return take(answer, result);
}

mivox_status run_motion(const trial *asked, numbers *answer) {
    mivox_image *series;
    mivox_motion *found;
    MV_TRY(make_pattern(3, 0.6, 0, false, &series));
    MV_TRY(mivox_correct_motion(asked->context, series, NULL, &found));
    for (int volume = 0; volume < 3; volume++) {
        double figures[MIVOX_MOTION_FIGURES];
        mivox_motion_figures(found, volume, figures);
        for (int i = 0; i < MIVOX_MOTION_FIGURES; i++)
            MV_TRY(MV_APPEND(*answer, figures[i]));
    }
    mivox_motion_destroy(found);
    mivox_image_release(series);
    return MIVOX_OK;
}

/* The text has a letter for each link: a field, a spline, and in capitals their inverses. */
mivox_status run_chain(const trial *asked, numbers *answer) {
    mivox_image *like, *vectors, *field;
    mivox_transform *chain;
    void *voxels;
    MV_TRY(make_pattern(1, 0, 0, false, &like));
    mivox_geometry grid = mv_geometry(3, 9, 8, 7);
    for (int axis = 0; axis < 3; axis++) {
        grid.spacing[axis] = 12;
        grid.origin[axis] = -20;
    }
    MV_TRY(mv_vectors_new(&grid, 3, &vectors));
    MV_TRY(mivox_image_edit_voxels(vectors, &voxels));
    for (int i = 0; i < mv_total_voxels(&vectors->geometry); i++)
        ((float *)voxels)[i] = sinf((float)(i * i % 101));
    const mv_affine turn = mv_rotation((double[]){0.02, -0.01, 0.03});
    MV_TRY(mv_transform_new(&chain));
    for (const char *letter = asked->text; *letter; letter++) {
        MV_TRY(mv_transform_add(chain, &(mv_link){strchr("sS", *letter) ? MV_LINK_SPLINE : MV_LINK_FIELD,
                                                  .vectors = vectors, .is_inverted = *letter < 'a'}));
        MV_TRY(mv_transform_add_matrix(chain, &turn));
    }
    MV_TRY(mivox_transform_to_field(asked->context, chain, like, &field));
    mivox_transform_release(chain);
    mivox_image_release(vectors);
    mivox_image_release(like);
    return take(answer, field);
}

/* Only a field that folds is eased, and on such a pair the back ends part ways. So this launches the kernel
 * alone. */
static mivox_status ease(mv_scope *scope, void *shared) {
    enum { COUNT = 777, ARRAYS = 3 };
    float values[COUNT];
    mv_array arrays[ARRAYS];
    for (int k = 0; k < ARRAYS; k++) {
        for (int i = 0; i < COUNT; i++)
            values[i] = fabsf(sinf((float)(i * (k + 1))));
        arrays[k] = mv_scope_copy(scope, values, sizeof values);
    }
    mv_launch(mv_kernel_get(scope, &mv_kernels_deformable, "ease", NULL), mv_grid_1d(COUNT, 256),
              MV_ARRAY(arrays[0]), MV_ARRAY(arrays[1]), MV_ARRAY(arrays[2]), MV_I64(COUNT), MV_F32(2));
    mv_get(scope, values, arrays[0], 0, sizeof values);
    numbers *answer = shared;
    for (int i = 0; i < COUNT; i++)
        MV_TRY(MV_APPEND(*answer, values[i]));
    return mv_scope_status(scope);
}

mivox_status run_easing(const trial *asked, numbers *answer) {
    mv_device_set devices;
    MV_TRY(mv_choose_devices(asked->context, (mv_estimate){0}, &devices));
    mv_scope scope = mv_scope_on(asked->context, devices.items[0]);
    const mivox_status status = mv_scope_run(&scope, ease, answer);
    mv_scope_close(&scope);
    return status;
}
