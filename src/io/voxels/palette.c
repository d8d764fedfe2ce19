#include "io/voxels/palette.h"

bool mv_palette_holds_labels(const mv_reading *reading, const i32 *colours, int count) {
    const mv_value *options = reading->options;
    if (options[MV_READ_AS].given && !options[MV_READ_PARTNER].integer)
        return mv_wants_labels(reading);
    bool is_grey = true;
    for (int i = 0; i < count; i++)
        is_grey &= colours[i] == (colours[i] & 0xFF) * 0x010101;
    return !is_grey && (options[MV_READ_PARTNER].integer || !options[MV_READ_GREY].integer);
}

mivox_status mv_colour_labels(mivox_image *image, const i32 *colours, int count) {
    image->meaning.holds = MIVOX_HOLDS_LABELS;
    for (i64 i = 0, last = 0, total = mv_total_voxels(&image->geometry); i < total; i++) {
        const i64 index = image->type == MIVOX_U8 ? ((const u8 *)image->buffer.host)[i]
                                                  : ((const u16 *)image->buffer.host)[i];
        if (index != last && index > 0 && index < count && !mv_find_label(image, index))
            MV_TRY(mivox_image_set_label(image, index, "", colours[index]));
        last = index;
    }
    return MIVOX_OK;
}
