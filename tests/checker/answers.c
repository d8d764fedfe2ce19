/* Runs a trial through the public API, and lists its answer as numbers. An application's failure ends the
 * checker with its message, so nothing is freed on the way out. */
#include <math.h>
#include <string.h>

#include "apps/track/airway/airway.h"
#include "checker.h"
#include "core/text.h"

enum { TEXT_SIZE = 512 };

static mivox_status options_of(const trial *asked, const char *others, mivox_options **options) {
    char text[TEXT_SIZE];
    mv_format(text, sizeof text, "%s%s", others, asked ? asked->text : "");
    return parse_options(text, asked ? asked->input : NULL, options);
}

static mivox_status take_voxels(numbers *answer, mivox_image *image) {
    const mivox_status status = append_voxels(answer, image);
    mivox_image_release(image);
    return status;
}

/* Takes the first step off `text`. */
static mivox_status add_step(const trial *asked, char **text, mivox_pipeline *pipeline) {
    char *parameters = strsep(text, " ");
    const char *name = strsep(&parameters, ":");
    mivox_options *options;
    mivox_status status = parse_options(parameters, asked->input, &options);
    status = status ? status : mivox_pipeline_add_step(asked->context, pipeline, name, options);
    mivox_options_destroy(options);
    return status;
}

mivox_status run_steps(const trial *asked, numbers *answer) {
    char text[TEXT_SIZE];
    mv_format(text, sizeof text, "%s", asked->text);
    mivox_image *image = mivox_image_retain(asked->input);
    mivox_status status = MIVOX_OK;
    for (char *rest = text; rest && !status;) {
        mivox_pipeline *pipeline;
        MV_TRY(mivox_pipeline_create(&pipeline));
        do
            status = add_step(asked, &rest, pipeline);
        while (rest && !status && !asked->is_plain);
        mivox_image *before = image;
        image = NULL;
        status = status ? status : mivox_pipeline_run(asked->context, pipeline, before, &image);
        mivox_image_release(before);
        mivox_pipeline_destroy(pipeline);
    }
    return status ? status : take_voxels(answer, image);
}

/* The columns differ in size by many orders, which asinh evens out. */
static mivox_status take_table(numbers *answer, char *csv) {
    for (char *rest = strchr(csv, '\n'), *cell; (cell = strsep(&rest, ",\n"));)
        MV_TRY(MV_APPEND(*answer, asinh(strtod(cell, NULL))));
    mivox_free(csv);
    return MIVOX_OK;
}

/* Two label maps of the input's blobs. The factor sets how wide their numbers are: the largest strews them.
 */
mivox_status run_compare(const trial *asked, numbers *answer) {
    const int64_t factor = strtol(strchr(asked->text, '=') + 1, NULL, 10),
                  count = mv_volume_voxels(&asked->input->geometry);
    mivox_geometry grid = asked->input->geometry;
    mivox_image *maps[2];
    const void *blobs;
    char *csv;
    grid.size[2] *= factor > 65535 && count < 70000 ? 1 + 70000 / count : 1;
    grid.dimensions = 3;
    MV_TRY(mivox_image_voxels(asked->input, &blobs));
    for (int side = 0; side < 2; side++) {
        void *voxels;
        MV_TRY(mv_image_allocate(MIVOX_I32, &grid, &maps[side], &voxels));
        for (int64_t i = 0; i < mv_volume_voxels(&grid); i++)
            ((int32_t *)voxels)[i] = (int32_t)(factor > 65535 ? i + 3 * (int64_t)side
                                               : ((const uint8_t *)blobs)[(i + 3 * (int64_t)side) % count]
                                                   ? (1 + i / 50 % 3) * factor
                                                   : 0);
    }
    MV_TRY(mivox_compare(asked->context, maps[0], maps[1], NULL, &csv));
    mivox_image_release(maps[0]);
    mivox_image_release(maps[1]);
    return take_table(answer, csv);
}

mivox_status run_measure(const trial *asked, numbers *answer) {
    mivox_options *options;
    char *csv;
    MV_TRY(options_of(asked, "", &options));
    MV_TRY(mivox_measure(asked->context, asked->input, options, &csv));
    mivox_options_destroy(options);
    return take_table(answer, csv);
}

/* The corners of a mirrored surface's triangles, and the image's values at its vertices. */
mivox_status run_surface(const trial *asked, numbers *answer) {
    static const double mirror[12] = {-1, 0, 0, 30, 0, 1, 0.1, 0.25, 0, 0, 1, 0};
    mivox_options *options;
    mivox_surface *surface, *mirrored;
    const float *coordinates;
    const uint32_t *corners;
    int64_t points, triangles;
    MV_TRY(options_of(asked, "", &options));
    MV_TRY(mivox_surface_extract(asked->context, asked->input, options, &surface));
    MV_TRY(mivox_surface_transform(asked->context, surface, mirror, &mirrored));
    MV_TRY(mivox_points_coordinates(mivox_surface_vertices(mirrored), &coordinates, &points));
    MV_TRY(mivox_surface_triangles(mirrored, &corners, &triangles));
    for (int64_t i = 0; i < 9 * triangles; i++)
        MV_TRY(MV_APPEND(*answer, coordinates[3 * (int64_t)corners[i / 3] + i % 3]));
    float *values = calloc((size_t)points + 1, sizeof *values);
    mivox_status status = values ? mivox_points_sample(asked->context, mivox_surface_vertices(mirrored),
                                                       asked->input, NULL, values)
                                 : mv_fail_memory();
    for (int64_t i = 0; i < points && !status; i++)
        status = MV_APPEND(*answer, values[i]);
    free(values);
    mivox_surface_destroy(mirrored);
    mivox_surface_destroy(surface);
    mivox_options_destroy(options);
    return status;
}

mivox_status run_oct(const trial *asked, numbers *answer) {
    mivox_options *options;
    mivox_image *scan, *result;
    mivox_oct *oct;
    MV_TRY(options_of(asked, "padding=white,", &options));
    MV_TRY(mivox_phantom_retina(asked->context, options, &scan, NULL));
    MV_TRY(mivox_oct_segment(asked->context, scan, NULL, &oct));
    const char *const names[] = {"boundaries", "uncertainty", "fluid"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        MV_TRY(mivox_oct_result(asked->context, oct, names[i], &result));
        MV_TRY(take_voxels(answer, result));
    }
    mivox_oct_destroy(oct);
    mivox_image_release(scan);
    mivox_options_destroy(options);
    return MIVOX_OK;
}

#define MEDIUM "cylinder=5x7,mua=0.02,musp=1,stage=3"

static mivox_status run_forward(mivox_context *context, mivox_options *medium, mivox_options *task,
                                const char *result, numbers *answer) {
    mivox_fdot *model;
    mivox_image *image;
    MV_TRY(mivox_fdot_create(context, medium, &model));
    MV_TRY(mivox_fdot_forward(model, task));
    MV_TRY(mivox_fdot_result(model, result, &image));
    mivox_fdot_destroy(model);
    mivox_options_destroy(task);
    mivox_options_destroy(medium);
    return take_voxels(answer, image);
}

mivox_status run_light(const trial *asked, numbers *answer) {
    mivox_options *medium, *task;
    MV_TRY(options_of(asked, MEDIUM ",tolerance=1e-4,", &medium));
    MV_TRY(options_of(NULL, "fields=1", &task));
    return run_forward(asked->context, medium, task, "fluence", answer);
}

/* The table's last column is the light, beside which the others would be too large. */
mivox_status run_pulse(const trial *asked, numbers *answer) {
    mivox_options *medium, *task;
    MV_TRY(options_of(NULL, MEDIUM, &medium));
    MV_TRY(options_of(asked, "", &task));
    MV_TRY(run_forward(asked->context, medium, task, "transient", answer));
    answer->count /= 4;
    for (int64_t row = 0; row < answer->count; row++)
        answer->items[row] = answer->items[4 * row + 3];
    return MIVOX_OK;
}

mivox_status run_tomography(const trial *asked, numbers *answer) {
    mivox_options *medium, *truth, *task;
    mivox_fdot *model;
    mivox_image *measurements, *yield;
    MV_TRY(options_of(NULL, MEDIUM, &medium));
    MV_TRY(options_of(NULL, "noise=0", &truth));
    MV_TRY(options_of(asked, "", &task));
    MV_TRY(mivox_options_set(truth, "spheres", "2,1,4,1,0.01"));
    MV_TRY(mivox_fdot_create(asked->context, medium, &model));
    MV_TRY(mivox_fdot_simulate(model, truth));
    MV_TRY(mivox_fdot_result(model, "measurements", &measurements));
    MV_TRY(mivox_options_set_image(task, "measurements", measurements));
    MV_TRY(mivox_fdot_reconstruct(model, task));
    MV_TRY(mivox_fdot_result(model, "yield", &yield));
    mivox_fdot_destroy(model);
    mivox_image_release(measurements);
    mivox_options_destroy(task);
    mivox_options_destroy(truth);
    mivox_options_destroy(medium);
    return take_voxels(answer, yield);
}

/* Resampling makes the back ends' particles part ways, so they agree only as two seeds would. */
mivox_status run_tracker(const trial *asked, numbers *answer) {
    static const char tube[] = "id,parent,x,y,z,radius\n0,-1,0,0,100,5\n1,0,0,0,50,4\n2,1,0,0,0,3\n";
    mivox_options *options;
    mivox_airway *airway;
    mivox_tracker *tracker;
    MV_TRY(options_of(asked, "", &options));
    MV_TRY(mv_airway_parse("tube", tube, strlen(tube), false, &airway));
    MV_TRY(mivox_tracker_create(asked->context, airway, options, &tracker));
    for (int step = 0; step < 20; step++) {
        const mivox_pose pose = {sizeof pose, 0.025 * step, {1, 0, 75 - 0.1 * step}, {0, 0, -1}};
        mivox_estimate estimate = {.struct_size = sizeof estimate};
        MV_TRY(mivox_tracker_update(tracker, &pose, &estimate));
        for (int axis = 0; axis < 3; axis++)
            MV_TRY(MV_APPEND(*answer, estimate.position[axis]));
    }
    mivox_tracker_destroy(tracker);
    mivox_airway_destroy(airway);
    mivox_options_destroy(options);
    return MIVOX_OK;
}
