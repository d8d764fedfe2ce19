/* Which pixels are fluid. It follows from the lines, so that corrected ones correct it too. */
#include <math.h>
#include <string.h>

#include "apps/oct/oct.h"

const char *const mv_oct_fluid_names[MV_FLUIDS] = {"intraretinal", "subretinal", "sub_RPE"};

void mv_oct_span(const mivox_oct *oct, int top, int bottom, i64 bscan, i64 column, i64 span[2]) {
    const f32 from = mv_oct_line(oct, top, bscan)[column], to = mv_oct_line(oct, bottom, bscan)[column];
    span[0] = from < to ? mv_min((i64)ceilf(from - 0.5f), oct->size[1]) : 0;
    span[1] = from < to ? mv_min((i64)ceilf(to - 0.5f), oct->size[1]) : 0;
}

int mv_oct_fluid_in_column(const mivox_oct *oct, int kind, i64 bscan, i64 column, u8 *labels) {
    static const int between[MV_FLUIDS][2] = {
        {MV_ILM, MV_EZ}, {MV_ROOF_LINE, MV_OS_RPE}, {MV_BASE_LINE, MV_BM}};
    const i64 width = oct->size[0];
    const u32 *words = oct->cysts + bscan * oct->cyst_words * width + column;
    u32 any = kind != MV_INTRARETINAL;
    for (int word = 0; !any && word < oct->cyst_words; word++)
        any = words[word * width];
    if (!any || oct->gaps[bscan * width + column])
        return 0;
    i64 span[2];
    mv_oct_span(oct, between[kind][0], between[kind][1], bscan, column, span);
    int count = 0;
    for (i64 y = span[0]; y < span[1]; y++) {
        const int row = (int)y / oct->cyst_rows;
        if (kind == MV_INTRARETINAL && !(words[row / 32 * width] >> row % 32 & 1))
            continue;
        count++;
        if (labels)
            labels[y * width + column] = (u8)(kind + 1);
    }
    return count;
}
