/* A deflate encoder for voxels. Noisy samples hold few repeats worth the search that general encoders
 * spend most of their time on, so this one looks only at whole samples and gives up early. */
#ifndef MV_IO_DEFLATE_FAST_H
#define MV_IO_DEFLATE_FAST_H

#include "core/error.h"
#include "core/simd.h"
#include "core/types.h"

/* As mv_deflate_piece. */
MV_SIMD_DECLARE(mivox_status, mv_deflate_fast,
                (const u8 *bytes, size_t count, int sample_size, u8 *packed, size_t *packed_size));

#endif
