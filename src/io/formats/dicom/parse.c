/* The walk over a DICOM data set (PS3.5, section 7), which picks out the attributes in one table. */
#include <math.h>
#include <stdlib.h>

#include "core/numbers.h"
#include "io/bytes.h"
#include "io/codecs/inflate.h"
#include "io/formats/dicom/dataset.h"
#include "io/text/lines.h"

#define ITEM 0xFFFEE000U
#define ITEM_END 0xFFFEE00DU
#define SEQUENCE_END 0xFFFEE0DDU
#define UNDEFINED_LENGTH 0xFFFFFFFFU
#define PIXEL_DATA 0x7FE00010U
#define FRAME_LATERALITY 0x00209072U /* the same for all frames of an eye */
#define PER_FRAME_GROUPS 0x52009230U

enum { WINDOW = 8192, LONGEST_VALUE = 255 };

typedef enum value_kind { TEXT, DECIMAL, US, UL, FD, SPAN, GROUP } value_kind;

#define OF_FILE(kind, member) kind, false, offsetof(mv_dicom, member), sizeof((mv_dicom *)0)->member
#define OF_FRAME(kind, member)                                                                               \
    kind, true, offsetof(mv_dicom_frame, member), sizeof((mv_dicom_frame *)0)->member
#define SEARCHED GROUP, true, 0, 0

/* In the order of their tags. A frame's attributes count at the top and inside the searched sequences. */
static const struct attribute {
    u32 tag;
    value_kind kind;
    bool of_frame;
    size_t offset, size;
} attributes[] = {
    {0x00020010, OF_FILE(TEXT, syntax)},
    {0x00080008, OF_FILE(TEXT, image_type)},
    {0x00080018, OF_FILE(TEXT, instance_uid)},
    {0x00080022, OF_FRAME(DECIMAL, order[MV_ORDER_DATE])},
    {0x00080032, OF_FRAME(DECIMAL, order[MV_ORDER_TIME])},
    {0x00080060, OF_FILE(TEXT, modality)},
    {0x0008103E, OF_FILE(TEXT, description)},
    {0x00180050, OF_FRAME(DECIMAL, thickness)},
    {0x00180080, OF_FRAME(DECIMAL, repetition_ms)},
    {0x00180081, OF_FRAME(DECIMAL, order[MV_ORDER_ECHO])},
    {0x00180088, OF_FRAME(DECIMAL, slice_spacing)},
    {0x00181060, OF_FRAME(DECIMAL, order[MV_ORDER_TRIGGER])},
    {0x00181164, OF_FILE(DECIMAL, detector_spacing)},
    {0x00182010, OF_FILE(DECIMAL, detector_spacing)},
    {0x00189082, OF_FRAME(FD, order[MV_ORDER_ECHO])},
    {0x00189112, SEARCHED}, /* MR timing */
    {0x00189114, SEARCHED}, /* MR echo */
    {0x00189118, SEARCHED}, /* cardiac synchronisation */
    {0x0020000E, OF_FILE(TEXT, series_uid)},
    {0x00200011, OF_FILE(DECIMAL, series_number)},
    {0x00200012, OF_FRAME(DECIMAL, order[MV_ORDER_ACQUISITION])},
    {0x00200013, OF_FRAME(DECIMAL, order[MV_ORDER_INSTANCE])},
    {0x00200030, OF_FRAME(DECIMAL, position)}, /* ACR-NEMA's */
    {0x00200032, OF_FRAME(DECIMAL, position)},
    {0x00200035, OF_FRAME(DECIMAL, orientation)},
    {0x00200037, OF_FRAME(DECIMAL, orientation)},
    {0x00200060, OF_FILE(TEXT, laterality)},
    {0x00200062, OF_FILE(TEXT, laterality)},
    {0x00200100, OF_FRAME(DECIMAL, order[MV_ORDER_TEMPORAL])},
    {0x00209071, SEARCHED}, /* frame anatomy */
    {FRAME_LATERALITY, OF_FILE(TEXT, laterality)},
    {0x00209111, SEARCHED}, /* frame content */
    {0x00209113, SEARCHED}, /* plane position */
    {0x00209116, SEARCHED}, /* plane orientation */
    {0x00209128, OF_FRAME(UL, order[MV_ORDER_TEMPORAL])},
    {0x00209153, OF_FRAME(FD, order[MV_ORDER_TRIGGER])},
    {0x00280002, OF_FILE(US, channels)},
    {0x00280004, OF_FILE(TEXT, photometric)},
    {0x00280006, OF_FILE(US, planar)},
    {0x00280008, OF_FILE(DECIMAL, stated_frames)},
    {0x00280010, OF_FILE(US, rows)},
    {0x00280011, OF_FILE(US, columns)},
    {0x00280030, OF_FRAME(DECIMAL, pixel_spacing)},
    {0x00280100, OF_FILE(US, bits_allocated)},
    {0x00280101, OF_FILE(US, bits_stored)},
    {0x00280102, OF_FILE(US, high_bit)},
    {0x00280103, OF_FILE(US, is_signed)},
    {0x00281052, OF_FRAME(DECIMAL, scale.intercept)},
    {0x00281053, OF_FRAME(DECIMAL, scale.slope)},
    {0x00281101, OF_FILE(US, palette_shape)},
    {0x00281201, OF_FILE(SPAN, palettes[0])},
    {0x00281202, OF_FILE(SPAN, palettes[1])},
    {0x00281203, OF_FILE(SPAN, palettes[2])},
    {0x00283000, OF_FILE(SPAN, modality_table)},
    {0x00289110, SEARCHED}, /* pixel measures */
    {0x00289145, SEARCHED}, /* pixel value transformation */
    {0x00291010, OF_FILE(SPAN, siemens_header)},
    {0x00540022, SEARCHED}, /* detectors, which place a nuclear medicine image */
    {0x00541330, OF_FRAME(US, order[MV_ORDER_INSTANCE])}, /* PET's image index */
    {0x0062000A, SEARCHED},                               /* segment identification */
    {0x0062000B, OF_FRAME(US, order[MV_ORDER_SEGMENT])},
    {0x30020011, OF_FILE(DECIMAL, detector_spacing)},
    {0x3004000C, OF_FILE(SPAN, frame_offsets)},
    {0x3004000E, OF_FILE(DECIMAL, dose_scale)},
    {0x52009229, SEARCHED}, /* shared functional groups */
    {PER_FRAME_GROUPS, SEARCHED},
};

typedef struct parser {
    mv_dicom_source source;
    mv_dicom *file;
    i64 at, window_start, window_size;
    u8 window[WINDOW];
} parser;

/* How a data set is coded, and where its attributes go: nowhere if `frame` is NULL. */
typedef struct scope {
    bool explicit_types, big_endian;
    int depth;
    mv_dicom_frame *frame;
} scope;

typedef struct element {
    u32 tag, length;
    char type[3]; /* "" where implicit */
} element;

mivox_status mv_dicom_fetch(const mv_dicom_source *source, i64 offset, void *bytes, i64 count) {
    if (!source->inflated)
        return mv_input_read(&source->input, offset, bytes, count);
    MV_TRY(mv_input_require(&source->input, offset, count));
    memcpy(bytes, source->inflated + offset, (size_t)count);
    return MIVOX_OK;
}

static mivox_status peek(parser *in, i64 count, const u8 **bytes) {
    if (in->at < in->window_start || in->at + count > in->window_start + in->window_size) {
        in->window_start = in->at;
        in->window_size = mv_clamp(in->source.input.size - in->at, count, WINDOW);
        MV_TRY(mv_dicom_fetch(&in->source, in->at, in->window, in->window_size));
    }
    *bytes = in->window + (in->at - in->window_start);
    return MIVOX_OK;
}

static bool names_type(const u8 *at) {
    static const char types[] = "AEASATCSDADSDTFDFLISLOLTOBODOFOLOVOWPNSHSLSQSSSTSVTMUCUIULUNURUSUTUV";
    for (const char *type = types; *type; type += 2)
        if (type[0] == at[0] && type[1] == at[1])
            return true;
    return false;
}

static mivox_status next_element(parser *in, const scope *within, element *next) {
    const bool big = within->big_endian;
    const u8 *at;
    MV_TRY(peek(in, 8, &at));
    in->at += 8;
    *next = (element){.tag = (u32)mv_get_u16(at, big) << 16 | mv_get_u16(at + 2, big),
                      .length = mv_get_u32(at + 4, big)};
    /* Some writers slip implicit elements into an explicit data set. */
    if (!within->explicit_types || next->tag >> 16 == 0xFFFE || !names_type(at + 4))
        return MIVOX_OK;
    memcpy(next->type, at + 4, 2);
    next->length = mv_get_u16(at + 6, big);
    if (strstr("OB OD OF OL OV OW SQ SV UC UN UR UT UV", next->type)) {
        MV_TRY(peek(in, 4, &at));
        in->at += 4;
        next->length = mv_get_u32(at, big);
    }
    return MIVOX_OK;
}

int mv_dicom_numbers(const char *text, double *numbers, int most) {
    int count = 0;
    for (; count < most; text++) {
        char word[64];
        const size_t length = strcspn(text, "\\");
        mv_format(word, sizeof word, "%.*s", (int)mv_min((i64)length, sizeof word), text);
        char *comma = strchr(word, ',');
        if (comma) /* written under the scanner's locale */
            *comma = '.';
        if (!mv_parse_number(word, &numbers[count]) || !(fabs(numbers[count]) < 1e30))
            break;
        count++;
        if (!*(text += length))
            break;
    }
    return count;
}

static mivox_status take_value(parser *in, const scope *within, const struct attribute *wanted,
                               const element *found) {
    u8 *member = (wanted->of_frame ? (u8 *)within->frame : (u8 *)in->file) + wanted->offset;
    const bool big = within->big_endian && strcmp(found->type, "UN") != 0;
    const int size = (int)mv_min(found->length, LONGEST_VALUE), count = (int)(wanted->size / sizeof(double));
    const u8 *bytes;
    MV_TRY(peek(in, size, &bytes));
    char text[LONGEST_VALUE + 1] = "";
    memcpy(text, bytes, (size_t)size);
    double numbers[6];
    if (wanted->kind == TEXT) {
        mv_format((char *)member, wanted->size, "%s", mv_trim(text));
        for (u8 *letter = member; *letter; letter++) /* it may be shown on a terminal */
            *letter = *letter < ' ' || *letter > '~' ? '?' : *letter;
    } else if (wanted->kind == DECIMAL) {
        if (mv_dicom_numbers(text, numbers, count) == count)
            memcpy(member, numbers, wanted->size);
        else if (*mv_trim(text) && wanted->tag >> 4 == 0x0028105)
            return mv_fail(MIVOX_ERROR_DATA, "the rescale slope or intercept is not a number");
    } else {
        const int width = wanted->kind == US ? 2 : wanted->kind == UL ? 4 : 8;
        for (int i = 0; i < count && size >= count * width; i++, bytes += width)
            ((double *)member)[i] = width == 2   ? mv_get_u16(bytes, big)
                                    : width == 4 ? mv_get_u32(bytes, big)
                                                 : mv_get_f64(bytes, big);
    }
    return MIVOX_OK;
}

static mivox_status take_fragments(parser *in, const scope *within) {
    mv_dicom *file = in->file;
    for (i64 index = -1; in->at < in->source.input.size; index++) { /* the first item is a table of offsets */
        element item;
        MV_TRY(next_element(in, within, &item));
        if (item.tag == SEQUENCE_END)
            break;
        if (item.tag != ITEM)
            return mv_fail(MIVOX_ERROR_DATA, "the fragments of the pixel data are damaged");
        MV_TRY(mv_input_require(&in->source.input, in->at, item.length));
        const mv_dicom_span fragment = {in->at, item.length};
        const u8 *start;
        MV_TRY(peek(in, mv_min(item.length, 8), &start));
        if (index >= 0)
            MV_TRY(MV_APPEND(file->fragments, fragment));
        if (index >= 0 && item.length >= 8 &&
            (!memcmp(start, "\xFF\xD8\xFF", 3) || !memcmp(start, "\xFF\x4F\xFF\x51", 4) ||
             !memcmp(start + 4, "jP  ", 4)))
            MV_TRY(MV_APPEND(file->frame_starts, index));
        in->at += item.length;
    }
    return MIVOX_OK;
}

static mivox_status take_pixels(parser *in, const scope *within, const element *found) {
    mv_dicom *file = in->file;
    file->has_pixels = true;
    file->float_pixels = found->tag != PIXEL_DATA;
    file->pixels_in_words = strcmp(found->type, "OW") == 0;
    file->encapsulated = found->length == UNDEFINED_LENGTH;
    file->pixels = (mv_dicom_span){in->at, found->length};
    return file->encapsulated ? take_fragments(in, within) : MIVOX_OK;
}

static mivox_status walk_dataset(parser *in, const scope *within, i64 end);

static mivox_status walk_sequence(parser *in, scope inner, const element *sequence) {
    if (++inner.depth > MV_DICOM_MOST_DEPTH)
        return mv_fail(MIVOX_ERROR_DATA, "sequences nest deeper than the limit of %d", MV_DICOM_MOST_DEPTH);
    if (strcmp(sequence->type, "UN") == 0)
        inner.explicit_types = inner.big_endian = false;
    const bool per_frame = inner.frame && inner.depth == 1 && sequence->tag == PER_FRAME_GROUPS;
    const i64 end = sequence->length == UNDEFINED_LENGTH ? INT64_MAX : in->at + sequence->length;
    mv_dicom_frame frame;
    while (in->at < end) {
        element item;
        MV_TRY(next_element(in, &inner, &item));
        if (item.tag == SEQUENCE_END)
            break;
        if (item.tag != ITEM)
            return mv_fail(MIVOX_ERROR_DATA, "sequence (%04X,%04X) is damaged", sequence->tag >> 16,
                           sequence->tag & 0xFFFF);
        if (per_frame) {
            frame = in->file->shared;
            inner.frame = &frame;
        }
        if (item.length == UNDEFINED_LENGTH || inner.frame)
            MV_TRY(
                walk_dataset(in, &inner, item.length == UNDEFINED_LENGTH ? INT64_MAX : in->at + item.length));
        else
            in->at += item.length;
        if (per_frame && in->file->frames.count == MV_DICOM_MOST_FRAMES)
            return mv_fail(MIVOX_ERROR_DATA, "there are more frames than the limit of %d",
                           MV_DICOM_MOST_FRAMES);
        if (per_frame)
            MV_TRY(MV_APPEND(in->file->frames, frame));
        inner.frame = NULL; /* of other sequences, the first item counts */
    }
    return MIVOX_OK;
}

static int compare_tag(const void *tag, const void *attribute) {
    const u32 a = *(const u32 *)tag, b = ((const struct attribute *)attribute)->tag;
    return (a > b) - (a < b);
}

static mivox_status take_element(parser *in, const scope *within, const element *found) {
    const struct attribute *wanted =
        bsearch(&found->tag, attributes, MV_COUNT(attributes), sizeof *attributes, compare_tag);
    if (wanted &&
        (!within->frame || (!wanted->of_frame && within->depth > 0 && wanted->tag != FRAME_LATERALITY)))
        wanted = NULL;
    const bool searched = wanted && wanted->kind == GROUP;
    if (wanted && wanted->kind == SPAN)
        *(mv_dicom_span *)((u8 *)in->file + wanted->offset) = (mv_dicom_span){in->at, found->length};
    if (searched || found->length == UNDEFINED_LENGTH) {
        scope inner = *within;
        inner.frame = searched ? within->frame : NULL;
        return walk_sequence(in, inner, found);
    }
    MV_TRY(mv_input_require(&in->source.input, in->at, found->length));
    if (wanted && wanted->kind != SPAN)
        MV_TRY(take_value(in, within, wanted, found));
    in->at += found->length;
    return MIVOX_OK;
}

static mivox_status walk_dataset(parser *in, const scope *within, i64 end) {
    for (u32 previous = 1; in->at < end;) {
        element next;
        MV_TRY(next_element(in, within, &next));
        if (next.tag == ITEM_END && within->depth > 0)
            break;
        if (next.tag == 0 && previous == 0)
            return mv_fail(MIVOX_ERROR_DATA, "the data set is damaged: it runs into zeros");
        previous = next.tag;
        if (within->depth == 0 &&
            (next.tag == PIXEL_DATA || next.tag == 0x7FE00008 || next.tag == 0x7FE00009))
            return take_pixels(in, within, &next);
        MV_TRY(take_element(in, within, &next));
    }
    return MIVOX_OK;
}

/* The first element shows the coding more surely than the transfer syntax, which may be absent or wrong. */
static mivox_status walk_file(parser *in) {
    const u8 *first;
    MV_TRY(peek(in, 8, &first));
    in->file->big_endian =
        strcmp(in->file->syntax, "1.2.840.10008.1.2.2") == 0 || (first[0] == 0 && first[1] == 8);
    const scope top = {names_type(first + 4), in->file->big_endian, 0, &in->file->shared};
    MV_TRY(walk_dataset(in, &top, in->source.input.size));
    return in->file->has_pixels ? mv_dicom_complete(&in->source, in->file) : MIVOX_OK;
}

static mivox_status walk_deflated(parser *in) {
    const mv_input input = in->source.input;
    const mv_dicom fresh = *in->file;
    mivox_status status = MIVOX_OK;
    for (i64 limit = 1 << 16; limit <= (i64)(64 * MV_MIB); limit *= 32) {
        u8 *inflated;
        mv_dicom_discard(in->file);
        *in->file = fresh;
        MV_TRY(mv_inflate_bare(&input, fresh.dataset_offset, limit, &inflated, &in->source.input.size));
        in->source.inflated = inflated;
        in->at = in->window_size = 0;
        status = walk_file(in);
        free(inflated);
        if ((!status && in->file->has_pixels) || in->source.input.size < limit)
            break;
    }
    const mv_dicom_span pixels = in->file->pixels;
    return status ? status : mv_inflate_check_bare(&input, fresh.dataset_offset, pixels.offset + pixels.size);
}

static mv_dicom_coding coding_of(const char *syntax) {
    static const char root[] = "1.2.840.10008.1.2";
    if (strncmp(syntax, root, sizeof root - 1) != 0)
        return !*syntax ? MV_DICOM_NATIVE : MV_DICOM_OTHER;
    syntax += sizeof root - 1;
    const long picture = strncmp(syntax, ".4.", 3) == 0 ? strtol(syntax + 3, NULL, 10) : 0;
    if (!*syntax || strcmp(syntax, ".1") == 0 || strcmp(syntax, ".2") == 0)
        return MV_DICOM_NATIVE;
    return strcmp(syntax, ".1.99") == 0                                             ? MV_DICOM_DEFLATED
           : strcmp(syntax, ".5") == 0                                              ? MV_DICOM_RLE
           : picture >= 50 && picture <= 81                                         ? MV_DICOM_JPEG
           : (picture >= 90 && picture <= 93) || (picture >= 201 && picture <= 203) ? MV_DICOM_JPEG2000
                                                                                    : MV_DICOM_OTHER;
}

static bool has_preamble(const mv_reading *reading) {
    return memcmp(reading->head + 128, "DICM", 4) == 0;
}

bool mv_dicom_recognise(const mv_reading *reading) {
    if (has_preamble(reading))
        return true;
    /* Without one, the file must start with a few elements of the first groups, in order. */
    const bool big = reading->head[0] == 0 && reading->head[1] != 0;
    u32 previous = 0;
    for (i64 at = 0, seen = 0; at + 12 <= reading->head_size; seen++) {
        const u8 *bytes = reading->head + at;
        const u32 group = mv_get_u16(bytes, big), tag = group << 16 | mv_get_u16(bytes + 2, big);
        if (seen == 0 ? group != 0 && group != 2 && group != 8 : tag <= previous || group > 0x28)
            return false;
        const bool typed = names_type(bytes + 4),
                   long_form = typed && (bytes[4] == 'O' || memcmp(bytes + 4, "SQ", 2) == 0 ||
                                         memcmp(bytes + 4, "UN", 2) == 0);
        const u32 length = long_form ? mv_get_u32(bytes + 8, big)
                           : typed   ? mv_get_u16(bytes + 6, big)
                                     : mv_get_u32(bytes + 4, big);
        if (seen == 3 || (seen > 0 && length == UNDEFINED_LENGTH))
            return group > 0;
        at += (long_form ? 12 : 8) + (i64)length;
        previous = tag;
    }
    return false;
}

mivox_status mv_dicom_parse(const mv_reading *reading, mv_dicom *file) {
    *file = (mv_dicom){.path = reading->input.path,
                       .channels = 1,
                       .stated_frames = 1,
                       .high_bit = -1,
                       .dose_scale = 1,
                       .shared = {.position = {NAN}, .orientation = {NAN}, .scale = {1, 0}, .slot = -1}};
    parser in = {.source.input = reading->input, .file = file, .at = has_preamble(reading) ? 132 : 0};
    for (const u8 *next;;) { /* the file's own header, group 2, is always little-endian */
        MV_TRY(peek(&in, 8, &next));
        if (mv_get_u16(next, false) != 2)
            break;
        const scope header = {.explicit_types = true, .frame = &file->shared};
        element found;
        MV_TRY(next_element(&in, &header, &found));
        MV_TRY(take_element(&in, &header, &found));
    }
    file->dataset_offset = in.at;
    file->coding = coding_of(file->syntax);
    return file->coding == MV_DICOM_DEFLATED ? walk_deflated(&in) : walk_file(&in);
}

void mv_dicom_discard(mv_dicom *file) {
    free(file->fragments.items);
    free(file->frame_starts.items);
    free(file->frames.items);
    free(file->palette);
    *file = (mv_dicom){0};
}
