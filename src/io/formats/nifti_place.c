#include "io/formats/nifti_place.h"

#include <string.h>

#include "core/numbers.h"
#include "io/text/text_header.h"
#include "io/voxels/axes.h"

/* NIfTI cannot say that a spacing is a mere default, so the description does. */
static const char no_spacing[] = "mivox: spacing unknown";

/* NIfTI's positions are RAS. */
static const double to_lps[3] = {-1, -1, 1};

/* The property second-form is one of these; or the qform's code, and the map from the sform's LPS points to
 * the qform's, which stays true on any new grid. */
static const char no_qform[] = "no qform", no_sform[] = "no sform";

static double voxel_width(const mv_nifti_header *header, int axis) {
    const double width = fabs(header->pixdim[axis + 1]);
    return width > 0 && isfinite(width) ? width : 1;
}

static mv_affine qform_of(const mv_nifti_header *header) {
    double v[3] = {header->quatern[0], header->quatern[1], header->quatern[2]};
    const double rest = 1 - mv_dot3(v, v), w = rest > 1e-7 ? sqrt(rest) : 0;
    if (w == 0)
        mv_normalise3(v);
    mv_affine affine;
    for (int i = 0; i < 3; i++) {
        const int j = (i + 1) % 3, k = (i + 2) % 3;
        affine.m[i][i] = 1 - 2 * (v[j] * v[j] + v[k] * v[k]);
        affine.m[i][j] = 2 * (v[i] * v[j] - w * v[k]);
        affine.m[j][i] = 2 * (v[i] * v[j] + w * v[k]);
        affine.m[i][3] = header->qoffset[i];
    }
    for (int row = 0; row < 3; row++)
        for (int axis = 0; axis < 3; axis++)
            affine.m[row][axis] *= voxel_width(header, axis) * (axis == 2 && header->pixdim[0] < 0 ? -1 : 1);
    return affine;
}

static bool place_by(const mv_affine *ras, double mm, mivox_geometry *geometry) {
    double columns[4][3];
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            columns[column][row] = ras->m[row][column] * to_lps[row] * mm;
    mivox_geometry placed = *geometry;
    mv_place_grid(&placed, columns, columns[3]);
    if (mv_geometry_check(&placed))
        return false;
    *geometry = placed;
    return true;
}

static double unit_of(const mv_nifti_header *header) {
    const int unit = (int)header->xyzt_units & 7;
    return unit == 1 ? 1e3 : unit == 3 ? 1e-3 : 1;
}

static mv_affine sform_of(const mv_nifti_header *header) {
    mv_affine sform;
    memcpy(sform.m, header->srow, sizeof sform.m);
    return sform;
}

mivox_status mv_nifti_take_place(const mv_reading *reading, const mv_nifti_header *header, bool trusts_sform,
                                 mivox_geometry *geometry) {
    const char *path = reading->input.path;
    const double mm = unit_of(header);
    const mv_affine qform = qform_of(header), sform = sform_of(header);
    if (header->sform_code > 0 && place_by(&sform, mm, geometry)) {
        if (header->qform_code > 0 && mv_affine_determinant(&sform) * mv_affine_determinant(&qform) < 0)
            mv_warn(reading->context, "%s: the sform and the qform mirror each other; the sform is used",
                    path);
    } else if (header->qform_code > 0 && place_by(&qform, mm, geometry)) {
        if (header->sform_code > 0)
            mv_warn(reading->context, "%s: the sform is damaged, so the qform is used", path);
    } else if (header->sform_code > 0 || header->qform_code > 0) {
        return mv_fail(MIVOX_ERROR_DATA,
                       "the header's orientation is not finite, or its axes span no volume");
    } else if (!trusts_sform || !place_by(&sform, mm, geometry)) {
        for (int axis = 0; axis < 3; axis++)
            geometry->spacing[axis] = voxel_width(header, axis) * mm;
        geometry->spacing_known = header->pixdim[1] != 0 && isfinite(header->pixdim[1]);
        if (strcmp(header->descrip, no_spacing) != 0)
            mv_warn(reading->context, "%s holds no position or orientation: left and right are unknown",
                    path);
    }
    const double *spacing = geometry->spacing;
    if (strcmp(header->descrip, no_spacing) == 0 && spacing[0] == 1 && spacing[1] == 1 && spacing[2] == 1)
        geometry->spacing_known = 0;
    return MIVOX_OK;
}

static bool lie_apart(const mivox_geometry *a, const mivox_geometry *b) {
    const mv_affine first = mv_geometry_affine(a), second = mv_geometry_affine(b);
    for (int row = 0; row < 3; row++) {
        double most = fabs(first.m[row][3] - second.m[row][3]);
        for (int axis = 0; axis < 3; axis++)
            most += fabs(first.m[row][axis] - second.m[row][axis]) * (double)a->size[axis];
        if (most > 0.01 * fmin(a->spacing[0], a->spacing[1]))
            return true;
    }
    return false;
}

static mivox_status keep_qform(double code, const mivox_geometry *by_qform, mivox_image *image) {
    mv_affine map = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
    if (lie_apart(&image->geometry, by_qform)) {
        const mv_affine placing = mv_geometry_affine(by_qform);
        map = mv_geometry_affine(&image->geometry);
        mv_affine_invert(&map, &map);
        map = mv_affine_then(&map, &placing);
    }
    mv_text text = {0};
    mv_text_printf(&text, "%g", code);
    for (int i = 0; i < 12; i++)
        mv_text_printf(&text, " %.10g", map.m[i / 4][i % 4] + 0.0);
    const mivox_status status =
        text.failed ? mv_fail_memory() : mivox_image_set_property(image, "second-form", text.data);
    mv_text_discard(&text);
    return status;
}

mivox_status mv_nifti_take_forms(const mv_nifti_header *header, mivox_image *image) {
    const mv_affine qform = qform_of(header), sform = sform_of(header);
    mivox_geometry by_sform = image->geometry, by_qform = image->geometry;
    const bool has_sform = header->sform_code > 0 && place_by(&sform, unit_of(header), &by_sform);
    const bool has_qform = header->qform_code > 0 && place_by(&qform, unit_of(header), &by_qform);
    const double code = has_sform ? header->sform_code : has_qform ? header->qform_code : 0;
    image->meaning.space = code == 0 ? MIVOX_SPACE_UNKNOWN : (int)fmin(code - 1, MIVOX_SPACE_TEMPLATE);
    if (has_sform != has_qform)
        return mivox_image_set_property(image, "second-form", has_sform ? no_qform : no_sform);
    return has_sform && (header->qform_code != code || lie_apart(&by_sform, &by_qform))
               ? keep_qform(header->qform_code, &by_qform, image)
               : MIVOX_OK;
}

/* The qform can only rotate and mirror. It ignores a shear. */
static void set_qform(const mivox_geometry *geometry, mv_nifti_header *header) {
    double r[3][3], given[3][3]; /* [axis][row] */
    for (int axis = 0; axis < 3; axis++)
        for (int row = 0; row < 3; row++)
            r[axis][row] = given[axis][row] = geometry->direction[3 * row + axis] * to_lps[row];
    mv_normalise3(r[0]);
    mv_cross3(r[0], r[1], r[2]);
    mv_normalise3(r[2]);
    mv_cross3(r[2], r[0], r[1]);
    header->pixdim[0] = mv_dot3(r[2], given[2]) < 0 ? -1 : 1;
    /* Each row is the quaternion (w, x, y, z) times four of one of its parts: the largest is the surest. */
    const double trace = r[0][0] + r[1][1] + r[2][2];
    double products[4][4] = {{1 + trace}};
    int best = 0;
    for (int i = 0; i < 3; i++) {
        const int j = (i + 1) % 3, k = (i + 2) % 3;
        products[i + 1][i + 1] = 1 + 2 * r[i][i] - trace;
        products[0][i + 1] = products[i + 1][0] = r[j][k] - r[k][j];
        products[i + 1][j + 1] = products[j + 1][i + 1] = r[i][j] + r[j][i];
        best = products[i + 1][i + 1] > products[best][best] ? i + 1 : best;
    }
    const double scale = (products[best][0] < 0 ? -0.5 : 0.5) / sqrt(products[best][best]);
    for (int i = 0; i < 3; i++)
        header->quatern[i] = products[best][i + 1] * scale;
    for (int axis = 0; axis < 3; axis++) {
        header->pixdim[axis + 1] = geometry->spacing[axis];
        header->qoffset[axis] = geometry->origin[axis] * to_lps[axis] + 0.0;
    }
}

/* False if there is none, or the grid has since become one that it cannot describe. */
static bool find_second_form(const char *kept, mivox_geometry *geometry, double *code) {
    double numbers[13];
    mv_affine map = mv_geometry_affine(geometry), onto;
    if (!kept || mv_header_numbers("", kept, numbers, 13) || !(numbers[0] >= 1 && numbers[0] <= INT16_MAX))
        return false;
    memcpy(onto.m, numbers + 1, sizeof onto.m);
    map = mv_affine_then(&map, &onto);
    mivox_geometry moved = *geometry;
    mv_geometry_set_affine(&moved, &map);
    if (mv_geometry_check(&moved) || mv_is_sheared(&moved))
        return false;
    *geometry = moved;
    *code = numbers[0];
    return true;
}

void mv_nifti_set_place(const mv_writing *writing, mv_nifti_header *header) {
    const mivox_geometry *geometry = writing->geometry;
    const char *kept = mivox_image_property(writing->image, "second-form");
    const int space = writing->image->meaning.space;
    const mv_affine affine = mv_geometry_affine(geometry);
    for (int i = 0; i < 12; i++)
        header->srow[i] = affine.m[i / 4][i % 4] * to_lps[i / 4] + 0.0;
    header->sform_code = header->qform_code = space == MIVOX_SPACE_UNKNOWN ? 0 : space + 1;
    mivox_geometry by_qform = *geometry;
    const bool has_own_qform = header->sform_code && find_second_form(kept, &by_qform, &header->qform_code);
    set_qform(&by_qform, header);
    if (mv_is_sheared(geometry) && !has_own_qform) {
        header->qform_code = 0; /* ITK would take a qform, and misplace the slices */
        mv_warn(
            writing->context,
            "%s: ITK cannot open a sheared NIfTI file; for that, write .nrrd or put resample:spacing=0 first",
            writing->path);
    } else if (kept && strcmp(kept, no_qform) == 0) {
        header->qform_code = 0;
    } else if (kept && strcmp(kept, no_sform) == 0) {
        header->sform_code = 0;
    }
    if (!geometry->spacing_known)
        memcpy(header->descrip, no_spacing, sizeof no_spacing);
}
