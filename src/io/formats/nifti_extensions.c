#include "io/formats/nifti_extensions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "io/bytes.h"
#include "io/codecs/inflate.h"
#include "io/text/xml.h"
#include "io/voxels/notes.h"

enum { CODE_COMMENT = 6, CODE_CARET = 30, MOST_BYTES = 16 << 20 };

static const char *const channels[] = {"Red", "Green", "Blue"};

static void take_extensions(char *bytes, int count, bool big_endian, mv_text *notes, mv_text *label_table) {
    for (int size; count >= 16; bytes += size, count -= size) {
        size = (int)mv_get_u32((const u8 *)bytes, big_endian);
        if (size < 16 || size > count)
            return;
        const char next = bytes[size], *content = bytes + 8;
        bytes[size] = '\0';
        if (!label_table->length && strstr(content, "<CaretExtension"))
            mv_text_append(label_table, content, strlen(content));
        else if (mv_get_u32((const u8 *)bytes + 4, big_endian) == CODE_COMMENT)
            mv_gather_notes(notes, content);
        bytes[size] = next;
    }
}

mivox_status mv_read_nifti_extensions(const mv_reading *reading, const mv_nifti_header *header,
                                      mv_text *notes, mv_text *label_table) {
    const int start = (header->version == 2 ? MV_NIFTI2_SIZE : MV_NIFTI1_SIZE) + 4;
    if (!header->version || !reading->head[start - 4] || !(header->detached || header->vox_offset > start))
        return MIVOX_OK;
    int count = (int)fmin(header->detached ? MOST_BYTES : header->vox_offset,
                          reading->gzipped ? MOST_BYTES : (double)mv_min(reading->input.size, MOST_BYTES));
    char *bytes = malloc((size_t)count + 1);
    if (!bytes)
        return mv_fail_memory();
    const mivox_status status = reading->gzipped
                                    ? mv_inflate_start(&reading->input, (u8 *)bytes, count, &count)
                                    : mv_input_read(&reading->input, 0, bytes, count);
    if (!status && count > start) {
        bytes[count] = '\0';
        take_extensions(bytes + start, count - start, header->big_endian, notes, label_table);
    }
    free(bytes);
    return status;
}

static int32_t colour_of(const mv_xml_element *label) {
    int32_t colour = 0;
    for (int i = 0; i < 3; i++) {
        double share;
        if (!mv_parse_number(mv_xml_attribute(label, channels[i]), &share) || !(share >= 0 && share <= 1))
            return -1;
        colour = colour << 8 | (int32_t)lround(255 * share);
    }
    return colour;
}

/* A table that is not well formed costs only the names. */
mivox_status mv_take_label_table(const mv_text *label_table, mivox_image *image) {
    if (label_table->failed || !label_table->length)
        return label_table->failed ? mv_fail_memory() : MIVOX_OK;
    mv_xml xml;
    const bool is_sound = !mv_xml_parse(label_table->data, label_table->length, NULL, &xml);
    const mv_xml_element *table = is_sound ? mv_xml_find(xml.elements.items, "LabelTable") : NULL;
    mivox_status status = MIVOX_OK;
    for (const mv_xml_element *label = NULL; !status && image->label_count < MV_MOST_NAMED_LABELS &&
                                             (label = mv_xml_next(table, label, "Label"));) {
        double key;
        if (mv_parse_number(mv_xml_attribute(label, "Key"), &key) && fabs(key) < 0x1p53 &&
            strcmp(mv_xml_text(label), "???") != 0) /* Workbench's name for no label */
            status = mivox_image_set_label(image, (i64)key, mv_xml_text(label), colour_of(label));
    }
    mv_xml_discard(&xml);
    return status;
}

static void write_label_table(const mivox_image *image, mv_text *xml) {
    mv_text_printf(xml, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                        "<CaretExtension><VolumeInformation Index=\"0\"><LabelTable>\n");
    const mivox_label *label;
    for (size_t i = 0; (label = mivox_image_label(image, i)); i++) {
        mv_text_printf(xml, "<Label Key=\"%lld\"", (long long)label->value);
        for (int k = 0; k < 3 && label->colour >= 0; k++)
            mv_text_printf(xml, " %s=\"%.4g\"", channels[k], (label->colour >> (16 - 8 * k) & 255) / 255.0);
        mv_text_printf(xml, " Alpha=\"1\">");
        for (const u8 *at = (const u8 *)label->name; *at; at++)
            mv_text_printf(xml, strchr("<>&\n", *at) ? "&#%d;" : "%c", *at < ' ' && *at != '\n' ? ' ' : *at);
        mv_text_printf(xml, "</Label>\n");
    }
    mv_text_printf(xml, "</LabelTable><VolumeType>Label</VolumeType></VolumeInformation></CaretExtension>\n");
}

/* Takes over the content. */
static void add_extension(mv_text *bytes, int code, mv_text *content) {
    if (content->length) {
        const size_t size = (8 + content->length + 15) / 16 * 16;
        u8 start[8];
        mv_put(start, size, 4, false);
        mv_put(start + 4, (u64)code, 4, false);
        mv_text_append(bytes, (const char *)start, sizeof start);
        mv_text_append(bytes, content->data, content->length);
        mv_text_append(bytes, (const char[16]){0}, size - 8 - content->length);
    }
    bytes->failed |= content->failed;
    mv_text_discard(content);
}

void mv_write_nifti_extensions(const mivox_image *image, unsigned has, mv_text *bytes) {
    mv_text label_table = {0}, notes = {0};
    if (image->label_count)
        write_label_table(image, &label_table);
    mv_write_notes(image, has | MV_HAS_LABELS, "=", &notes);
    add_extension(bytes, CODE_CARET, &label_table);
    add_extension(bytes, CODE_COMMENT, &notes);
}
