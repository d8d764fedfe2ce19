/* Measures of each label. */
#include "ops/arrays/arrays.h"
#include "ops/arrays/survey.h"

MV_KERNEL_FILE(surveys);

enum { MOST_COPIES = 256, MOST_CELLS = 1 << 19 };

mivox_status mv_survey_labels(mv_scope *scope, const mv_elements *in, const mv_elements *labels, int measures,
                              const mv_elements *table) {
    const int count = table->size[1], nx = in->size[0], elements = (int)mv_element_count(in);
    if (!scope->device)
        return MV_SIMD_PICK(mv_measure_labels)(scope, in, labels, measures, count, table->memory.host);
    const int64_t cells = mv_element_count(table);
    mv_survey how = {nx,       in->size[1],  elements, .pitch = nx >= 32 && nx <= 4096 ? nx : 256,
                     in->type, labels->type, count,    1};
    while (how.copies < MOST_COPIES && 2 * cells * how.copies <= MOST_CELLS)
        how.copies *= 2;
    const mv_array copies = mv_scope_zeros(scope, (size_t)(cells * how.copies) * sizeof(u64));
    const int64_t threads = mv_ceil_div(elements, (int64_t)how.pitch * MV_SURVEY_ROWS) * how.pitch;
    for (int pass = 0; pass <= (measures == MV_SPREADS || measures == MV_EXTREMES); pass++) {
        mv_launch(mv_kernel_get(scope, &mv_kernels_surveys, "survey", "MEASURES=%d", measures),
                  mv_grid_1d(threads, 256), MV_ARRAY(in->memory), MV_ARRAY(labels->memory), MV_ARRAY(copies),
                  MV_ARRAY(pass ? table->memory : (mv_array){0}), MV_VALUE(how));
        mv_launch(mv_kernel_get(scope, &mv_kernels_surveys, "join_surveys", "MEASURES=%d", measures),
                  mv_grid_1d(cells, 256), MV_ARRAY(copies), MV_ARRAY(table->memory), MV_VALUE(how));
    }
    return mv_scope_status(scope);
}
