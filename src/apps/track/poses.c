/* Poses in tables. */
#include "apps/track/poses.h"

#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "io/text/lines.h"

enum { TIME, X, Y, Z, QW, QX, QY, QZ, VALID, STATE, COLUMN_COUNT };

#define MAY_DROP_OUT .may_be_blank = true, .may_be_word = true
static const mv_column columns[] = {
    {"time|t|timestamp", .unit = "s", .optional = true, MAY_DROP_OUT},
    {"x|tx", .unit = "mm", MAY_DROP_OUT},
    {"y|ty", .unit = "mm", MAY_DROP_OUT},
    {"z|tz", .unit = "mm", MAY_DROP_OUT},
    {"qw|q0|qr", .optional = true, MAY_DROP_OUT},
    {"qx", .optional = true, MAY_DROP_OUT},
    {"qy", .optional = true, MAY_DROP_OUT},
    {"qz", .optional = true, MAY_DROP_OUT},
    {"valid", .optional = true, .text = true},
    {"state|status", .optional = true, .text = true},
    {0},
};

/* NDI writes this, about -3.7e28, for a tool that it cannot see. */
#define MISSING_BELOW (-1e20)

static mivox_status parse_matrix(char *text, mv_affine *matrix) {
    double numbers[17];
    int count = 0;
    for (char *rest = text, *line; (line = mv_next_line(&rest));) {
        line[strcspn(line, "#")] = '\0';
        for (char *end; *(line += strspn(line, " \t,;[]")) && count < 17; line = end) {
            numbers[count++] = mv_strtod(line, &end);
            if (end == line || !isfinite(numbers[count - 1]))
                return mv_fail(MIVOX_ERROR_DATA, "'%.20s' is not a number", line);
        }
    }
    if (count != 12 && count != 16)
        return mv_fail(MIVOX_ERROR_DATA, "a matrix has 3 or 4 rows of 4 numbers, with decimal points");
    if (count == 16 &&
        fabs(numbers[12]) + fabs(numbers[13]) + fabs(numbers[14]) + fabs(numbers[15] - 1) > 1e-6)
        return mv_fail(MIVOX_ERROR_DATA, "the last row must be 0 0 0 1: is the matrix transposed?");
    memcpy(matrix->m, numbers, sizeof matrix->m);
    return isnormal(mv_affine_determinant(matrix)) ? MIVOX_OK
                                                   : mv_fail(MIVOX_ERROR_DATA, "the matrix flattens space");
}

static mivox_status load_matrix(const char *path, mv_affine *matrix) {
    char *text;
    MV_TRY(mv_text_load(path, MV_MIB, &text));
    const mivox_status status = parse_matrix(text, matrix);
    free(text);
    return status ? mv_fail_within(status, "%s", path) : MIVOX_OK;
}

mivox_status mv_pose_reader_start(mv_pose_reader *reader) {
    const mv_value *values = reader->values;
    reader->to_ct = (mv_affine){{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
    if (values[MV_POSES_MATRIX].given)
        MV_TRY(load_matrix(values[MV_POSES_MATRIX].text, &reader->to_ct));
    if (values[MV_POSES_SPACE].integer)
        reader->to_ct =
            mv_affine_then(&reader->to_ct, &(mv_affine){{{-1, 0, 0, 0}, {0, -1, 0, 0}, {0, 0, 1, 0}}});
    return MIVOX_OK;
}

mivox_status mv_start_pose_table(mv_pose_reader *reader, mv_table **table) {
    MV_TRY(mv_table_start(reader->name, columns, table));
    mv_table_rename(*table, mv_choose_tool, reader);
    if (reader->values[MV_POSES_RATE].given) /* or each dropout would make later poses early */
        mv_table_keep_empty_rows(*table);
    return MIVOX_OK;
}

mivox_status mv_pass_on_pose(mv_pose_reader *reader, double time, const mv_affine *tool, int64_t line) {
    const mv_value *rate = &reader->values[MV_POSES_RATE];
    if (rate->given)
        time = (double)reader->count / rate->number;
    /* A dropout may lack its time too. */
    reader->last_time = !tool && isnan(time) ? reader->last_time : time;
    mivox_pose pose = {sizeof pose, reader->last_time, {NAN, NAN, NAN}, {0}};
    if (tool) {
        const mv_affine placed = mv_affine_then(tool, &reader->to_ct);
        for (int axis = 0; axis < 3; axis++) {
            pose.position[axis] = placed.m[axis][3];
            pose.direction[axis] = placed.m[axis][2];
        }
    }
    reader->count++;
    const mivox_status status = reader->take(reader->shared, &pose, line);
    return status == MIVOX_ERROR_DATA ? mv_fail_within(status, "%s: line %lld", reader->name, (long long)line)
                                      : status;
}

static bool is_one_of(const char *text, const char *const *words) {
    while (*words && !mv_same_text(text, *words))
        words++;
    return *words != NULL;
}

void mv_tool_point_along(mv_affine *tool, double w, double x, double y, double z) {
    const double norm = w * w + x * x + y * y + z * z;
    if (norm > 0.5 && norm < 2) {
        tool->m[0][2] = 2 * (x * z + w * y);
        tool->m[1][2] = 2 * (y * z - w * x);
        tool->m[2][2] = w * w - x * x - y * y + z * z;
    }
}

/* Only the position and the z axis are filled in. False for a dropout. */
static bool place_of_row(const mv_table *table, i64 row, mv_affine *tool) {
    static const char *const denials[] = {"0", "false", "no", NULL};
    static const char *const troubles[] = {"missing",         "invalid",       "disabled",
                                           "too few markers", "out of volume", "bad fit",
                                           "off angle",       "out_of_view",   NULL};
    const char *valid = mv_table_text(table, row, VALID);
    double cells[COLUMN_COUNT];
    for (int i = X; i <= QZ; i++)
        cells[i] = mv_table_number(table, row, i);
    if (is_one_of(valid, denials) || is_one_of(valid, troubles) ||
        is_one_of(mv_table_text(table, row, STATE), troubles) ||
        !(cells[X] > MISSING_BELOW && cells[Y] > MISSING_BELOW && cells[Z] > MISSING_BELOW))
        return false;
    const double w = cells[QW], x = cells[QX], y = cells[QY], z = cells[QZ],
                 norm = w * w + x * x + y * y + z * z;
    if (norm == 0 && cells[X] == 0 && cells[Y] == 0 && cells[Z] == 0)
        return false;
    *tool = (mv_affine){{{0, 0, 0, cells[X]}, {0, 0, 0, cells[Y]}, {0, 0, 0, cells[Z]}}};
    mv_tool_point_along(tool, w, x, y, z);
    return true;
}

mivox_status mv_take_pose_rows(mv_pose_reader *reader, const mv_table *table) {
    if (!mv_table_rows(table))
        return MIVOX_OK;
    const int parts =
        mv_table_has(table, QW) + mv_table_has(table, QX) + mv_table_has(table, QY) + mv_table_has(table, QZ);
    if (parts % 4)
        return mv_fail(MIVOX_ERROR_DATA, "%s: a quaternion needs all of qw, qx, qy and qz", reader->name);
    if (!reader->values[MV_POSES_RATE].given && !mv_table_has(table, TIME))
        return mv_fail(MIVOX_ERROR_DATA, "%s: there is no column called time: give --rate, in poses a second",
                       reader->name);
    if (reader->values[MV_POSES_TOOL].given && !reader->has_tools)
        return mv_fail(MIVOX_ERROR_DATA, "%s names no tools: leave out --tool", reader->name);
    if (reader->values[MV_POSES_REFERENCE].given)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "a reference can be given only for a PLUS sequence file");
    for (i64 row = 0; row < mv_table_rows(table); row++) {
        mv_affine tool;
        MV_TRY(mv_pass_on_pose(reader, mv_table_number(table, row, TIME),
                               place_of_row(table, row, &tool) ? &tool : NULL, mv_table_line(table, row)));
    }
    return MIVOX_OK;
}

mivox_status mv_parse_poses(mv_pose_reader *reader, const char *content, size_t size) {
    if (strstr(content, "\nSeq_Frame"))
        return mv_parse_sequence(reader, content);
    mv_table *table;
    MV_TRY(mv_start_pose_table(reader, &table));
    mivox_status status = mv_table_fill(table, content, size);
    if (!status)
        status = mv_take_pose_rows(reader, table);
    mv_table_destroy(table);
    return status;
}
