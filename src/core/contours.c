#include "core/contours.h"

#include <math.h>
#include <string.h>

#include "core/numbers.h"
#include "core/options.h"
#include "core/segments.h"

enum { POINT_NUMBERS = sizeof(mv_contour_point) / sizeof(double), REGULAR_GAPS = 3 };

/* In voxels. Coordinates are often rounded to a tenth of a millimetre. */
#define SAME_PLANE 0.2
#define ON_THE_LINE 1e-4

mivox_status mv_attach_contours(mivox_image *image, const mv_contour_point *points, i64 count) {
    const mivox_geometry table = mv_geometry(2, POINT_NUMBERS, count, 1);
    mivox_image *list;
    void *numbers;
    MV_TRY(mv_image_allocate(MIVOX_F64, &table, &list, &numbers));
    memcpy(numbers, points, (size_t)count * sizeof *points);
    mivox_status status = image->properties ? MIVOX_OK : mivox_options_create(&image->properties);
    if (!status)
        status = mivox_options_set_image(image->properties, "contours", list);
    mivox_image_release(list);
    return status;
}

static const mivox_image *points_of(const mivox_image *image) {
    const mv_option *found = mv_options_find(image->properties, "contours");
    return found ? found->image : NULL;
}

bool mv_has_contours(const mivox_image *image) {
    return points_of(image);
}

typedef struct contour {
    i64 first, end; /* of its points */
    double label, height;
    i64 slices[2]; /* the first that it stands for, and the one after the last */
} contour;

typedef struct drawing {
    const mivox_geometry *grid;
    int axes[3];          /* two along the contours' planes, and the one across */
    double (*indices)[3]; /* of each point, along the grid's axes */
    MV_LIST(contour) contours;
    u8 *plane; /* bit 0 where a row enters or leaves, and bit 1 on a line */
    mv_label_runs runs;
} drawing;

static mivox_status list_contours(drawing *work, const mv_contour_point *points, i64 count) {
    mv_affine to_index = mv_geometry_affine(work->grid);
    mv_affine_invert(&to_index, &to_index);
    double spread[3] = {0};
    for (i64 i = 0; i < count; i++) {
        mv_affine_apply(&to_index, points[i].place, work->indices[i]);
        if (i == 0 || points[i].contour != points[i - 1].contour)
            MV_TRY(MV_APPEND(work->contours, (contour){.first = i, .label = points[i].label}));
        contour *own = &work->contours.items[work->contours.count - 1];
        own->end = i + 1;
        for (int axis = 0; axis < 3; axis++) {
            if (!(fabs(work->indices[i][axis]) < 1e12))
                return mv_fail(MIVOX_ERROR_DATA, "a contour lies far outside the image");
            spread[axis] = fmax(spread[axis], fabs(work->indices[i][axis] - work->indices[own->first][axis]));
        }
    }
    const int across = spread[2] <= fmin(spread[0], spread[1]) ? 2 : spread[1] <= spread[0] ? 1 : 0;
    if (spread[across] > 0.5)
        return mv_fail(MIVOX_ERROR_DATA,
                       "the contours cut across the image's slices: convert them with --like the "
                       "scan that they were drawn on, and resample that");
    memcpy(work->axes, (int[]){across == 0, across == 2 ? 1 : 2, across}, sizeof work->axes);
    for (contour *own = work->contours.items; own < work->contours.items + work->contours.count; own++)
        for (i64 i = own->first; i < own->end; i++)
            own->height += work->indices[i][across] / (double)(own->end - own->first);
    return MIVOX_OK;
}

static int compare_contours(const void *first, const void *second) {
    const contour *a = first, *b = second;
    const int order = mv_compare_numbers(a->height, b->height);
    return order ? order : mv_compare_numbers(a->label, b->label);
}

/* Whether the gap above a plane is one of several equal ones in a row, and so the step of the scan. */
static bool is_regular(const double *planes, i64 count, i64 below) {
    for (i64 first = mv_max(below - REGULAR_GAPS + 1, 0); first <= below && first + REGULAR_GAPS < count;
         first++) {
        bool equal = true;
        for (i64 i = first; i < first + REGULAR_GAPS; i++)
            equal &= fabs((planes[i + 1] - planes[i]) / (planes[below + 1] - planes[below]) - 1) < 0.15;
        if (equal)
            return true;
    }
    return false;
}

/* A plane stands for a slice of the scan that it was drawn on, which need not be the grid. */
static void find_slices(const drawing *work, double *planes) {
    contour *contours = work->contours.items, *end = contours + work->contours.count;
    if (!contours)
        return;
    qsort(contours, (size_t)work->contours.count, sizeof *contours, compare_contours);
    const double same = fmin(SAME_PLANE, 0.11 / work->grid->spacing[work->axes[2]]);
    i64 count = 0;
    for (contour *own = contours; own < end; own++) {
        if (!count || own->height - planes[count - 1] > same)
            planes[count++] = own->height;
        own->height = planes[count - 1];
    }
    qsort(contours, (size_t)work->contours.count, sizeof *contours, compare_contours);
    double least = INFINITY;
    bool on_slices = true, any_regular = false;
    for (i64 i = 0; i < count; i++) {
        on_slices &= fabs(remainder(planes[i], 1)) <= SAME_PLANE;
        any_regular |= i + 1 < count && is_regular(planes, count, i);
        least = i + 1 < count ? fmin(least, planes[i + 1] - planes[i]) : least;
    }
    const double thickness =
        count == 1 || (on_slices && (!any_regular || least < 1.5)) ? fmin(1, least) : least;
    i64 plane = 0;
    for (contour *own = contours; own < end; own++) {
        plane += planes[plane] != own->height;
        for (int side = 0; side < 2; side++) {
            const i64 below = plane + side - 1;
            const double edge = below >= 0 && below + 1 < count && is_regular(planes, count, below)
                                    ? (planes[below] + planes[below + 1]) / 2
                                    : own->height + (side - 0.5) * thickness;
            own->slices[side] = mv_clamp((i64)ceil(edge - ON_THE_LINE), 0, work->grid->size[work->axes[2]]);
        }
    }
}

static void draw_edge(const drawing *work, const double *from, const double *to) {
    const i64 size[2] = {work->grid->size[work->axes[0]], work->grid->size[work->axes[1]]};
    const double a[2] = {from[work->axes[0]], from[work->axes[1]]},
                 b[2] = {to[work->axes[0]], to[work->axes[1]]};
    const i64 rows_end = mv_min((i64)ceil(fmax(a[1], b[1])), size[1]);
    for (i64 y = mv_max((i64)ceil(fmin(a[1], b[1])), 0); y < rows_end; y++) {
        const i64 x = mv_max((i64)ceil(a[0] + ((double)y - a[1]) / (b[1] - a[1]) * (b[0] - a[0])), 0);
        if (x < size[0])
            work->plane[y * size[0] + x] ^= 1;
    }
    const int along = fabs(b[1] - a[1]) > fabs(b[0] - a[0]);
    const double slope = a[along] == b[along] ? 0 : (b[!along] - a[!along]) / (b[along] - a[along]);
    const i64 last = mv_min((i64)floor(fmax(a[along], b[along]) + ON_THE_LINE), size[along] - 1);
    for (i64 i = mv_max((i64)ceil(fmin(a[along], b[along]) - ON_THE_LINE), 0); i <= last; i++) {
        const double other = a[!along] + ((double)i - a[along]) * slope;
        const i64 nearest = llround(other);
        if (fabs(other - (double)nearest) <= ON_THE_LINE && nearest >= 0 && nearest < size[!along])
            work->plane[along ? i * size[0] + nearest : nearest * size[0] + i] |= 2;
    }
}

/* Of a run in the plane, on each of a contour's slices. */
static mivox_status add_run(drawing *work, const contour *own, i64 row, const mv_label_run *run) {
    const i64 *size = work->grid->size, strides[3] = {1, size[0], size[0] * size[1]};
    const i64 step = strides[work->axes[0]];
    for (i64 slice = own->slices[0]; slice < own->slices[1]; slice++) {
        const i64 start = slice * strides[work->axes[2]] + row * strides[work->axes[1]] + run->start * step;
        for (i64 i = 0; i < (step == 1 ? 1 : run->length); i++)
            MV_TRY(MV_APPEND(work->runs,
                             (mv_label_run){start + i * step, step == 1 ? run->length : 1, run->label}));
    }
    return MIVOX_OK;
}

/* The contours of one label in one plane. It leaves the plane clear. */
static mivox_status draw_plane(drawing *work, const contour *first, const contour *end,
                               mv_label_runs *row_runs) {
    const i64 width = work->grid->size[work->axes[0]];
    double low = INFINITY, high = -INFINITY;
    for (const contour *own = first; own < end; own++)
        for (i64 i = own->first; i < own->end; i++) {
            draw_edge(work, work->indices[i], work->indices[i + 1 < own->end ? i + 1 : own->first]);
            low = fmin(low, work->indices[i][work->axes[1]]);
            high = fmax(high, work->indices[i][work->axes[1]]);
        }
    for (i64 y = mv_max((i64)floor(low), 0);
         y <= mv_min((i64)ceil(high), work->grid->size[work->axes[1]] - 1); y++) {
        u8 *row = work->plane + y * width, inside = 0;
        for (i64 x = 0; x < width; x++) {
            inside ^= row[x] & 1;
            row[x] = inside | row[x] >> 1;
        }
        row_runs->count = 0;
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the plane stays in `work` */
        MV_TRY(mv_find_runs(MIVOX_U8, row, width, 0, (i32)first->label, row_runs));
        memset(row, 0, (size_t)width);
        for (i64 i = 0; i < row_runs->count; i++)
            MV_TRY(add_run(work, first, y, &row_runs->items[i]));
    }
    return MIVOX_OK;
}

static mivox_status draw_all(const mivox_context *context, drawing *work, const mivox_image *points,
                             mv_label_runs *row_runs) {
    const i64 count = points->geometry.size[1];
    if (!(work->indices = calloc((size_t)count, sizeof *work->indices)))
        return mv_fail_memory();
    MV_TRY(list_contours(work, points->buffer.host, count));
    double *planes = calloc((size_t)count, sizeof *planes);
    work->plane = calloc((size_t)work->grid->size[work->axes[0]], (size_t)work->grid->size[work->axes[1]]);
    const bool allocated = planes && work->plane && work->contours.items;
    if (allocated)
        find_slices(work, planes);
    free(planes);
    if (!allocated)
        return mv_fail_memory();
    const contour *end = work->contours.items + work->contours.count;
    for (const contour *first = work->contours.items, *next = first; first < end; first = next) {
        MV_TRY(mv_check_cancelled(context));
        while (next < end && compare_contours(first, next) == 0)
            next++;
        if (first->slices[0] < first->slices[1])
            MV_TRY(draw_plane(work, first, next, row_runs));
    }
    return work->runs.count
               ? MIVOX_OK
               : mv_fail(MIVOX_ERROR_DATA,
                         "the contours enclose no voxel of the image: are they of another scan?");
}

mivox_status mv_draw_contours(const mivox_context *context, const mivox_image *carrier,
                              const mivox_geometry *grid, mivox_image **labels) {
    if (!grid->spacing_known)
        return mv_fail(MIVOX_ERROR_DATA, "contours need an image that has a spacing and a position");
    drawing work = {.grid = grid};
    mv_label_runs row_runs = {0};
    mivox_status status = draw_all(context, &work, points_of(carrier), &row_runs);
    if (!status)
        status = mv_paint_segments(context, grid, &work.runs, labels);
    const mivox_label *label;
    for (size_t i = 0; !status && (label = mivox_image_label(carrier, i)); i++)
        status = mivox_image_set_label(*labels, label->value, label->name, label->colour);
    free((void *)work.indices);
    free(work.plane);
    MV_DISCARD(work.contours);
    MV_DISCARD(work.runs);
    MV_DISCARD(row_runs);
    return status;
}
