/* The general filters behind mivox/arrays.h, for any scope. Operators call them too. */
#ifndef MV_OPS_ARRAYS_H
#define MV_OPS_ARRAYS_H

#include <mivox/arrays.h>

#include "core/simd.h"
#include "engine/op.h"
#include "ops/arrays/elements.h"

/* A mivox_array in a scope. */
typedef struct mv_elements {
    mv_array memory;
    int type;
    int size[4];
} mv_elements;

/* Below this many elements, setting up a tuned operator takes longer than it saves. */
enum { MV_WORTH_TUNING = 4096 };

static inline size_t mv_element_bytes(int type) {
    return type > MIVOX_F64 ? 8 : mivox_type_size((mivox_type)type);
}

static inline int64_t mv_element_count(const mv_elements *array) {
    return (int64_t)array->size[0] * array->size[1] * array->size[2] * array->size[3];
}

static inline mv_volume mv_as_volume(const mv_elements *array) {
    return (mv_volume){(mivox_type)array->type, array->size[0],     array->size[1],
                       array->size[2],          array->memory.host, array->memory.mem};
}

static inline mv_elements mv_as_elements(const mv_volume *volume) {
    return (mv_elements){
        mv_array_of(volume), volume->type, {(int)volume->nx, (int)volume->ny, (int)volume->nz, 1}};
}

/* Whether its planes would keep the threads of cube.cl busy. */
static inline bool mv_suits_cube(const mv_elements *array) {
    return array->size[0] >= 16 && array->size[1] >= 8;
}

static inline double mv_sum_of(const double *weights, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += weights[i];
    return sum;
}

/* Uninitialised scratch memory, with room for window kernels to read beyond its end. */
mv_elements mv_new_elements(mv_scope *scope, int type, const int size[4]);
/* Refuses a size that kernels cannot index. */
mivox_status mv_check_element_count(double count);

mv_runs mv_runs_of(const int size[4], int width);
/* Single elements on a device, and long stretches of a row on the CPU. */
mv_runs mv_plain_runs(const mv_scope *scope, const int size[4]);
mv_grid mv_grid_of_runs(const mv_scope *scope, mv_runs runs);

/* Gives `padded` the size of `in` with the window's border around it. */
mivox_status mv_plan_padding(const mv_elements *in, const mivox_array_window *window, mv_padding *pad,
                             int padded[4]);
/* `out` is f64. */
void mv_pad_numbers(mv_scope *scope, const mv_elements *in, const mv_elements *out, mv_padding pad,
                    double value);

/* For floats that were summed in their own type, with `taps` weights that reach so far along each axis and
 * add up to `gain`. */
void mv_keep_plateaus(mv_scope *scope, const mv_elements *in, const mv_elements *out, const int64_t radius[3],
                      int64_t taps, double gain);

/* On the host. */
mivox_status mv_gather(const mivox_context *context, const void *first, const int64_t steps[4],
                       const mv_elements *out);

mivox_status mv_filter_lines(mv_scope *scope, const mv_elements *in, const mv_elements *out,
                             const mivox_array_line *lines, int count, const double *weights);
mivox_status mv_filter_window(mv_scope *scope, const mv_elements *in, const mv_elements *out,
                              const mivox_array_window *window, const u8 *footprint, const double *weights);
/* Sets the u8 `out` wherever `in` is neither zero nor NaN. */
void mv_flag_truths(mv_scope *scope, const mv_elements *in, const mv_elements *out);
/* `mask` may be NULL. */
mivox_status mv_erode_truths(mv_scope *scope, const mv_elements *in, const mv_elements *out,
                             const mv_elements *mask, const mivox_array_window *window, const u8 *footprint);
mivox_status mv_nearest_zeros(mv_scope *scope, const mv_elements *in, const mv_elements *out, int axes,
                              const double spacing[3]);
/* For each order, those of the filter that gives its coefficients. The stronger comes first, and 0 is none.
 */
extern const double mv_spline_poles[6][2];
/* `coordinates` is NULL unless they are listed. */
mivox_status mv_interpolate(mv_scope *scope, const mv_elements *in, const mv_elements *out,
                            const mv_elements *coordinates, const mivox_spline *spline);
/* With `margin` elements of the border on each side of the interpolated axes, for which `out` has room. */
mivox_status mv_spline_coefficients(mv_scope *scope, const mv_elements *in, const mv_elements *out,
                                    const mivox_spline *spline, int margin);

/* `table` has a row of f64 for each label. */
mivox_status mv_survey_labels(mv_scope *scope, const mv_elements *in, const mv_elements *labels, int measures,
                              const mv_elements *table);

MV_SIMD_DECLARE(mivox_status, mv_filter_line_cpu,
                (mv_scope * scope, const mv_elements *in, const mv_elements *out,
                 const mivox_array_line *line, const double *weights));
MV_SIMD_DECLARE(mivox_status, mv_measure_labels,
                (mv_scope * scope, const mv_elements *in, const mv_elements *labels, int measures, int count,
                 double *table));

#endif
