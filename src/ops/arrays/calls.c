/* The public calls: each checks its arguments, and runs as one job. */
#include <math.h>
#include <string.h>

#include "device/stream.h"
#include "engine/job.h"
#include "ops/arrays/arrays.h"
#include "ops/label/label.h"

enum { LONGEST_AXIS = 1 << 28 };

typedef struct request request;
struct request {
    const mivox_array *input, *second;
    mivox_array *result;
    mivox_status (*run)(mv_scope *scope, const request *asked);
    double cost; /* nanoseconds of one core for each element of the result */
    const void *about;
    const u8 *footprint;
    const double *weights;
    int number, flag;
    u32 *count;
    mv_elements in, other, out;
};

static mivox_status require(bool holds, const char *what) {
    return holds ? MIVOX_OK : mv_fail(MIVOX_ERROR_ARGUMENT, "%s", what);
}

static mivox_status describe(const mivox_array *array, bool is_input, mv_elements *elements) {
    MV_TRY(require(array && array->type >= 0 && array->type <= MIVOX_ARRAY_U64,
                   "an array or its type is missing"));
    double count = 1;
    for (int axis = 0; axis < 4; axis++) {
        MV_TRY(require(array->size[axis] > 0, "an array is empty"));
        if (array->size[axis] > LONGEST_AXIS)
            return mv_fail(MIVOX_ERROR_UNSUPPORTED, "an axis is longer than the limit of 2^28");
        elements->size[axis] = (int)array->size[axis];
        count *= (double)array->size[axis];
    }
    MV_TRY(mv_check_element_count(count));
    elements->type = (int)array->type;
    elements->memory.bytes = (size_t)count * mv_element_bytes(elements->type);
    return require(!is_input || array->host || array->cuda ||
                       (array->image && array->image->buffer.bytes == elements->memory.bytes),
                   "an array has no memory of its size");
}

static mv_array read_array(mv_scope *scope, const mivox_array *array, size_t bytes) {
    return array->host ? mv_scope_constant(scope, array->host, bytes)
                       : mv_scope_read(scope, &array->image->buffer);
}

static mivox_status run_in_scope(mv_scope *scope, void *shared) {
    request *asked = shared;
    const size_t bytes = asked->out.memory.bytes;
    void *host = asked->result->host;
    asked->in.memory = read_array(scope, asked->input, asked->in.memory.bytes);
    if (asked->second)
        asked->other.memory = read_array(scope, asked->second, asked->other.memory.bytes);
    asked->out.memory = !host           ? mv_scope_write(scope, &asked->result->image->buffer)
                        : scope->device ? mv_scope_alloc(scope, bytes)
                                        : (mv_array){.host = host, .bytes = bytes};
    MV_TRY(mv_scope_status(scope));
    MV_TRY(asked->run(scope, asked));
    if (host && scope->device)
        mv_get(scope, host, asked->out.memory, 0, bytes);
    return mv_scope_status(scope);
}

static mivox_status run_on_copy(mv_scope *scope, void *shared) {
    request copy = *(const request *)shared; /* a failed try must leave the sizes as they were */
    return run_in_scope(scope, &copy);
}

static mivox_status give_image(mivox_array *array) {
    mivox_geometry geometry = MIVOX_GEOMETRY_INIT;
    geometry.dimensions = 4;
    memcpy(geometry.size, array->size, sizeof geometry.size);
    return mv_image_new((mivox_type)mv_min(array->type, MIVOX_F64), &geometry, &array->image);
}

static mivox_status run_as_job(mivox_context *context, const char *name, request *asked) {
    const double work = (double)mv_element_count(&asked->out) * asked->cost * 1e-6;
    const double moved =
        (double)(asked->in.memory.bytes + asked->other.memory.bytes + asked->out.memory.bytes);
    const mv_estimate estimate = {work / context->threads, 0.2 + work / 200 + moved * 1e-7};
    mv_buffer *resident =
        asked->input->host ? &(mv_buffer){.lock = PTHREAD_MUTEX_INITIALIZER} : &asked->input->image->buffer;
    return mv_run_job(context, name, resident, estimate, run_on_copy, asked);
}

static mivox_status take_from_stream(mv_device *device, mivox_array *array) {
    MV_TRY(give_image(array));
    return mv_stream_input(device, array->cuda, &array->image->buffer);
}

static mivox_status queue_job(mivox_context *context, const char *name, mv_device *device, request asked,
                              mivox_array own[3]) {
    MV_TRY(take_from_stream(device, &own[0]));
    asked.input = &own[0];
    if (own[1].cuda) {
        MV_TRY(take_from_stream(device, &own[1]));
        asked.second = &own[1];
    }
    MV_TRY(give_image(asked.result = &own[2]));
    mv_stream_aim(device, own[2].cuda, &own[2].image->buffer);
    MV_TRY(run_as_job(context, name, &asked));
    return mv_stream_deliver(device, own[2].cuda, &own[2].image->buffer);
}

/* The job works on copies of the arrays' descriptions, which get images over the caller's memory. */
static mivox_status queue(mivox_context *context, const char *name, const request *asked) {
    mivox_array own[3] = {*asked->input, asked->second ? *asked->second : (mivox_array){0}, *asked->result};
    for (int i = 0; i < 3; i++)
        own[i].host = own[i].image = NULL;
    mv_device *device;
    MV_TRY(mv_enter_stream(context, asked->input->stream, &device));
    const mivox_status status = queue_job(context, name, device, *asked, own);
    for (int i = 0; i < 3; i++)
        mivox_image_release(own[i].image);
    return mv_stream_leave(device, status);
}

static mivox_status submit(mivox_context *context, const char *name, request *asked) {
    mivox_array *result = asked->result;
    MV_TRY(describe(asked->input, true, &asked->in));
    MV_TRY(describe(result, false, &asked->out));
    if (asked->second)
        MV_TRY(describe(asked->second, true, &asked->other));
    const mivox_array *input = asked->input, *second = asked->second;
    MV_TRY(require(!input->cuda == !result->cuda &&
                       (!second || !second->cuda || (input->cuda && second->stream == input->stream)),
                   "the arrays must all be on the host, or on one card and stream"));
    if (result->cuda)
        return queue(context, name, asked);
    if (!result->host)
        MV_TRY(give_image(result));
    const mivox_status status = run_as_job(context, name, asked);
    if (status && !result->host) {
        mivox_image_release(result->image);
        result->image = NULL;
    }
    return status;
}

mivox_status mivox_array_gather(mivox_context *context, const void *first, const int64_t steps[4],
                                mivox_array *result) {
    mv_elements out;
    MV_TRY(describe(result, false, &out));
    MV_TRY(require(first && steps && !result->cuda, "gathering needs elements and a result on the host"));
    if ((out.memory.host = result->host))
        return mv_gather(context, first, steps, &out);
    MV_TRY(give_image(result));
    mivox_status status = mivox_image_edit_voxels(result->image, &out.memory.host);
    if (status || (status = mv_gather(context, first, steps, &out))) {
        mivox_image_release(result->image);
        result->image = NULL;
    }
    return status;
}

static mivox_status same_size(const mivox_array *one, const mivox_array *other, int axes) {
    return require(one && other && !memcmp(one->size, other->size, (size_t)axes * sizeof *one->size),
                   "the arrays differ in size");
}

static mivox_status check_reach(int size, int before, int border) {
    return require(size > 0 && size <= LONGEST_AXIS && before >= 0 && before < size && border >= 0 &&
                       border <= MIVOX_BORDER_WRAP,
                   "a window's size, origin or border is out of range");
}

static mivox_status check_window(const mivox_array_window *window, double *places) {
    *places = 1;
    for (int axis = 0; axis < 3; axis++) {
        MV_TRY(check_reach(window->size[axis], window->before[axis], window->border[axis]));
        *places *= window->size[axis];
    }
    return mv_check_element_count(*places);
}

static mivox_status run_lines(mv_scope *scope, const request *asked) {
    return mv_filter_lines(scope, &asked->in, &asked->out, asked->about, asked->number, asked->weights);
}

mivox_status mivox_array_filter_lines(mivox_context *context, const mivox_array *input, mivox_array *result,
                                      const mivox_array_line *lines, int count, const double *weights) {
    request asked = {input, NULL, result, run_lines, .about = lines, .weights = weights, .number = count};
    MV_TRY(same_size(input, result, 4));
    MV_TRY(describe(input, true, &asked.in));
    MV_TRY(require(count > 0, "there is no filter"));
    for (const mivox_array_line *line = lines; line < lines + count; line++) {
        MV_TRY(check_reach(line->size, line->before, line->border));
        MV_TRY(require(line->stride > 0 && line->length > 0 && line->length <= LONGEST_AXIS &&
                           mv_element_count(&asked.in) % ((int64_t)line->stride * line->length) == 0,
                       "a filter's axis is none of the array's"));
        MV_TRY(require(line->reduction > 0 ? line->reduction <= MIVOX_MEAN : !line->reduction && weights,
                       "a filter's reduction or weights are missing"));
        asked.cost += 0.5 + 0.04 * line->size;
    }
    return submit(context, "a filter along lines", &asked);
}

static mivox_status run_window(mv_scope *scope, const request *asked) {
    return mv_filter_window(scope, &asked->in, &asked->out, asked->about, asked->footprint, asked->weights);
}

mivox_status mivox_array_filter_window(mivox_context *context, const mivox_array *input, mivox_array *result,
                                       const mivox_array_window *window, const uint8_t *footprint,
                                       const double *weights) {
    double places;
    const int reduction = window->reduction;
    MV_TRY(same_size(input, result, 4));
    MV_TRY(check_window(window, &places));
    MV_TRY(require(reduction == MIVOX_MINIMUM || reduction == MIVOX_MAXIMUM ||
                       reduction == (weights ? MIVOX_WEIGHTED_SUM : MIVOX_RANK),
                   "the reduction does not suit the weights"));
    MV_TRY(require(weights || input->type == result->type, "the result must have the input's type"));
    const double cost = 1 + places * (reduction == MIVOX_RANK ? 0.4 : 0.04);
    return submit(context, "a window filter",
                  &(request){input, NULL, result, run_window, cost, window, footprint, .weights = weights});
}

static mivox_status run_erosion(mv_scope *scope, const request *asked) {
    return mv_erode_truths(scope, &asked->in, &asked->out, asked->second ? &asked->other : NULL, asked->about,
                           asked->footprint);
}

mivox_status mivox_array_erode(mivox_context *context, const mivox_array *input, mivox_array *result,
                               const mivox_array *mask, const mivox_array_window *window,
                               const uint8_t *footprint) {
    double places;
    MV_TRY(same_size(input, result, 4));
    MV_TRY(same_size(input, mask ? mask : input, 4));
    MV_TRY(check_window(window, &places));
    MV_TRY(require(input->type == MIVOX_U8 && result->type == MIVOX_U8 && (!mask || mask->type == MIVOX_U8),
                   "truths must be u8"));
    const double cost = 0.2 + 0.002 * places * (window->iterations > 0 ? window->iterations : 100);
    return submit(context, "binary morphology",
                  &(request){input, mask, result, run_erosion, cost, window, .footprint = footprint});
}

static mivox_status run_components(mv_scope *scope, const request *asked) {
    const mv_volume in = mv_as_volume(&asked->in), out = mv_as_volume(&asked->out);
    return mv_components(scope, (mv_mask){.volume = &in}, &out,
                         out.type == MIVOX_U8 ? MV_FILL_HOLES : MV_NUMBER_COMPONENTS, asked->number,
                         asked->flag, asked->count);
}

mivox_status mivox_array_components(mivox_context *context, const mivox_array *input, mivox_array *result,
                                    int connectivity, int by_slice, uint32_t *count) {
    MV_TRY(same_size(input, result, 4));
    MV_TRY(require(input->size[3] == 1 && input->type <= MIVOX_F64 &&
                       (result->type == MIVOX_U8 || result->type == MIVOX_I32 || result->type == MIVOX_U32),
                   "components need one volume of a voxel type, and a result of u8, i32 or u32"));
    return submit(context, "connected components",
                  &(request){input, NULL, result, run_components, 1.2, .number = connectivity,
                             .flag = by_slice, .count = count});
}

static mivox_status run_distance(mv_scope *scope, const request *asked) {
    return mv_nearest_zeros(scope, &asked->in, &asked->out, asked->number, asked->weights);
}

mivox_status mivox_array_distance(mivox_context *context, const mivox_array *input, mivox_array *result,
                                  int axes, const double spacing[3]) {
    MV_TRY(same_size(input, result, 3));
    MV_TRY(require(input->type == MIVOX_U8 && input->size[3] == 1 && axes >= 1 && axes <= 3 &&
                       (result->type == MIVOX_F64 || result->type == MIVOX_I32) &&
                       result->size[3] == (result->type == MIVOX_F64 ? 1 : axes),
                   "distances need one u8 volume, and a result of one f64 volume or an i32 volume an axis"));
    for (int axis = 0; axis < 3; axis++)
        if (input->size[axis] >= (axis < axes ? 1 << 20 : 2))
            return mv_fail(MIVOX_ERROR_UNSUPPORTED, "an axis is beyond the limit of 2^20");
    return submit(context, "a distance transform",
                  &(request){input, NULL, result, run_distance, 10, .weights = spacing, .number = axes});
}

static mivox_status check_spline(const mivox_spline *spline) {
    return require(spline->order >= 0 && spline->order <= 5 && spline->axes > 0 && spline->axes < 8 &&
                       spline->border >= 0 && spline->border <= MIVOX_BORDER_OVERLAP &&
                       spline->mapping >= 0 && spline->mapping <= MIVOX_MAP_LISTED,
                   "a spline's order, axes, border or mapping are out of range");
}

static mivox_status run_interpolation(mv_scope *scope, const request *asked) {
    return mv_interpolate(scope, &asked->in, &asked->out, asked->second ? &asked->other : NULL, asked->about);
}

mivox_status mivox_array_interpolate(mivox_context *context, const mivox_array *input, mivox_array *result,
                                     const mivox_array *coordinates, const mivox_spline *spline) {
    MV_TRY(check_spline(spline));
    MV_TRY(require(input && result && input->size[3] == result->size[3], "the arrays differ in volumes"));
    if (spline->mapping == MIVOX_MAP_LISTED) {
        MV_TRY(same_size(coordinates, result, 3));
        MV_TRY(require(coordinates->size[3] <= 3 && spline->axes == (1 << coordinates->size[3]) - 1 &&
                           (coordinates->type == MIVOX_F32 || coordinates->type == MIVOX_F64),
                       "coordinates are f32 or f64, with a volume for each interpolated axis"));
    }
    for (int axis = 0; axis < 3 && spline->mapping != MIVOX_MAP_LISTED; axis++)
        MV_TRY(require(spline->axes >> axis & 1 || input->size[axis] == result->size[axis],
                       "an axis that is not interpolated must keep its size"));
    const double cost =
        4 + (spline->mapping == MIVOX_MAP_AXES ? spline->order : 0.5 * pow(spline->order + 1, 3));
    return submit(context, "interpolation",
                  &(request){input, spline->mapping == MIVOX_MAP_LISTED ? coordinates : NULL, result,
                             run_interpolation, cost, .about = spline});
}

static mivox_status run_spline_filter(mv_scope *scope, const request *asked) {
    return mv_spline_coefficients(scope, &asked->in, &asked->out, asked->about, 0);
}

mivox_status mivox_array_spline_filter(mivox_context *context, const mivox_array *input, mivox_array *result,
                                       const mivox_spline *spline) {
    MV_TRY(check_spline(spline));
    MV_TRY(same_size(input, result, 4));
    MV_TRY(require(result->type == MIVOX_F64, "a spline's coefficients are f64"));
    return submit(context, "a spline filter",
                  &(request){input, NULL, result, run_spline_filter, 5, .about = spline});
}

static mivox_status run_survey(mv_scope *scope, const request *asked) {
    return mv_survey_labels(scope, &asked->in, &asked->other, asked->number, &asked->out);
}

mivox_status mivox_array_measure(mivox_context *context, const mivox_array *input, mivox_array *result,
                                 const mivox_array *labels, int measures) {
    MV_TRY(same_size(input, labels, 4));
    MV_TRY(require(measures >= 0 && measures <= MIVOX_BOXES, "there is nothing to measure"));
    MV_TRY(require(result && result->type == MIVOX_F64 && result->size[0] == MIVOX_MEASURE_COLUMNS &&
                       result->size[2] == 1 && result->size[3] == 1,
                   "the table needs a row of 7 f64 for each label"));
    /* It costs less than an upload would, so it stays where the input is. */
    return submit(context, "measuring regions",
                  &(request){input, labels, result, run_survey, .cost = 0, .number = measures});
}
