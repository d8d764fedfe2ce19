/* Pictures that are sheets of slices, and frames that are pieces of one picture. */
#include <stdlib.h>

#include "core/numbers.h"
#include "io/bytes.h"
#include "io/formats/dicom/dataset.h"
#include "io/voxels/axes.h"

enum { MOST_TILES = 4096 };

/* In Siemens's private header the values start 84 bytes after their name, each after 16 bytes of lengths. */
static bool siemens_numbers(const u8 *header, i64 size, const char *name, double *numbers, int count) {
    const u8 *found = memmem(header, (size_t)size, name, strlen(name) + 1);
    i64 at = found ? found - header + 84 : size;
    for (int i = 0; i < count; i++) {
        const i64 length = size - at >= 16 ? mv_get_u32(header + at + 4, false) : size;
        if (length > size - at - 16 || !mv_dicom_numbers((const char *)header + at + 16, &numbers[i], 1))
            return false;
        at += 16 + mv_round_up(length, 4);
    }
    return true;
}

static bool cut_into_tiles(mv_dicom *file, double count, bool square) {
    if (!(count >= 1 && count <= MOST_TILES) || file->stated_frames > 1)
        return false;
    const i64 across = (i64)ceil(sqrt(count)), down = square ? across : mv_ceil_div((i64)count, across);
    if (file->width % across || file->height % down)
        return false;
    file->width /= file->tiles[0] = across;
    file->height /= file->tiles[1] = down;
    return true;
}

/* A mosaic's position is that of the whole sheet, as if it were one slice around the first tile's centre. */
static mivox_status unfold_mosaic(const mv_dicom_source *source, mv_dicom *file) {
    u8 *header = NULL;
    double count = 0, normal[3];
    const mivox_status status = mv_dicom_load(source, file->siemens_header, &header);
    const bool described =
        !status && siemens_numbers(header, file->siemens_header.size, "NumberOfImagesInMosaic", &count, 1) &&
        siemens_numbers(header, file->siemens_header.size, "SliceNormalVector", normal, 3);
    free(header);
    if (!described || file->frames.count || !cut_into_tiles(file, count, true))
        return mv_fail(MIVOX_ERROR_DATA,
                       "this Siemens mosaic has lost the private header that says which way its "
                       "slices run: export it again with its private tags");
    mv_dicom_frame *first = &file->shared;
    for (int i = 0; i < 3; i++)
        first->position[i] +=
            first->orientation[i] * first->pixel_spacing[1] * (file->columns - (double)file->width) / 2 +
            first->orientation[3 + i] * first->pixel_spacing[0] * (file->rows - (double)file->height) / 2;
    const double step = fabs(first->slice_spacing != 0 ? first->slice_spacing : first->thickness);
    for (int i = 0; i < (int)count; i++)
        MV_TRY(mv_dicom_add_frame(file, normal, i * step));
    return MIVOX_OK;
}

/* The parser has made a frame of each tile's own position. */
static mivox_status unfold_grid(mv_dicom *file) {
    const double count = (double)file->frames.count;
    if ((file->grid_tiles > 0 && file->grid_tiles != count) || !cut_into_tiles(file, count, false))
        return mv_fail(MIVOX_ERROR_DATA,
                       "this United Imaging grid has lost the positions of its slices, or they "
                       "do not fit it: export it again with its private tags");
    return MIVOX_OK;
}

mivox_status mv_dicom_unfold(const mv_dicom_source *source, mv_dicom *file) {
    const bool is_piece = file->slide_size[0] > file->columns || file->slide_size[1] > file->rows;
    if (is_piece || (file->stated_frames > 1 && strcmp(file->modality, "SM") == 0))
        return mv_fail(MIVOX_ERROR_UNSUPPORTED,
                       "the frames are tiles of a microscope slide, not slices: save a "
                       "region as TIFF with highdicom, QuPath or bfconvert");
    if (strstr(file->image_type, "VFRAME") || file->grid_tiles > 1)
        return unfold_grid(file);
    const bool is_derived = strncmp(file->image_type, "DERIVED", 7) == 0; /* it may have its source's count */
    return strstr(file->image_type, "MOSAIC") ||
                   (file->mosaic_tiles > 1 && !is_derived && file->stated_frames == 1)
               ? unfold_mosaic(source, file)
               : MIVOX_OK;
}
