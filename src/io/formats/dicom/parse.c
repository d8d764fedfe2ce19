/* The walk over a DICOM data set (PS3.5, section 7), which picks out the wanted attributes. */
#include <math.h>
#include <stdlib.h>

#include "core/hash.h"
#include "core/numbers.h"
#include "io/bytes.h"
#include "io/codecs/inflate.h"
#include "io/formats/dicom/attributes.h"
#include "io/text/lines.h"

#define ITEM 0xFFFEE000U
#define ITEM_END 0xFFFEE00DU
#define SEQUENCE_END 0xFFFEE0DDU
#define UNDEFINED_LENGTH 0xFFFFFFFFU
#define PIXEL_DATA 0x7FE00010U
#define IMAGE_TYPE 0x00080008U

enum { WINDOW = 8192, LONGEST_VALUE = 255, MOST_ENTRIES = 1 << 24 };

typedef struct parser {
    mv_dicom_source source;
    mv_dicom *file;
    i64 at, window_start, window_size;
    u8 window[WINDOW];
} parser;

/* How a data set is coded, and where its attributes go: to the entries if it is `listed`, else to
 * `frame`, or without that nowhere. */
typedef struct scope {
    bool explicit_types, big_endian;
    int depth;
    mv_dicom_frame *frame;
    bool listed;
} scope;

/* What each block of the private group in hand is to the table: see mv_dicom_block_of. */
typedef struct reservations {
    u16 group;
    bool reserved[256];
    u8 blocks[256];
} reservations;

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

static mivox_status peek_text(parser *in, const element *found, char text[static LONGEST_VALUE + 1]) {
    const i64 size = mv_min(found->length, LONGEST_VALUE);
    const u8 *bytes;
    MV_TRY(peek(in, size, &bytes));
    memcpy(text, bytes, (size_t)size);
    text[size] = '\0';
    return MIVOX_OK;
}

static double hash_of(const char *word) {
    return (double)(mv_hash_text(MV_HASH_START, word) >> 16);
}

static int complex_part(const char *image_type) {
    static const char *const names[] = {"\\P\\", "\\PHASE\\", "\\R\\", "\\REAL\\", "\\I\\", "\\IMAGINARY\\"};
    char values[LONGEST_VALUE + 3];
    mv_format(values, sizeof values, "\\%s\\", image_type);
    for (int i = 0; i < (int)MV_COUNT(names); i++)
        if (strstr(values, names[i]))
            return 1 + i / 2;
    return 0;
}

static void take_type(mv_dicom_frame *frame, const char *image_type) {
    frame->keys[MV_KEY_TYPE] = hash_of(image_type);
    frame->keys[MV_KEY_PART] = complex_part(image_type);
}

static void take_moment(char *text, double moment[2]) {
    text[strcspn(text, "+-")] = '\0'; /* a series stays in its time zone */
    if (strlen(text) < 14 || !mv_dicom_numbers(text + 8, &moment[1], 1))
        return;
    text[8] = '\0';
    mv_dicom_numbers(text, &moment[0], 1);
}

static void take_binary(mv_dicom_kind kind, const u8 *bytes, int size, bool big, double *numbers, int count) {
    const int width = kind == MV_AS_US ? 2 : kind == MV_AS_FD ? 8 : 4;
    if (kind == MV_AS_INDICES)
        count = (int)mv_min(size / width, MV_DICOM_INDICES);
    for (int i = 0; i < count && (kind == MV_AS_FL ? size == count * width : size >= count * width);
         i++, bytes += width)
        numbers[i] = kind == MV_AS_US   ? mv_get_u16(bytes, big)
                     : kind == MV_AS_FD ? mv_get_f64(bytes, big)
                     : kind == MV_AS_FL ? (double)mv_get_f32(bytes, big)
                                        : mv_get_u32(bytes, big);
}

static bool is_big_endian(const scope *within, const element *found) {
    return within->big_endian && strcmp(found->type, "UN") != 0;
}

static mivox_status take_value(parser *in, const scope *within, const mv_dicom_attribute *wanted,
                               const element *found) {
    void *member = (wanted->scope == MV_OF_FRAME ? (u8 *)within->frame : (u8 *)in->file) + wanted->offset;
    const int count = (int)(wanted->size / sizeof(double));
    char text[LONGEST_VALUE + 1] = "";
    MV_TRY(peek_text(in, found, text));
    double numbers[6];
    switch (wanted->kind) {
    case MV_AS_TEXT:
        mv_format(member, wanted->size, "%s", mv_trim(text));
        for (u8 *letter = member; *letter; letter++) /* it may be shown on a terminal */
            *letter = *letter < ' ' || *letter > '~' ? '?' : *letter;
        if (wanted->tag == IMAGE_TYPE)
            take_type(within->frame, member);
        break;
    case MV_AS_DECIMAL:
        if (mv_dicom_numbers(text, numbers, count) == count)
            memcpy(member, numbers, wanted->size);
        else if (*mv_trim(text) && wanted->tag >> 4 == 0x0028105)
            return mv_fail(MIVOX_ERROR_DATA, "the rescale slope or intercept is not a number");
        break;
    case MV_AS_MOMENT:
        take_moment(text, member);
        break;
    case MV_AS_WORD:
        *(double *)member = hash_of(mv_trim(text));
        break;
    case MV_AS_TYPE:
        take_type(within->frame, mv_trim(text));
        break;
    case MV_AS_PART:
        *(double *)member = complex_part(mv_trim(text));
        break;
    case MV_AS_SPAN:
        *(mv_dicom_span *)member = (mv_dicom_span){in->at, found->length};
        break;
    default:
        take_binary(wanted->kind, (const u8 *)text, (int)mv_min(found->length, LONGEST_VALUE),
                    is_big_endian(within, found), member, count);
    }
    return MIVOX_OK;
}

static mivox_status add_entry(mv_dicom *file, mv_dicom_entry entry) {
    return file->entries.count < MOST_ENTRIES
               ? MV_APPEND(file->entries, entry)
               : mv_fail(MIVOX_ERROR_DATA, "its lists have more entries than the limit of 2^24");
}

static mivox_status keep_value(parser *in, const scope *within, const element *found) {
    MV_TRY(add_entry(in->file, (mv_dicom_entry){found->tag, within->depth + 1, is_big_endian(within, found),
                                                found->length, NULL}));
    char *bytes = in->file->entries.items[in->file->entries.count - 1].bytes =
        calloc((size_t)found->length + 1, 1);
    if (!bytes)
        return mv_fail_memory();
    if (found->length > WINDOW)
        return mv_dicom_fetch(&in->source, in->at, bytes, found->length);
    const u8 *buffered;
    MV_TRY(peek(in, found->length, &buffered));
    memcpy(bytes, buffered, found->length);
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

static mivox_status walk_sequence(parser *in, scope inner, const element *sequence, bool per_frame) {
    if (++inner.depth > MV_DICOM_MOST_DEPTH)
        return mv_fail(MIVOX_ERROR_DATA, "sequences nest deeper than the limit of %d", MV_DICOM_MOST_DEPTH);
    if (strcmp(sequence->type, "UN") == 0)
        inner.explicit_types = inner.big_endian = false;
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
        if (inner.listed)
            MV_TRY(add_entry(in->file, (mv_dicom_entry){.tag = sequence->tag, .depth = inner.depth}));
        if (item.length == UNDEFINED_LENGTH || inner.frame || inner.listed)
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

static const mv_dicom_attribute *wanted_here(const scope *within, u32 tag) {
    const mv_dicom_attribute *wanted = within->frame || within->listed ? mv_dicom_attribute_of(tag) : NULL;
    if (wanted && within->listed)
        return wanted->kind == MV_AS_KEPT || wanted->kind == MV_AS_LISTED || tag == MV_DICOM_SERIES_UID
                   ? wanted
                   : NULL;
    return wanted && wanted->scope == MV_AT_TOP && within->depth > 0 ? NULL : wanted;
}

/* `tag` is the element's in the table. */
static mivox_status take_element(parser *in, const scope *within, const element *found, u32 tag) {
    const mv_dicom_attribute *wanted = wanted_here(within, tag);
    const bool entered = wanted && wanted->kind >= MV_AS_SEARCHED;
    if (entered || found->length == UNDEFINED_LENGTH) {
        scope inner = *within;
        inner.listed = entered && wanted->kind == MV_AS_LISTED;
        inner.frame = entered && !inner.listed ? within->frame : NULL;
        return walk_sequence(in, inner, found, entered && wanted->kind == MV_AS_FRAMES);
    }
    MV_TRY(mv_input_require(&in->source.input, in->at, found->length));
    if (wanted)
        MV_TRY(wanted->kind == MV_AS_KEPT || within->listed ? keep_value(in, within, found)
                                                            : take_value(in, within, wanted, found));
    in->at += found->length;
    return MIVOX_OK;
}

/* A private element belongs to whoever reserved its block (PS3.5, 7.8.1). Where an anonymiser has dropped
 * the creator, it is taken to be in its usual place. */
static mivox_status resolve_private(parser *in, reservations *known, const element *found, u32 *tag) {
    const u16 group = (u16)(found->tag >> 16);
    const u8 block = (u8)(found->tag >> 8), own = (u8)found->tag;
    if (group != known->group)
        *known = (reservations){.group = group};
    if (block == 0 && own >= 0x10 && found->length <= LONGEST_VALUE) {
        char creator[LONGEST_VALUE + 1];
        MV_TRY(peek_text(in, found, creator));
        known->reserved[own] = *creator;
        known->blocks[own] = mv_dicom_block_of(group, mv_trim(creator));
    } else if (known->reserved[block]) {
        *tag = (u32)group << 16 | (u32)known->blocks[block] << 8 | own;
    }
    return MIVOX_OK;
}

static mivox_status walk_dataset(parser *in, const scope *within, i64 end) {
    reservations known = {0};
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
        u32 tag = next.tag;
        if (tag >> 16 & 1 && within->frame)
            MV_TRY(resolve_private(in, &known, &next, &tag));
        MV_TRY(take_element(in, within, &next, tag));
    }
    return MIVOX_OK;
}

/* The first element shows the coding more surely than the transfer syntax, which may be absent or wrong. */
static mivox_status walk_file(parser *in) {
    const u8 *first;
    MV_TRY(peek(in, 8, &first));
    in->file->big_endian =
        strcmp(in->file->syntax, "1.2.840.10008.1.2.2") == 0 || (first[0] == 0 && first[1] == 8);
    const scope top = {names_type(first + 4), in->file->big_endian, 0, &in->file->shared, false};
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
        MV_TRY(take_element(&in, &header, &found, found.tag));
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
    for (i64 i = 0; i < file->entries.count; i++)
        free(file->entries.items[i].bytes);
    free(file->entries.items);
    free(file->table.values);
    *file = (mv_dicom){0};
}
