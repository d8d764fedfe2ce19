/* ITK's and ANTs' .mat: two columns in MATLAB's format 4. The first is named for the transform and holds its
 * parameters, and the second is "fixed". Each has a header of five numbers: the type, rows, columns, whether
 * it is complex, and the length of the name. */
#include "core/files.h"
#include "io/bytes.h"
#include "io/transforms/transforms.h"

enum { HEADER_BYTES = 20, SINGLE = 10, BIG_ENDIAN_TYPE = 1000 };

bool mv_is_matlab(const char *bytes, size_t size) {
    return size > HEADER_BYTES && mv_get_u32((const u8 *)bytes + 12, false) == 0;
}

static mivox_status read_column(const u8 **at, const u8 *end, char name[static 64], mv_itk_numbers *numbers) {
    if (end - *at > HEADER_BYTES) {
        const bool big = mv_get_u32(*at, false) > BIG_ENDIAN_TYPE;
        const u32 type = mv_get_u32(*at, big) % BIG_ENDIAN_TYPE, length = mv_get_u32(*at + 16, big);
        const u64 count = (u64)mv_get_u32(*at + 4, big) * mv_get_u32(*at + 8, big),
                  size = type == SINGLE ? 4 : 8;
        const u64 room = (u64)(end - *at - HEADER_BYTES);
        if ((type == 0 || type == SINGLE) && length < 64 && length <= room &&
            count <= (room - length) / size) {
            mv_format(name, 64, "%.*s", (int)length, (const char *)*at + HEADER_BYTES);
            *at += HEADER_BYTES + length;
            for (u64 i = 0; i < count; i++, *at += size)
                MV_TRY(MV_APPEND(*numbers, size == 4 ? mv_get_f32(*at, big) : mv_get_f64(*at, big)));
            return MIVOX_OK;
        }
    }
    return mv_fail(MIVOX_ERROR_DATA, "this is no whole .mat file of ITK's");
}

mivox_status mv_read_itk_matlab(const char *bytes, size_t size, mivox_transform *transform) {
    const u8 *at = (const u8 *)bytes, *end = at + size;
    mv_itk_entry entry = {0};
    mivox_status status = read_column(&at, end, entry.name, &entry.moving);
    if (!status)
        status = read_column(&at, end, (char[64]){0}, &entry.fixed);
    if (!status)
        status = at == end ? mv_itk_add(&entry, transform)
                           : mv_fail(MIVOX_ERROR_UNSUPPORTED,
                                     "it holds several transforms: save them as ITK's text");
    MV_DISCARD(entry.moving);
    MV_DISCARD(entry.fixed);
    return status;
}

static void write_column(mv_text *bytes, const char *name, const mv_itk_numbers *numbers) {
    const u32 header[] = {0, (u32)numbers->count, 1, 0, (u32)strlen(name) + 1};
    mv_text_append(bytes, (const char *)header, sizeof header);
    mv_text_append(bytes, name, header[4]);
    mv_text_append(bytes, (const char *)numbers->items, (size_t)numbers->count * sizeof(double));
}

mivox_status mv_write_itk_matlab(const mv_affine *matrix, int dimensions, const char *path) {
    mv_itk_entry entry;
    mv_text bytes = {0};
    mivox_status status = mv_itk_entry_of(&(mv_link){MV_LINK_MATRIX, .matrix = *matrix}, dimensions, &entry);
    if (!status) {
        write_column(&bytes, entry.name, &entry.moving);
        write_column(&bytes, "fixed", &entry.fixed);
        status = mv_text_save(&bytes, path);
    }
    MV_DISCARD(entry.moving);
    MV_DISCARD(entry.fixed);
    return status;
}
