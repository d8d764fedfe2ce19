#include "ops/common/convert.h"

#include "ops/common/pointwise.h"

MV_KERNEL_FILE(convert);

void mv_convert_on_device(mv_device *device, const mv_volume *to, const mv_volume *from) {
    if (to->type == from->type) {
        mv_mem_copy(to->mem, 0, from->mem, 0, mv_volume_bytes(from));
        return;
    }
    const int64_t count = mv_voxel_count(from);
    mv_kernel *kernel = mv_kernel_get(device, &mv_kernels_convert, "cast", "IN=%s OUT=%s",
                                      mivox_type_name(from->type), mivox_type_name(to->type));
    mv_launch(kernel, mv_grid_packed(count, from->type, to->type), MV_MEM(from->mem), MV_MEM(to->mem),
              MV_I64(count));
}

mv_volume mv_converted_on_device(mv_device *device, const mv_volume *volume, mivox_type type) {
    mv_volume converted = *volume;
    if (type != volume->type) {
        converted.type = type;
        converted.mem = mv_scratch(device, mv_volume_bytes(&converted));
        mv_convert_on_device(device, &converted, volume);
    }
    return converted;
}
