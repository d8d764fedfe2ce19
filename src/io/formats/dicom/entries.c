/* Looking into the values and lists that the parser kept. */
#include <iconv.h>
#include <math.h>

#include "core/numbers.h"
#include "io/bytes.h"
#include "io/formats/dicom/dataset.h"
#include "io/text/lines.h"

enum { CHARACTER_SET = 0x00080005, LONGEST_NAME = 256 };

const mv_dicom_entry *mv_dicom_next(const mv_dicom *file, const mv_dicom_entry *item,
                                    const mv_dicom_entry *after, u32 tag) {
    const mv_dicom_entry *entries = file->entries.items, *last = after ? after : item;
    for (i64 i = last ? last - entries + 1 : 0;
         i < file->entries.count && entries[i].depth > (item ? item->depth : 0); i++)
        if (entries[i].tag == tag)
            return &entries[i];
    return NULL;
}

const mv_dicom_entry *mv_dicom_find(const mv_dicom *file, const mv_dicom_entry *item, u32 tag) {
    return mv_dicom_next(file, item, NULL, tag);
}

const char *mv_dicom_text(const mv_dicom_entry *entry) {
    return entry && entry->bytes ? entry->bytes : "";
}

u16 mv_dicom_short(const mv_dicom_entry *entry, i64 index) {
    return entry && entry->size >= 2 * index + 2
               ? mv_get_u16((const u8 *)entry->bytes + 2 * index, entry->big_endian)
               : 0;
}

double mv_dicom_double(const mv_dicom_entry *entry) {
    return entry && entry->size >= 8 ? mv_get_f64((const u8 *)entry->bytes, entry->big_endian) : NAN;
}

/* PS3.3, C.12.1.1.2, as iconv calls them. */
static const char *encoding_of(const mv_dicom *file) {
    static const char *const encodings[][2] = {
        {"IR 100", "ISO-8859-1"},  {"IR 101", "ISO-8859-2"}, {"IR 109", "ISO-8859-3"},
        {"IR 110", "ISO-8859-4"},  {"IR 144", "ISO-8859-5"}, {"IR 127", "ISO-8859-6"},
        {"IR 126", "ISO-8859-7"},  {"IR 138", "ISO-8859-8"}, {"IR 148", "ISO-8859-9"},
        {"IR 203", "ISO-8859-15"}, {"IR 166", "TIS-620"},    {"IR 87", "ISO-2022-JP"},
        {"IR 13", "SHIFT_JIS"},    {"GB18030", "GB18030"},   {"GBK", "GBK"}};
    const char *stated = mv_dicom_text(mv_dicom_find(file, NULL, CHARACTER_SET));
    for (size_t i = 0; i < MV_COUNT(encodings); i++)
        if (strstr(stated, encodings[i][0]))
            return encodings[i][1];
    return "UTF-8";
}

mivox_status mv_dicom_name_label(const mv_dicom *file, const mv_dicom_entry *name, i64 value, i32 colour,
                                 mivox_image *image) {
    char text[4 * LONGEST_NAME] = "", *from = (char *)mv_dicom_text(name), *to = text;
    size_t left = strnlen(from, LONGEST_NAME), room = sizeof text - 1;
    iconv_t converter = iconv_open("UTF-8", encoding_of(file));
    const bool opened = (intptr_t)converter != -1;
    for (; left && (!opened || iconv(converter, &from, &left, &to, &room) == (size_t)-1) && room;
         left--, room--, from++)
        *to++ = *from & 0x80 ? '?' : *from;
    if (opened)
        iconv_close(converter);
    for (u8 *letter = (u8 *)text; *letter; letter++)
        *letter = *letter < ' ' ? ' ' : *letter;
    return mivox_image_set_label(image, value, mv_trim(text), colour);
}
