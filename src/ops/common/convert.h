/* Conversion between voxel types, for the cast operator and for others that need a working type. */
#ifndef MV_OPS_CONVERT_H
#define MV_OPS_CONVERT_H

#include "core/simd.h"
#include "engine/op.h"

MV_SIMD_DECLARE(void, mv_convert,
                (mivox_type to_type, void *to, mivox_type from_type, const void *from, int64_t count));

/* Converts all of `from` into `to`. */
void mv_convert_volume(mv_scope *scope, const mv_volume *to, const mv_volume *from);
/* The volume itself if it has that type, and otherwise a converted copy in scratch memory. */
mv_volume mv_converted(mv_scope *scope, const mv_volume *volume, mivox_type type);

#endif
