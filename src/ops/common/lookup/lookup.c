#include "ops/common/lookup/lookup.h"

#include <math.h>

#include "core/memory.h"
#include "ops/common/convert.h"
#include "ops/common/launch.h"

MV_KERNEL_FILE(lookup);

typedef struct tables {
    void *edges, *values;
    u8 *kept;
    int64_t count;
    bool keeps;
} tables;

static void list_every_value(mivox_type in, mivox_type out, const mv_piece *pieces, int64_t count,
                             tables *made) {
    const mv_piece *piece = pieces;
    for (int value = (int)mv_type_lowest(in), highest = (int)mv_type_highest(in); value <= highest; value++) {
        while (piece + 1 < pieces + count && piece[1].from <= value)
            piece++;
        mv_voxel_store(out, made->values, value & (made->count - 1), piece->keeps ? value : piece->value);
    }
}

/* An edge is the least voxel in its piece. */
static void list_edges(mivox_type in, mivox_type out, const mv_piece *pieces, int64_t count, double of_nan,
                       tables *made) {
    made->count = 0;
    for (int64_t i = 0; i < count; i++) {
        double edge = mv_type_is_float(in) ? pieces[i].from : ceil(pieces[i].from);
        if (in == MIVOX_F32 && (f32)edge < edge)
            edge = nextafterf((f32)edge, INFINITY);
        if (i && edge > mv_type_highest(in))
            break;
        mv_voxel_store(in, made->edges, i, edge);
        mv_voxel_store(out, made->values, i, pieces[i].value);
        made->keeps |= made->kept[made->count++] = pieces[i].keeps;
    }
    mv_voxel_store(out, made->values, made->count, of_nan);
    made->kept[made->count] = false;
}

mivox_status mv_look_up(mv_scope *scope, const mv_volume *in, const mv_volume *out, const mv_piece *pieces,
                        int64_t count, double of_nan) {
    const size_t in_bytes = mivox_type_size(in->type), out_bytes = mivox_type_size(out->type);
    const bool is_narrow = in_bytes <= 2;
    const size_t entries = is_narrow ? (size_t)1 << 8 * in_bytes : (size_t)count + 1;
    f64 *memory = mv_alloc(entries * 17);
    if (!memory)
        return MIVOX_ERROR_MEMORY;
    tables made = {memory, memory + entries, (u8 *)(memory + 2 * entries), (int64_t)entries, false};
    mv_array edges = {0}, kept = {0};
    if (is_narrow) {
        list_every_value(in->type, out->type, pieces, count, &made);
    } else {
        list_edges(in->type, out->type, pieces, count, of_nan, &made);
        edges = mv_scope_constant(scope, made.edges, entries * in_bytes);
        kept = mv_scope_constant(scope, made.kept, entries);
    }
    if (made.keeps)
        mv_convert_volume(scope, out, in);
    const mv_array values = mv_scope_constant(scope, made.values, entries * out_bytes);
    mv_launch(mv_kernel_get(scope, &mv_kernels_lookup, "look_up", "IN=%s",
                            in_bytes == 1   ? "u8"
                            : in_bytes == 2 ? "u16"
                                            : mivox_type_name(in->type)),
              mv_items(mv_voxel_count(in)), MV_VOXELS(*in), MV_VOXELS(*out), MV_I64(mv_voxel_count(in)),
              MV_ARRAY(edges), MV_I32(made.count), MV_ARRAY(values), MV_ARRAY(kept), MV_I32(out_bytes));
    mv_free(memory);
    return mv_scope_status(scope);
}
