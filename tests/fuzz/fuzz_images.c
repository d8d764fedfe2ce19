/* Reads the input as a file of one of FUZZED_FORMATS. Where it has the text NEXT-FILE, it is several files,
 * which are also read as a folder. */
#include <string.h>

#include "core/lattice.h"
#include "harness.h"

#ifndef FUZZED_FORMATS
#define FUZZED_FORMATS ""
#endif

enum { MOST_FILES = 6 };

static bool is_fuzzed(const char *path) {
    mv_reading reading;
    if (mv_reading_open(&reading, context, NULL, path))
        return false;
    const mv_file_format *format = mv_format_of_content(&reading);
    mv_input_close(&reading.input);
    return format && strstr(FUZZED_FORMATS, format->name);
}

/* Contours, and frames with no step, are only looked at once they meet a grid. */
static void place_on_a_grid(mivox_image *image) {
    mivox_geometry grid = mv_geometry(3, 13, 11, 9);
    grid.spacing_known = 1;
    mivox_image *placed;
    if (!mv_image_on_grid(context, image, &grid, &placed))
        mivox_image_release(placed);
}

static void read_and_release(const char *path, bool lenient) {
    mivox_options *options;
    mivox_image *image;
    if (mivox_options_create(&options) || mivox_options_set(options, "grey", lenient ? "1" : "0") ||
        mivox_options_set(options, "partner", lenient ? "1" : "0") ||
        mivox_options_set(options, "resample-slices", lenient ? "1" : "0"))
        abort();
    const mivox_status status = mivox_read(context, path, options, &image);
    if (status ? image || status == MIVOX_ERROR_ARGUMENT : mv_geometry_check(&image->geometry) != MIVOX_OK)
        abort();
    if (image)
        place_on_a_grid(image);
    mivox_image_release(image);
    mivox_options_destroy(options);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const char separator[] = "NEXT-FILE";
    char paths[MOST_FILES][MV_PATH_SIZE];
    int count = 0;
    for (const uint8_t *start = bytes, *end = bytes + size; start && count < MOST_FILES; count++) {
        const uint8_t *next = memmem(start, (size_t)(end - start), separator, sizeof separator - 1);
        save_input(paths[count], count, start, (size_t)((next ? next : end) - start));
        start = next ? next + sizeof separator - 1 : NULL;
    }
    if (is_fuzzed(paths[0])) {
        read_and_release(paths[0], size % 4);
        if (count > 1)
            read_and_release(folder, size % 4);
    }
    while (count > 0)
        unlink(paths[--count]);
    return 0;
}
