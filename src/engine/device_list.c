/* The public view of devices: listing them, putting an image on one, and sharing their memory. */
#include <math.h>

#include <mivox/devices.h>
#include <mivox/streams.h>

#include "core/json.h"
#include "core/simd.h"
#include "core/system.h"
#include "engine/job.h"

/* Into `json`, or without it into `text`. */
static void describe(mv_text *text, json_t **json, const mv_device_info *info) {
    char memory[24];
    if (json)
        mv_json_add(json, NULL,
                    json_pack("{ss so sb sI so}", "name", info->name, "model", mv_json_string(info->model),
                              "gpu", info->is_gpu, "memory_bytes", (json_int_t)info->memory, "note",
                              mv_json_string(info->unusable)));
    else
        mv_text_printf(text, "%-9s %s, %s%s%s\n", info->name, info->model,
                       mv_format_bytes(memory, (double)info->memory),
                       *info->unusable ? "; runs through OpenCL, as " : "", info->unusable);
}

mivox_status mivox_describe_devices(mivox_context *context, mivox_text_format format, char **list) {
    static const char *const kinds[] = {"cuda", "opencl"};
    MV_REQUIRE(context);
    MV_REQUIRE(list);
    json_t *devices = format == MIVOX_JSON ? json_array() : NULL;
    json_t **json = format == MIVOX_JSON ? &devices : NULL;
    mv_text text = {0};
    mv_device_info info = {.name = "cpu", .memory = mv_machine_memory()};
    mv_format(info.model, sizeof info.model, "%d threads, %s vectors", context->threads,
              mv_isa_name(mv_best_isa()));
    describe(&text, json, &info);
    for (size_t kind = 0; kind < MV_COUNT(kinds); kind++) {
        int count;
        mivox_status status = mv_device_count(kinds[kind], &count);
        for (int i = 0; !status && i < count; i++)
            if ((status = mv_device_describe(kinds[kind], i, &info)) == MIVOX_OK)
                describe(&text, json, &info);
        if (status && status != MIVOX_ERROR_UNSUPPORTED)
            mv_warn(context, "the %s driver does not work: %s", kinds[kind], mivox_error_message());
    }
    if (json)
        mv_json_write(&text, devices, 15);
    return mv_text_finish(&text, list);
}

mivox_status mivox_image_to_device(mivox_context *context, mivox_image *image) {
    MV_REQUIRE(context);
    MV_REQUIRE(image);
    return mv_buffer_upload(context, &image->buffer);
}

const char *mivox_image_device(const mivox_image *image) {
    return mv_device_name(image && image->buffer.mem ? mv_mem_device(image->buffer.mem) : NULL);
}

static mivox_status wrap_loan(mivox_context *context, mivox_type type, const mivox_geometry *geometry,
                              mv_loan loan, mivox_image **image) {
    MV_REQUIRE(context);
    MV_TRY(mv_image_new(type, geometry, image));
    mv_buffer *buffer = &(*image)->buffer;
    loan.bytes = buffer->bytes;
    mv_device_set devices;
    mv_mem *mem = NULL;
    mivox_status status = mv_choose_devices(context, (mv_estimate){.cpu_ms = INFINITY}, &devices);
    if (!status)
        status = mv_mem_borrow(devices.items[0], &loan, &mem);
    if (status) {
        mivox_image_release(*image);
        *image = NULL;
        return status;
    }
    mv_buffer_keep(buffer, mem);
    mv_mem_release(mem);
    return MIVOX_OK;
}

mivox_status mivox_image_wrap_cuda(mivox_context *context, mivox_type type, const mivox_geometry *geometry,
                                   void *voxels, void *stream, void (*release)(void *owner), void *owner,
                                   mivox_image **image) {
    MV_REQUIRE(voxels);
    return wrap_loan(context, type, geometry, (mv_loan){voxels, 0, stream, true, release, owner}, image);
}

mivox_status mivox_image_wrap_queued(mivox_context *context, mivox_type type, const mivox_geometry *geometry,
                                     void *voxels, void *stream, void (*release)(void *owner), void *owner,
                                     mivox_image **image) {
    MV_REQUIRE(voxels);
    return wrap_loan(context, type, geometry, (mv_loan){voxels, 0, stream, false, release, owner}, image);
}

mivox_status mivox_image_cuda_voxels(mivox_image *image, void **voxels) {
    MV_REQUIRE(image);
    MV_REQUIRE(voxels);
    *voxels = image->buffer.mem ? mv_mem_lend(image->buffer.mem) : NULL;
    return *voxels ? MIVOX_OK
                   : mv_fail(MIVOX_ERROR_ARGUMENT, "the image is on no CUDA device of this process");
}
