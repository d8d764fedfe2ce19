#include "apps/track/igtl/message.h"

#include <isa-l/crc64.h>

#include "apps/track/poses.h"
#include "core/text.h"
#include "io/bytes.h"

enum {
    TYPE_AT = 2,
    NAME_AT = 14,
    TIME_AT = 34,
    SIZE_AT = 42,
    CRC_AT = 50,
    EXTENSION_BYTES = 12,
    ELEMENT_HEAD = 22
};

#define LARGEST_SKIPPED (256 * MV_MIB) /* such as an ultrasound volume */

/* ECMA's polynomial, but with none of its inversions. */
static u64 crc_of(const u8 *bytes, size_t count) {
    return ~crc64_ecma_norm(~(u64)0, bytes, count);
}

/* Names end up in messages, so only plain letters pass. */
static void take_name(const u8 *bytes, int size, char *name) {
    mv_format(name, (size_t)size + 1, "%.*s", size, (const char *)bytes);
    for (; *name; name++)
        if (*name < ' ' || *name > '~')
            *name = '?';
}

static bool is_type(const mv_igtl_header *header, const char *type) {
    return strcmp(header->type, type) == 0;
}

bool mv_igtl_parse_header(const u8 bytes[static MV_IGTL_HEADER_BYTES], mv_igtl_header *header) {
    header->version = mv_get_u16(bytes, true);
    take_name(bytes + TYPE_AT, NAME_AT - TYPE_AT, header->type);
    take_name(bytes + NAME_AT, TIME_AT - NAME_AT, header->name);
    header->time = mv_get_u32(bytes + TIME_AT, true) + mv_get_u32(bytes + TIME_AT + 4, true) * 0x1p-32;
    header->size = mv_get_u64(bytes + SIZE_AT, true);
    header->crc = mv_get_u64(bytes + CRC_AT, true);
    header->holds_poses =
        is_type(header, "TRANSFORM") || is_type(header, "POSITION") || is_type(header, "TDATA");
    return header->version >= 1 && header->version <= 3 && *header->type && !strchr(header->type, '?') &&
           header->size <= (header->holds_poses ? MV_IGTL_LARGEST_BODY : LARGEST_SKIPPED);
}

static double number_at(const u8 *bytes, ptrdiff_t index) {
    return mv_get_f32(bytes + 4 * index, true);
}

/* By columns. Trackers send the identity, or zeros, for a tool that they cannot see. */
static void take_matrix(const u8 *bytes, mv_igtl_pose *pose) {
    for (int i = 0; i < 12; i++)
        pose->place.m[i % 3][i / 3] = number_at(bytes, i);
    const double away = fabs(pose->place.m[0][3]) + fabs(pose->place.m[1][3]) + fabs(pose->place.m[2][3]);
    pose->is_valid = isfinite(away) && away > 0;
}

int mv_igtl_parse_poses(const mv_igtl_header *header, const u8 *body, mv_igtl_pose *poses, int most) {
    size_t size = header->size, notes = 0;
    if (header->crc && header->crc != crc_of(body, size))
        return -1;
    if (header->version > 1) { /* the content lies between an extension of the header and some metadata */
        if (size < EXTENSION_BYTES)
            return -1;
        const size_t extension = mv_get_u16(body, true);
        notes = (size_t)mv_get_u16(body + 2, true) + mv_get_u32(body + 4, true);
        if (extension < EXTENSION_BYTES || extension + notes > size)
            return -1;
        body += extension;
        size -= extension + notes;
    }
    if (is_type(header, "TDATA")) {
        const size_t element = ELEMENT_HEAD + MV_IGTL_MATRIX_BYTES;
        for (size_t i = 0; i < size / element && i < (size_t)most; i++) {
            take_name(body + i * element, MV_IGTL_NAME_SIZE - 1, poses[i].name);
            take_matrix(body + i * element + ELEMENT_HEAD, &poses[i]);
        }
        return size % element ? -1 : (int)(size / element);
    }
    const bool is_matrix = is_type(header, "TRANSFORM");
    if (is_matrix ? size != MV_IGTL_MATRIX_BYTES : size != 12 && size != 24 && size != 28)
        return size ? -1 : 0;
    *poses =
        (mv_igtl_pose){.is_valid = isfinite(number_at(body, 0) + number_at(body, 1) + number_at(body, 2))};
    memcpy(poses->name, header->name, sizeof header->name);
    for (int axis = 0; axis < 3; axis++)
        poses->place.m[axis][3] = number_at(body, axis);
    if (is_matrix) {
        take_matrix(body, poses);
    } else if (size > 12) {
        const double x = number_at(body, 3), y = number_at(body, 4), z = number_at(body, 5);
        mv_tool_point_along(&poses->place,
                            size > 24 ? number_at(body, 6) : sqrt(fmax(1 - x * x - y * y - z * z, 0)), x, y,
                            z);
    }
    poses->is_valid &= !memmem(body + size, notes, "INVALID", 7) && !memmem(body + size, notes, "MISSING", 7);
    return 1;
}

void mv_igtl_write_transform(const char *name, double time, const mv_affine *place,
                             u8 message[static MV_IGTL_HEADER_BYTES + MV_IGTL_MATRIX_BYTES]) {
    u8 *body = message + MV_IGTL_HEADER_BYTES;
    memset(message, 0, MV_IGTL_HEADER_BYTES);
    for (ptrdiff_t i = 0; i < 12; i++)
        mv_put(body + 4 * i,
               (union {
                   f32 value;
                   u32 bits;
               }){(f32)place->m[i % 3][i / 3]}
                   .bits,
               4, true);
    mv_put(message, 1, 2, true);
    mv_format((char *)message + TYPE_AT, NAME_AT - TYPE_AT, "TRANSFORM");
    mv_format((char *)message + NAME_AT, TIME_AT - NAME_AT, "%s", name);
    mv_put(message + TIME_AT, time > 0 && time < 0x1p32 ? (u64)(time * 0x1p32) : 0, 8, true);
    mv_put(message + SIZE_AT, MV_IGTL_MATRIX_BYTES, 8, true);
    mv_put(message + CRC_AT, crc_of(body, MV_IGTL_MATRIX_BYTES), 8, true);
}
