#include "io/formats.h"

#include <string.h>

#include "core/numbers.h"
#include "io/codecs/inflate.h"

const mv_file_format *const mv_formats[] = {
#define X(name) &mv_##name##_format,
#include "io/formats.def"
#undef X
    NULL};

const mv_file_format *mv_format_of_name(const char *path, int *ending) {
    const mv_file_format *best = NULL;
    for (const mv_file_format *const *format = mv_formats; *format; format++)
        for (int i = 0; i < (int)MV_COUNT((*format)->endings) && (*format)->endings[i]; i++) {
            const char *tried = (*format)->endings[i];
            if (mv_ends_with(path, tried) && (!best || strlen(tried) > strlen(best->endings[*ending]))) {
                best = *format;
                *ending = i;
            }
        }
    return best;
}

size_t mv_format_ending_length(const char *path) {
    int ending = 0;
    const mv_file_format *format = mv_format_of_name(path, &ending);
    return format ? strlen(format->endings[ending]) : 0;
}

mivox_status mv_reading_open(mv_reading *reading, mivox_context *context, const mv_value *options,
                             const char *path) {
    *reading = (mv_reading){.context = context, .options = options};
    MV_TRY(mv_input_open(&reading->input, path));
    reading->head_size = (int)mv_min(reading->input.size, MV_HEAD_SIZE);
    mivox_status status = mv_input_read(&reading->input, 0, reading->head, reading->head_size);
    reading->gzipped = memcmp(reading->head, "\x1F\x8B\x08", 3) == 0;
    if (!status && reading->gzipped) {
        memset(reading->head, 0, sizeof reading->head);
        status = mv_inflate_start(&reading->input, reading->head, MV_HEAD_SIZE, &reading->head_size);
    }
    if (status)
        mv_input_close(&reading->input);
    return status;
}

const mv_file_format *mv_format_of_content(const mv_reading *reading) {
    for (const mv_file_format *const *format = mv_formats; *format; format++)
        if ((*format)->recognise && (*format)->recognise(reading))
            return *format;
    return NULL;
}

mivox_status mv_sibling_path(char sibling[static MV_PATH_SIZE], const char *path, size_t dropped,
                             const char *ending) {
    const size_t kept = strlen(path) - dropped;
    if (mv_format(sibling, MV_PATH_SIZE, "%.*s%s", (int)kept, path, ending) >= MV_PATH_SIZE)
        return mv_fail(MIVOX_ERROR_FILE, "the name %s is too long", path);
    if (dropped > 1 && path[kept + 1] >= 'A' && path[kept + 1] <= 'Z')
        for (char *letter = sibling + kept; *letter; letter++)
            if (*letter >= 'a' && *letter <= 'z')
                *letter = (char)(*letter - 'a' + 'A');
    return MIVOX_OK;
}
