/* The names and colours of labels, in the keys of 3D Slicer's .seg.nrrd. */
#ifndef MV_IO_NRRD_SEGMENTS_H
#define MV_IO_NRRD_SEGMENTS_H

#include "core/list.h"
#include "io/formats.h"

typedef struct mv_nrrd_segment {
    char *name;
    i64 value, layer; /* -1 where the header does not say */
    int32_t colour;
} mv_nrrd_segment;

typedef MV_LIST(mv_nrrd_segment) mv_nrrd_segments;

/* Passes over a key that is not a segment's. */
mivox_status mv_take_segment_key(mv_nrrd_segments *segments, const char *key, const char *value);
mivox_status mv_name_segments(const mv_nrrd_segments *segments, mivox_image **image);
void mv_discard_segments(mv_nrrd_segments *segments);

mivox_status mv_describe_segments(const mv_writing *writing, mv_text *header);

#endif
