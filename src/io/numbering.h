#ifndef MV_IO_NUMBERING_H
#define MV_IO_NUMBERING_H

#include "core/error.h"
#include "core/types.h"

/* Refuses sorted files whose names count them, but skip or repeat a number. */
mivox_status mv_check_numbering(const char *const *paths, i64 count);

#endif
