/* Filters on bare arrays, with scipy.ndimage's arithmetic: sums in f64 and in its order, and results that are
 * cut to their type as a C cast does. mivox.ndimage is made of these; docs/ndimage.md has the limits. */
#ifndef MIVOX_ARRAYS_H
#define MIVOX_ARRAYS_H

#include "image.h"

/* Types that only arrays have. An image that holds one says f64. */
enum { MIVOX_ARRAY_I64 = 8, MIVOX_ARRAY_U64 = 9 };

/* Up to 2^31 - 1 elements without gaps, in `host` or else in `image`. A result must not overlap an input. It
 * is written to its `host`; without one, the call gives it an `image`, which the caller releases.
 *
 * An input and a result may instead both be in `cuda` memory. The call is then queued on the input's
 * `stream`, as mivox_pipeline_queue is. */
typedef struct mivox_array {
    void *host;
    mivox_image *image;
    int64_t type;    /* a mivox_type, or one of those above */
    int64_t size[4]; /* x, y, z, and volumes that are filtered each on its own */
    void *cuda, *stream;
} mivox_array;

/* Copies host elements that lie `steps` bytes apart along each of the result's axes. */
MIVOX_API mivox_status mivox_array_gather(mivox_context *context, const void *first, const int64_t steps[4],
                                          mivox_array *result);

typedef enum mivox_border {
    MIVOX_BORDER_NEAREST = 0,
    MIVOX_BORDER_REFLECT = 1,
    MIVOX_BORDER_MIRROR = 2,
    MIVOX_BORDER_CONSTANT = 3,
    MIVOX_BORDER_WRAP = 4,
    MIVOX_BORDER_CUT = 5,    /* for splines: the constant starts at the outer voxels' centres */
    MIVOX_BORDER_OVERLAP = 6 /* for splines: wraps with the first and last voxels in one place */
} mivox_border;

typedef enum mivox_reduction {
    MIVOX_WEIGHTED_SUM = 0,
    MIVOX_MINIMUM = 1,
    MIVOX_MAXIMUM = 2,
    MIVOX_MEAN = 3, /* for lines */
    MIVOX_RANK = 4  /* for windows */
} mivox_reduction;

/* A filter along an axis of `length` elements that lie `stride` apart. */
typedef struct mivox_array_line {
    int32_t stride, length;
    int32_t size, before; /* the window, and how much of it precedes the element */
    int32_t reduction, border;
    double value; /* of the constant border */
} mivox_array_line;

/* Runs the filters in turn, each into the result's type. `weights` has those of each weighted sum in turn. */
MIVOX_API mivox_status mivox_array_filter_lines(mivox_context *context, const mivox_array *input,
                                                mivox_array *result, const mivox_array_line *lines, int count,
                                                const double *weights);

typedef struct mivox_array_window {
    int32_t size[3], before[3], border[3]; /* along x, y and z */
    int32_t reduction, rank;
    int32_t iterations; /* for mivox_array_erode: 0 is until nothing changes */
    double value;
} mivox_array_window;

/* `footprint` has a byte for each place in the window, and NULL takes them all. `weights` likewise has the
 * factors of a sum, or heights to add before a minimum or maximum. Without weights the result has the input's
 * type, which must hold the border's value, and NaN ranks above infinity. */
MIVOX_API mivox_status mivox_array_filter_window(mivox_context *context, const mivox_array *input,
                                                 mivox_array *result, const mivox_array_window *window,
                                                 const uint8_t *footprint, const double *weights);

/* The minimum or maximum of a u8 array of truths, with the window's value all around it. Only elements that
 * are set in the u8 `mask`, if there is one, may change. */
MIVOX_API mivox_status mivox_array_erode(mivox_context *context, const mivox_array *input,
                                         mivox_array *result, const mivox_array *mask,
                                         const mivox_array_window *window, const uint8_t *footprint);

/* Numbers the connected components of one volume into an i32 or u32 result, or fills its holes into a u8 one.
 * `connectivity` is 6, 18 or 26. `count`, unless NULL, gets how many were numbered, for which the call waits.
 */
MIVOX_API mivox_status mivox_array_components(mivox_context *context, const mivox_array *input,
                                              mivox_array *result, int connectivity, int by_slice,
                                              uint32_t *count);

/* For each element of one u8 volume, with axes shorter than 2^20: an f64 result is its distance from the
 * nearest zero, and an i32 result of 1 to 3 volumes holds that zero's indices, ending with x. `axes` is how
 * many axes the array has, from x on. */
MIVOX_API mivox_status mivox_array_distance(mivox_context *context, const mivox_array *input,
                                            mivox_array *result, int axes, const double spacing[3]);

typedef enum mivox_mapping {
    MIVOX_MAP_MATRIX = 0, /* matrix * index + offset */
    MIVOX_MAP_AXES = 1,   /* (index + offset + centre) * the matrix's diagonal - centre */
    MIVOX_MAP_LISTED = 2  /* an f32 or f64 array, with a volume of coordinates for each axis, ending with x */
} mivox_mapping;

typedef enum mivox_prefilter {
    MIVOX_PREFILTER_NONE = 0, /* the input holds the spline's coefficients already */
    MIVOX_PREFILTER_EXACT = 1,
    MIVOX_PREFILTER_REREADING = 2 /* as SciPy before 1.18, whose start on a short reflected line is inexact */
} mivox_prefilter;

typedef struct mivox_spline {
    int32_t order;     /* 0 to 5 */
    int32_t axes;      /* a bit for each of x, y and z that is interpolated; the others keep their index */
    int32_t border;    /* a mivox_border */
    int32_t prefilter; /* a mivox_prefilter */
    int32_t mapping;   /* a mivox_mapping */
    int32_t cuts;      /* a u8 result drops its fraction and wraps, as SciPy's booleans do */
    double value, centre;
    double matrix[9], offset[3]; /* row by row, with x first */
} mivox_spline;

/* Samples a B-spline. Unless it `cuts`, an integer result is rounded and saturated. */
MIVOX_API mivox_status mivox_array_interpolate(mivox_context *context, const mivox_array *input,
                                               mivox_array *result, const mivox_array *coordinates,
                                               const mivox_spline *spline);
/* The coefficients of that spline, in f64. */
MIVOX_API mivox_status mivox_array_spline_filter(mivox_context *context, const mivox_array *input,
                                                 mivox_array *result, const mivox_spline *spline);

typedef enum mivox_measures {
    MIVOX_SUMS = 0,     /* count, sum */
    MIVOX_SPREADS = 1,  /* count, sum, and the sum of squared differences from the mean */
    MIVOX_MOMENTS = 2,  /* count, sum, and the sums of the values times x, y and z */
    MIVOX_EXTREMES = 3, /* count, minimum, maximum, and flat indices: first minimum, last and first maximum */
    MIVOX_BOXES = 4     /* count, the least x, y and z, and the greatest */
} mivox_measures;
enum { MIVOX_MEASURE_COLUMNS = 7 };

/* Fills a row of the f64 result for each whole label of one volume, from 0 on. A device adds in no
 * fixed order, so its sums may differ in their last bits from run to run. */
MIVOX_API mivox_status mivox_array_measure(mivox_context *context, const mivox_array *input,
                                           mivox_array *result, const mivox_array *labels, int measures);

#endif
