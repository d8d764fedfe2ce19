#include "io/voxels/notes.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "io/text/text_header.h"

enum { LONGEST_VALUE = 480 }; /* MetaImage's readers cut longer lines */

static const char prefix[] = "mivox_";
static const char *const oct_properties[] = {"modality",    "eye",          "pattern",
                                             "first-bscan", "first-column", "intensity"};

/* In printable ASCII, as in a URL. */
static void write_value(mv_text *text, const char *value) {
    const size_t end = text->length + LONGEST_VALUE;
    for (const u8 *at = (const u8 *)value; *at && text->length < end; at++)
        mv_text_printf(text, *at < ' ' || *at > '~' || strchr("%=:", *at) ? "%%%02X" : "%c", *at);
    mv_text_printf(text, "\n");
}

static void read_value(const char *text, char value[static LONGEST_VALUE + 1]) {
    size_t length = 0;
    for (; *text != '\n' && length < LONGEST_VALUE; text++) {
        const bool escaped = *text == '%' && isxdigit((u8)text[1]) && isxdigit((u8)text[2]);
        value[length++] = escaped ? (char)strtol((char[]){text[1], text[2], 0}, NULL, 16) : *text;
        text += escaped ? 2 : 0;
    }
    value[length] = '\0';
}

static void write_note(mv_text *text, const char *key, const char *equals, const char *value) {
    mv_text_printf(text, "%s%s%s", prefix, key, equals);
    write_value(text, value);
}

static void write_place(const mivox_image *image, unsigned has, const char *equals, mv_text *text) {
    const mivox_geometry *geometry = &image->geometry;
    if (has & MV_HAS_NO_POSITION)
        return;
    if (!(has & MV_HAS_SPACE) && image->meaning.space != MIVOX_SPACE_SCANNER)
        write_note(text, "space", equals, mv_space_names[image->meaning.space]);
    if (!geometry->spacing_known && mv_geometry_is_stated(geometry)) {
        mv_text_printf(text, "%sguessed_spacing%s", prefix, equals);
        mv_text_numbers(text, geometry->spacing, 3, " ");
        mv_text_printf(text, "\n");
    }
}

void mv_write_notes(const mivox_image *image, unsigned has, const char *equals, mv_text *text) {
    const mivox_meaning *meaning = &image->meaning;
    write_place(image, has, equals, text);
    if (!(has & MV_HAS_COMPONENTS) && meaning->components > 1)
        mv_text_printf(text, "%scomponents%s%d\n", prefix, equals, meaning->components);
    if (image->geometry.size[3] > meaning->components && meaning->series != MIVOX_SERIES_TIME)
        write_note(text, "series", equals, mv_series_names[meaning->series]);
    const char *modality = mivox_image_property(image, "modality"), *value;
    for (size_t i = 0; modality && strcmp(modality, "OPT") == 0 && i < MV_COUNT(oct_properties); i++)
        if ((value = mivox_image_property(image, oct_properties[i])))
            write_note(text, oct_properties[i], equals, value);
    const mivox_label *label;
    for (size_t i = 0; !(has & MV_HAS_LABELS) && (label = mivox_image_label(image, i)); i++) {
        mv_text_printf(text, "%slabel_%lld%s", prefix, (long long)label->value, equals);
        mv_text_printf(text, label->colour < 0 ? "- " : "#%06X ", label->colour);
        write_value(text, label->name);
    }
}

void mv_gather_notes(mv_text *notes, const char *lines) {
    for (size_t length; *lines; lines += length + strspn(lines + length, "\r\n")) {
        length = strcspn(lines, "\r\n");
        if (strncmp(lines, prefix, strlen(prefix)) == 0)
            mv_text_printf(notes, "%.*s\n", (int)(length - strlen(prefix)), lines + strlen(prefix));
    }
}

static const char *value_in(const char *line) {
    line += strcspn(line, " :=\n");
    return line + strspn(line, " :=");
}

const char *mv_find_note(const mv_text *notes, const char *key) {
    const size_t length = strlen(key);
    for (const char *line = notes->data; !notes->failed && line && *line; line = strchr(line, '\n') + 1)
        if (strncmp(line, key, length) == 0 && strchr(" :=", line[length]))
            return value_in(line);
    return NULL;
}

static bool copy_note(const mv_text *notes, const char *key, char value[static LONGEST_VALUE + 1]) {
    const char *found = mv_find_note(notes, key);
    if (found)
        read_value(found, value);
    return found;
}

static void take_choice(const mv_text *notes, const char *key, const char *const *names, int32_t *choice) {
    char value[LONGEST_VALUE + 1];
    if (!copy_note(notes, key, value))
        return;
    for (int i = 0; names[i]; i++)
        *choice = strcmp(value, names[i]) == 0 ? i : *choice;
}

static mivox_status take_labels(const mv_text *notes, mivox_image *image) {
    for (const char *line = notes->data; *line && image->label_count < MV_MOST_NAMED_LABELS;
         line = strchr(line, '\n') + 1) {
        if (strncmp(line, "label_", 6) != 0)
            continue;
        const char *value = value_in(line), *after = value + strcspn(value, " \n");
        const long colour = *value == '#' ? strtol(value + 1, NULL, 16) & 0xFFFFFF : -1;
        char name[LONGEST_VALUE + 1];
        read_value(after + (*after == ' '), name);
        MV_TRY(mivox_image_set_label(image, strtoll(line + 6, NULL, 10), name, (int32_t)colour));
    }
    mv_doubt_float_labels(image);
    return MIVOX_OK;
}

mivox_status mv_apply_notes(const mv_text *notes, mivox_image *image) {
    if (notes->failed || !notes->length)
        return notes->failed ? mv_fail_memory() : MIVOX_OK;
    char value[LONGEST_VALUE + 1];
    double numbers[3];
    take_choice(notes, "space", mv_space_names, &image->meaning.space);
    take_choice(notes, "series", mv_series_names, &image->meaning.series);
    if (copy_note(notes, "components", value) && mv_parse_number(value, numbers) && *numbers >= 1 &&
        *numbers <= (double)image->geometry.size[3] && image->geometry.size[3] % (i64)*numbers == 0)
        image->meaning.components = (int)*numbers;
    if (copy_note(notes, "guessed_spacing", value) && !mv_header_numbers("", value, numbers, 3) &&
        fabs(numbers[0] / image->geometry.spacing[0] - 1) < 1e-5 &&
        fabs(numbers[2] / image->geometry.spacing[2] - 1) < 1e-5)
        image->geometry.spacing_known = 0;
    for (size_t i = 0; i < MV_COUNT(oct_properties); i++)
        if (copy_note(notes, oct_properties[i], value))
            MV_TRY(mivox_image_set_property(image, oct_properties[i], value));
    return take_labels(notes, image);
}

void mv_doubt_float_labels(mivox_image *image) {
    if (mv_type_is_float(image->type))
        image->meaning.holds = MIVOX_HOLDS_UNSTATED;
}
