/* ITK's text transforms: entries of a "Transform:" line, "Parameters:" and "FixedParameters:". The last entry
 * of a composite is applied first. */
#include <string.h>

#include "core/files.h"
#include "io/text/lines.h"
#include "io/transforms/transforms.h"

static mivox_status read_numbers(const char *text, const mv_itk_entry *entry, mv_itk_numbers *list) {
    if (list->count)
        return mv_fail(MIVOX_ERROR_DATA, "the parameters of %s are given twice", entry->name);
    for (char *after; *(text += strspn(text, " \t")); text = after) {
        const double number = mv_strtod(text, &after);
        if (after == text || !strchr(" \t", *after) || !isfinite(number))
            return mv_fail(MIVOX_ERROR_DATA, "'%.*s' is no finite number",
                           (int)fmin((double)strcspn(text, " \t"), 40), text);
        MV_TRY(MV_APPEND(*list, number));
    }
    return MIVOX_OK;
}

static char *after_key(char *line, const char *key) {
    return strncmp(line, key, strlen(key)) == 0 ? mv_trim(line + strlen(key)) : NULL;
}

static void discard(mv_itk_entry *entry) {
    MV_DISCARD(entry->moving);
    MV_DISCARD(entry->fixed);
}

/* Puts the entry before all that were read so far. */
static mivox_status end_entry(mv_itk_entry *entry, mivox_transform **all) {
    mivox_transform *earlier = *all;
    mivox_status status = mv_transform_new(all);
    if (!status)
        status = mv_itk_add(entry, *all);
    if (!status && earlier)
        status = mv_transform_add_all(*all, earlier, false);
    mivox_transform_release(earlier);
    discard(entry);
    return status;
}

static mivox_status read_entries(char *text, mv_itk_entry *entry, mivox_transform **all) {
    bool is_composite = false;
    for (char *line, *rest; (line = mv_next_line(&text));) {
        line = mv_trim(line);
        if ((rest = after_key(line, "Transform:"))) {
            if (*entry->name && !is_composite)
                return mv_fail(MIVOX_ERROR_DATA, "it holds several transforms that are not one composite");
            if (*entry->name && !mv_itk_is(entry, "CompositeTransform"))
                MV_TRY(end_entry(entry, all));
            discard(entry);
            mv_format(entry->name, sizeof entry->name, "%s", rest);
            is_composite |= mv_itk_is(entry, "CompositeTransform");
        } else if (*entry->name && (rest = after_key(line, "Parameters:"))) {
            MV_TRY(read_numbers(rest, entry, &entry->moving));
        } else if (*entry->name && (rest = after_key(line, "FixedParameters:"))) {
            MV_TRY(read_numbers(rest, entry, &entry->fixed));
        } else if (*line && *line != '#') {
            *entry->name = 0;
            break;
        }
    }
    return *entry->name
               ? end_entry(entry, all)
               : mv_fail(MIVOX_ERROR_DATA, "this is not the text of an ITK transform, nor a matrix of 4 x 4");
}

mivox_status mv_read_itk_text(char *text, mivox_transform *transform) {
    mv_itk_entry entry = {0};
    mivox_transform *all = NULL;
    mivox_status status = read_entries(text, &entry, &all);
    if (!status)
        status = mv_transform_add_all(transform, all, false);
    mivox_transform_release(all);
    discard(&entry);
    return status;
}

static mivox_status write_entry(const mv_link *link, int dimensions, int index, mv_text *text) {
    mv_itk_entry entry;
    const mivox_status status = mv_itk_entry_of(link, dimensions, &entry);
    mv_text_printf(text, "#Transform %d\nTransform: %s\nParameters:", index, entry.name);
    for (int64_t i = 0; i < entry.moving.count; i++)
        mv_text_printf(text, " %.17g", entry.moving.items[i]);
    mv_text_printf(text, "\nFixedParameters:");
    for (int64_t i = 0; i < entry.fixed.count; i++)
        mv_text_printf(text, " %.17g", entry.fixed.items[i]);
    mv_text_printf(text, "\n");
    discard(&entry);
    return status;
}

mivox_status mv_write_itk_text(const mivox_transform *transform, int dimensions, const char *path) {
    const int is_composite = transform->count > 1;
    mv_text text = {0};
    mv_text_printf(&text, "#Insight Transform File V1.0\n");
    if (is_composite)
        mv_text_printf(&text, "#Transform 0\nTransform: CompositeTransform_double_%d_%d\n", dimensions,
                       dimensions);
    mivox_status status = MIVOX_OK;
    for (int i = 0; i < transform->count && !status; i++)
        status =
            write_entry(&transform->links[transform->count - 1 - i], dimensions, i + is_composite, &text);
    if (!status)
        return mv_text_save(&text, path);
    mv_text_discard(&text);
    return status;
}

mivox_status mv_write_itk_matrix(const mv_affine *matrix, int dimensions, const char *path) {
    return mv_write_itk_text(&(mivox_transform){.count = 1, .links = {{MV_LINK_MATRIX, .matrix = *matrix}}},
                             dimensions, path);
}
