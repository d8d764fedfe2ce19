#include "io/kernel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <mivox/io.h>

#include "core/list.h"
#include "core/numbers.h"
#include "io/formats.h"
#include "io/text/lines.h"

typedef struct weights {
    MV_LIST(double) values;
    int line;
    i64 width, height, depth, rows_in_plane;
} weights;

/* A number, or a fraction such as 1/9. */
static bool parse_weight(char *word, double *weight) {
    const char *numerator = strsep(&word, "/");
    double divisor = 1;
    if (!mv_parse_number(numerator, weight) || (word && !mv_parse_number(word, &divisor)))
        return false;
    *weight /= divisor;
    return isfinite(*weight);
}

static bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

/* Commas are decimal where something else parts the weights, and every comma lies between digits. */
static void resolve_commas(char *row) {
    bool decimal = strpbrk(row, " \t;") && !strchr(row, '.');
    for (const char *comma = strchr(row, ','); comma; comma = strchr(comma + 1, ','))
        decimal &= comma > row && is_digit(comma[-1]) && is_digit(comma[1]);
    for (char *comma = strchr(row, ','); comma && decimal; comma = strchr(comma, ','))
        *comma = '.';
}

static mivox_status take_row(weights *kernel, char *row) {
    resolve_commas(row);
    i64 count = 0;
    for (const char *cell = row; (cell = strpbrk(cell, ",;")); cell++) {
        const char next = cell[1 + strspn(cell + 1, " \t")];
        if (cell == row || next == ',' || next == ';')
            return mv_fail(MIVOX_ERROR_DATA, "line %d has an empty cell: write 0 for no weight",
                           kernel->line);
    }
    for (char *state, *word = strtok_r(row, " \t,;\"", &state); word;
         word = strtok_r(NULL, " \t,;\"", &state)) {
        double weight;
        char typed[41];
        mv_format(typed, sizeof typed, "%s", word);
        if (!parse_weight(word, &weight))
            return mv_fail(MIVOX_ERROR_DATA, "line %d: '%s' is not a finite number", kernel->line, typed);
        MV_TRY(MV_APPEND(kernel->values, weight));
        count++;
    }
    if (kernel->width && count != kernel->width)
        return mv_fail(MIVOX_ERROR_DATA, "line %d has %lld weights, but the rows before it have %lld",
                       kernel->line, (long long)count, (long long)kernel->width);
    kernel->width = count;
    kernel->rows_in_plane++;
    return MIVOX_OK;
}

static mivox_status end_plane(weights *kernel) {
    if (kernel->rows_in_plane == 0)
        return MIVOX_OK;
    if (kernel->height && kernel->rows_in_plane != kernel->height)
        return mv_fail(MIVOX_ERROR_DATA,
                       "the plane that ends at line %d has %lld rows, but the first has %lld", kernel->line,
                       (long long)kernel->rows_in_plane, (long long)kernel->height);
    kernel->height = kernel->rows_in_plane;
    kernel->rows_in_plane = 0;
    kernel->depth++;
    return MIVOX_OK;
}

static mivox_status parse_weights(char *text, weights *kernel, mivox_image **image) {
    for (char *line; (line = mv_next_line(&text));) {
        kernel->line++;
        const bool commented = strchr(line, '#');
        char *row = mv_trim(strsep(&line, "#"));
        if (row[strspn(row, " \t,;\"")])
            MV_TRY(take_row(kernel, row));
        else if (!commented)
            MV_TRY(end_plane(kernel));
    }
    MV_TRY(end_plane(kernel));
    if (!kernel->values.items)
        return mv_fail(MIVOX_ERROR_DATA, "the file holds no weights");
    const mivox_geometry geometry =
        mv_geometry(kernel->depth > 1 ? 3 : 2, kernel->width, kernel->height, kernel->depth);
    void *voxels;
    MV_TRY(mv_image_allocate(MIVOX_F64, &geometry, image, &voxels));
    memcpy(voxels, kernel->values.items, (size_t)kernel->values.count * sizeof(double));
    return MIVOX_OK;
}

static bool holds_image(mivox_context *context, const char *path) {
    mv_reading reading;
    if (mv_is_folder(path) || mv_format_ending_length(path))
        return true;
    if (!mv_is_file(path) || mv_reading_open(&reading, context, NULL, path))
        return false;
    const bool known = mv_format_of_content(&reading);
    mv_input_close(&reading.input);
    return known;
}

mivox_status mv_read_kernel(mivox_context *context, const char *path, mivox_image **kernel) {
    *kernel = NULL;
    if (holds_image(context, path))
        return mivox_read(context, path, NULL, kernel);
    char *text;
    MV_TRY(mv_text_load(path, 64 * MV_MIB, &text));
    weights parsed = {0};
    const mivox_status status = parse_weights(text, &parsed, kernel);
    free(parsed.values.items);
    free(text);
    return status ? mv_fail_within(status, "%s", path) : MIVOX_OK;
}
