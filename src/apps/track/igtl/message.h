/* The messages that hold poses, with either version of the header. Debian's library knows only the first, and
 * PLUS and 3D Slicer send the second. */
#ifndef MV_TRACK_IGTL_MESSAGE_H
#define MV_TRACK_IGTL_MESSAGE_H

#include "core/geometry.h"
#include "core/types.h"

enum {
    MV_IGTL_HEADER_BYTES = 58,
    MV_IGTL_MATRIX_BYTES = 48,
    MV_IGTL_NAME_SIZE = 21,
    MV_IGTL_LARGEST_BODY = 1 << 14
};

typedef struct mv_igtl_header {
    int version;
    char type[13], name[MV_IGTL_NAME_SIZE];
    double time; /* 0 if the sender has no clock */
    u64 size, crc;
    bool holds_poses;
} mv_igtl_header;

typedef struct mv_igtl_pose {
    char name[MV_IGTL_NAME_SIZE];
    mv_affine place;
    bool is_valid;
} mv_igtl_pose;

/* False if this cannot be a header, or its body is too large for what it holds. */
bool mv_igtl_parse_header(const u8 bytes[static MV_IGTL_HEADER_BYTES], mv_igtl_header *header);
/* Gives how many poses the body holds, of which it stores up to `most`; or -1 if it is damaged. */
int mv_igtl_parse_poses(const mv_igtl_header *header, const u8 *body, mv_igtl_pose *poses, int most);
void mv_igtl_write_transform(const char *name, double time, const mv_affine *place,
                             u8 message[static MV_IGTL_HEADER_BYTES + MV_IGTL_MATRIX_BYTES]);

#endif
