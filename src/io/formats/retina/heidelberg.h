/* What Heidelberg's two exports share. */
#ifndef MV_IO_RETINA_HEIDELBERG_H
#define MV_IO_RETINA_HEIDELBERG_H

#include "io/formats.h"

/* The scanner's lines that match mivox's boundaries, from ILM to BM. */
enum { MV_SCANNER_LINES = 8 };

/* Where a B-scan starts and ends on the picture of the fundus, in mm: x to the right, and y down. */
typedef struct mv_bscan_place {
    double start[2], end[2];
} mv_bscan_place;

/* Gives a scan an image of NaN for the scanner's lines: columns x B-scans x MV_SCANNER_LINES. */
mivox_status mv_add_scanner_lines(mivox_image *scan, f32 **depths);
/* NaN for the huge number that marks a gap. */
f32 mv_scanner_value(double value);

/* Sets the properties. `side` is L, R or anything else for unknown; `pattern` may be NULL. */
mivox_status mv_describe_heidelberg(mivox_image *scan, char side, const char *pattern,
                                    const mv_bscan_place *first, const mv_bscan_place *last);

#endif
