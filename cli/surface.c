#include <stdio.h>
#include <stdlib.h>

#include "command.h"

enum { SAMPLE, TRANSFORM, JSON };

static const flag flags[] = {
    [SAMPLE] = {"sample", "FILE", "store this image's value at each vertex, in a PLY or VTK file", false},
    [TRANSFORM] = {"transform", "FILE", "move the vertices, as `mivox points` does", false},
    [JSON] = {"json", NULL, "print JSON", false},
    {"level", "VALUE", "enclose the voxels of at least this value; 0.5 suits a mask", true},
    {"label", "N", "enclose the voxels of exactly this value instead", true},
    {"smooth", "ROUNDS", "smooth without shrinking; 20 removes a mask's steps", true},
    {"volume", "N", "which volume of a 4D image, counted from 0", true},
    {0},
};

static mivox_status write_surface(invocation *call, mivox_surface *surface, int64_t vertex_count) {
    if (!call->values[SAMPLE])
        return mivox_surface_write(call->context, surface, call->words[1], NULL, NULL);
    mivox_image *image;
    TRY(read_input(call, call->values[SAMPLE], &image));
    float *values = calloc((size_t)vertex_count + 1, sizeof *values);
    if (!values)
        return fail(MIVOX_ERROR_MEMORY, "out of memory");
    mivox_status status =
        mivox_points_sample(call->context, mivox_surface_vertices(surface), image, NULL, values);
    if (!status)
        status = mivox_surface_write(call->context, surface, call->words[1], values, NULL);
    free(values);
    return status;
}

static mivox_status report(invocation *call, mivox_surface *surface) {
    const float *coordinates;
    int64_t vertices;
    char *text;
    TRY(mivox_points_coordinates(mivox_surface_vertices(surface), &coordinates, &vertices));
    TRY(write_surface(call, surface, vertices));
    TRY(mivox_surface_describe(surface, call->values[JSON] ? MIVOX_JSON : MIVOX_PLAIN, &text));
    (void)fputs(text, stdout);
    mivox_free(text);
    return MIVOX_OK;
}

static mivox_status move(invocation *call, mivox_surface **surface) {
    mivox_transform *transform;
    mivox_surface *moved;
    TRY(mivox_transform_read(call->context, call->values[TRANSFORM], NULL, &transform));
    const mivox_status status = mivox_transform_surface(call->context, transform, *surface, &moved);
    mivox_transform_release(transform);
    TRY(status);
    mivox_surface_destroy(*surface);
    *surface = moved;
    return MIVOX_OK;
}

static mivox_status run(invocation *call) {
    mivox_image *image;
    mivox_surface *surface;
    TRY(mivox_declare_output(call->words[1]));
    if (call->values[SAMPLE])
        TRY(mivox_declare_input(call->values[SAMPLE]));
    TRY(read_input(call, call->words[0], &image));
    TRY(mivox_surface_extract(call->context, image, call->options, &surface));
    mivox_status status = call->values[TRANSFORM] ? move(call, &surface) : MIVOX_OK;
    if (!status)
        status = report(call, surface);
    mivox_surface_destroy(surface);
    return status;
}

const command surface_command = {
    .name = "surface",
    .usage = "IN OUT.stl",
    .summary = "Extract a watertight surface, and print its area and volume",
    .details = "Give --level or --label. OUT ends with .stl, .ply or .vtk, and is in LPS millimetres.",
    .example = "mivox surface ct.nii.gz bone.stl --level 300 --smooth 10",
    .least_words = 2,
    .most_words = 2,
    .reads_images = true,
    .uses_devices = true,
    .writes_files = true,
    .flags = flags,
    .run = run,
};
