/* Tables that come as a CSV file or as an image. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "apps/fdot/model.h"

mivox_status mv_sheet_fail(const mv_sheet *sheet, i64 row, const char *format, ...) {
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    mv_vformat(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return mv_fail(MIVOX_ERROR_DATA, "%s: %s %" PRId64 ": %s", sheet->name, sheet->row_word,
                   sheet->lines[row], cause);
}

static mivox_status make_room(mv_sheet *sheet, i64 rows, mv_arena *arena) {
    sheet->rows = rows;
    MV_TAKE(arena, sheet->values, rows * sheet->columns);
    MV_TAKE(arena, sheet->lines, rows);
    return MIVOX_OK;
}

static mivox_status copy_table(const mv_table *table, mv_arena *arena, mv_sheet *sheet) {
    MV_TRY(make_room(sheet, mv_table_rows(table), arena));
    for (i64 row = 0; row < sheet->rows; row++) {
        sheet->lines[row] = mv_table_line(table, row);
        for (int column = 0; column < sheet->columns; column++)
            sheet->values[row * sheet->columns + column] = mv_table_number(table, row, column);
    }
    return MIVOX_OK;
}

static mivox_status copy_image(mivox_image *image, const mv_column *columns, mv_arena *arena,
                               mv_sheet *sheet) {
    const i64 *size = mivox_image_geometry(image)->size;
    int needed = 0;
    for (int column = 0; column < sheet->columns; column++)
        needed = columns[column].optional ? needed : column + 1;
    if (size[0] < needed || size[0] > sheet->columns || size[2] * size[3] > 1)
        return mv_fail(MIVOX_ERROR_DATA, "%s must be a 2D table of %d to %d columns", sheet->name, needed,
                       sheet->columns);
    const void *voxels;
    MV_TRY(mivox_image_voxels(image, &voxels));
    MV_TRY(make_room(sheet, size[1], arena));
    for (i64 row = 0; row < sheet->rows; row++) {
        sheet->lines[row] = row;
        for (int k = 0; k < sheet->columns; k++) {
            const double cell =
                k < size[0] ? mv_voxel_load(mivox_image_type(image), voxels, row * size[0] + k) : NAN;
            const bool wrong = isnan(cell) ? k < size[0] && !columns[k].may_be_blank
                                           : isinf(cell) || (columns[k].whole && cell != floor(cell));
            if (wrong)
                return mv_sheet_fail(sheet, row, "%.*s cannot be %g", (int)strcspn(columns[k].names, "|"),
                                     columns[k].names, cell);
            sheet->values[row * sheet->columns + k] = cell;
        }
    }
    return MIVOX_OK;
}

mivox_status mv_sheet_read(const mv_value *value, const char *name, const mv_column *columns, mv_arena *arena,
                           mv_sheet *sheet) {
    *sheet = (mv_sheet){.name = value->image ? name : value->text, .row_word = value->image ? "row" : "line"};
    while (columns[sheet->columns].names)
        sheet->columns++;
    sheet->states_units = value->image;
    if (value->image)
        return copy_image(value->image, columns, arena, sheet);
    mv_table *table;
    MV_TRY(mv_table_read(value->text, columns, &table));
    sheet->states_units = mv_table_states_units(table);
    const mivox_status status = copy_table(table, arena, sheet);
    mv_table_destroy(table);
    return status;
}
