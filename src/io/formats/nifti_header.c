#include "io/formats/nifti_header.h"

#include "core/numbers.h"
#include "io/bytes.h"

typedef enum width { BYTE = 1, SHORT = 2, INT = 4, LONG = 8, FLOAT = 16 + 4, DOUBLE = 16 + 8 } width;

/* Where each field lies in version 1 and in version 2. */
static const struct field {
    size_t member;
    int count;
    struct {
        int offset;
        width type;
    } in[2];
} fields[] = {
    {offsetof(mv_nifti_header, datatype), 1, {{70, SHORT}, {12, SHORT}}},
    {offsetof(mv_nifti_header, bitpix), 1, {{72, SHORT}, {14, SHORT}}},
    {offsetof(mv_nifti_header, dim), 8, {{40, SHORT}, {16, LONG}}},
    {offsetof(mv_nifti_header, pixdim), 8, {{76, FLOAT}, {104, DOUBLE}}},
    {offsetof(mv_nifti_header, vox_offset), 1, {{108, FLOAT}, {168, LONG}}},
    {offsetof(mv_nifti_header, scl_slope), 1, {{112, FLOAT}, {176, DOUBLE}}},
    {offsetof(mv_nifti_header, scl_inter), 1, {{116, FLOAT}, {184, DOUBLE}}},
    {offsetof(mv_nifti_header, xyzt_units), 1, {{123, BYTE}, {500, INT}}},
    {offsetof(mv_nifti_header, intent_code), 1, {{68, SHORT}, {504, INT}}},
    {offsetof(mv_nifti_header, intent_p), 3, {{56, FLOAT}, {80, DOUBLE}}},
    {offsetof(mv_nifti_header, dim_info), 1, {{39, BYTE}, {524, BYTE}}},
    {offsetof(mv_nifti_header, slice_code), 1, {{122, BYTE}, {496, INT}}},
    {offsetof(mv_nifti_header, slice_start), 1, {{74, SHORT}, {224, LONG}}},
    {offsetof(mv_nifti_header, slice_end), 1, {{120, SHORT}, {232, LONG}}},
    {offsetof(mv_nifti_header, slice_duration), 1, {{132, FLOAT}, {208, DOUBLE}}},
    {offsetof(mv_nifti_header, toffset), 1, {{136, FLOAT}, {216, DOUBLE}}},
    {offsetof(mv_nifti_header, qform_code), 1, {{252, SHORT}, {344, INT}}},
    {offsetof(mv_nifti_header, sform_code), 1, {{254, SHORT}, {348, INT}}},
    {offsetof(mv_nifti_header, quatern), 3, {{256, FLOAT}, {352, DOUBLE}}},
    {offsetof(mv_nifti_header, qoffset), 3, {{268, FLOAT}, {376, DOUBLE}}},
    {offsetof(mv_nifti_header, srow), 12, {{280, FLOAT}, {400, DOUBLE}}},
};
static const int magic_offsets[] = {344, 4}, descrip_offsets[] = {148, 240};

static double get_number(const u8 *at, width type, bool big_endian) {
    switch (type) {
    case BYTE:
        return *at;
    case SHORT:
        return (i16)mv_get_u16(at, big_endian);
    case INT:
        return (i32)mv_get_u32(at, big_endian);
    case LONG:
        return (double)(i64)mv_get_u64(at, big_endian);
    case FLOAT:
        return mv_get_f32(at, big_endian);
    default:
        return mv_get_f64(at, big_endian);
    }
}

static void put_number(u8 *at, width type, double number) {
    if (type == FLOAT)
        memcpy(at, &(f32){(f32)number}, sizeof(f32));
    else if (type == DOUBLE)
        memcpy(at, &number, sizeof number);
    else
        mv_put(at, (u64)(i64)number, (int)type, false);
}

bool mv_nifti_decode(const u8 *bytes, int count, mv_nifti_header *header) {
    if (count < MV_NIFTI1_SIZE)
        return false;
    *header = (mv_nifti_header){.big_endian = bytes[0] == 0};
    const u32 size = mv_get_u32(bytes, header->big_endian);
    if ((size != MV_NIFTI1_SIZE && size != MV_NIFTI2_SIZE) || (int)size > count)
        return false;
    const int layout = size == MV_NIFTI2_SIZE;
    const u8 *magic = bytes + magic_offsets[layout];
    if (magic[0] == 'n' && (magic[1] == '+' || magic[1] == 'i') && magic[2] == '1' + layout)
        header->version = 1 + layout;
    header->detached = !header->version || magic[1] == 'i';
    for (const struct field *field = fields; field < fields + MV_COUNT(fields); field++)
        for (int i = 0; i < field->count; i++) {
            const width type = field->in[layout].type;
            ((double *)((u8 *)header + field->member))[i] =
                get_number(bytes + field->in[layout].offset + i * (type & 15), type, header->big_endian);
        }
    memcpy(header->descrip, bytes + descrip_offsets[layout], sizeof header->descrip - 1);
    if (!header->version) /* Analyze keeps other things in these places */
        header->qform_code = header->sform_code = header->xyzt_units = header->intent_code = 0;
    return header->version || (!layout && header->dim[0] >= 1 && header->dim[0] <= 7);
}

int mv_nifti_encode(const mv_nifti_header *header, u8 bytes[static MV_NIFTI2_SIZE]) {
    const int layout = header->version == 2, size = layout ? MV_NIFTI2_SIZE : MV_NIFTI1_SIZE;
    mv_put(bytes, (u64)size, 4, false);
    const u8 magic[] = {'n', header->detached ? 'i' : '+', (u8)('1' + layout), 0, '\r', '\n', 26, '\n'};
    memcpy(bytes + magic_offsets[layout], magic, layout ? 8 : 4);
    for (const struct field *field = fields; field < fields + MV_COUNT(fields); field++)
        for (int i = 0; i < field->count; i++) {
            const width type = field->in[layout].type;
            put_number(bytes + field->in[layout].offset + i * (type & 15), type,
                       ((const double *)((const u8 *)header + field->member))[i]);
        }
    memcpy(bytes + descrip_offsets[layout], header->descrip, sizeof header->descrip);
    return size;
}
