#include "core/vector.h"
#include "ops/common/convert.h"
#include "ops/common/pointwise.h"
#include "ops/unsharp/contrast.h"

enum { BLOCK_BYTES = 2048 };

/* The voxels from `first` on as `type`: where they lie if they have it, and otherwise in `room`. */
static const void *values_of(const mv_volume *volume, int64_t first, int64_t count, mivox_type type,
                             void *room) {
    if (volume->type == type)
        return mv_voxel_at(volume, first);
    MV_SIMD(mv_convert)(type, room, volume->type, mv_voxel_at(volume, first), count);
    return room;
}

void MV_SIMD(mv_contrast_span)(const mv_contrast *self, int64_t first, int64_t end) {
    const mv_volume *in = &self->task->in, *out = &self->task->out;
    const mivox_type type = mv_exact_type(in->type); /* f32 would lose a small difference of large integers */
    const int64_t shift = self->task->shift * in->nx * in->ny,
                  most = BLOCK_BYTES / (int64_t)mivox_type_size(type);
    const int formula = self->formula;
    const double amount = self->amount;
    for (int64_t count; first < end; first += count) {
        _Alignas(64) f64 rooms[2][BLOCK_BYTES / sizeof(f64)];
        count = mv_min(most, end - first);
        const void *voxels = values_of(in, shift + first, count, type, rooms[0]);
        const void *around = values_of(self->surround, first, count, type, rooms[1]);
        void *results = out->type == type ? mv_voxel_at(out, first) : (void *)rooms[1];
#define COMPUTE(T)                                                                                           \
    for (int64_t i = 0; i < count; i++)                                                                      \
    ((T *)results)[i] = MV_CONTRAST(formula, ((const T *)voxels)[i], ((const T *)around)[i], (T)amount)
        if (type == MIVOX_F32)
            COMPUTE(f32);
        else
            COMPUTE(f64);
        if (out->type != type)
            MV_SIMD(mv_convert)(out->type, mv_voxel_at(out, first), type, results, count);
    }
}
