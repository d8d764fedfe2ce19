/* NIfTI-1 and NIfTI-2, in one file or as .hdr and .img, and Analyze 7.5. */
#include <string.h>

#include "core/numbers.h"
#include "io/formats/nifti_header.h"
#include "io/voxels/axes.h"
#include "io/voxels/payload.h"
#include "io/voxels/raster.h"

/* NIfTI cannot say that a spacing is a mere default, so the description does. */
static const char no_spacing[] = "mivox: spacing unknown";

static const struct {
    int code;
    mv_sample sample;
    int channels;
} datatypes[] = {{2, MIVOX_U8, 1},         {256, MIVOX_I8, 1},       {512, MIVOX_U16, 1},
                 {4, MIVOX_I16, 1},        {768, MIVOX_U32, 1},      {8, MIVOX_I32, 1},
                 {16, MIVOX_F32, 1},       {64, MIVOX_F64, 1},       {128, MIVOX_U8, 3},
                 {1024, MV_SAMPLE_I64, 1}, {1280, MV_SAMPLE_U64, 1}, {2304, MIVOX_U8, 4}};

enum { INTENT_VECTOR = 1007 };

/* NIfTI's positions are RAS. */
static const double to_lps[3] = {-1, -1, 1};

static mivox_status take_type(const mv_nifti_header *header, mv_raster *raster) {
    for (size_t i = 0; i < MV_COUNT(datatypes); i++)
        if (datatypes[i].code == header->datatype) {
            raster->sample = datatypes[i].sample;
            raster->channels = datatypes[i].channels;
            if (raster->channels == 1 && isfinite(header->scl_slope)) {
                raster->slope = header->scl_slope;
                raster->intercept = isfinite(header->scl_inter) ? header->scl_inter : 0;
            }
            return MIVOX_OK;
        }
    if (header->datatype == 32 || header->datatype == 1792 || header->datatype == 2048)
        return mv_fail_complex();
    return mv_fail(MIVOX_ERROR_UNSUPPORTED, "mivox cannot read NIfTI datatype %g", header->datatype);
}

/* The fifth axis holds the components, whose volumes follow one another. Any one other becomes the fourth. */
static mivox_status take_size(const mv_nifti_header *header, mivox_geometry *geometry) {
    if (header->dim[0] < 1 || header->dim[0] > 7)
        return mv_fail(MIVOX_ERROR_DATA, "the header declares %g dimensions", header->dim[0]);
    const int count = (int)header->dim[0];
    *geometry = mv_geometry((int)mv_clamp(count, 2, 3), 1, 1, 1);
    for (int axis = 0; axis < count; axis++) {
        const i64 size = (i64)fmax(fmin(header->dim[axis + 1], 0x1p62), -0x1p62);
        if (axis < 3) {
            geometry->size[axis] = size;
        } else if (size != 1 && !(size == 0 && !header->version)) {
            if (geometry->dimensions == 4 && (axis != 4 || mv_min(size, geometry->size[3]) < 1 ||
                                              mv_max(size, geometry->size[3]) > MV_MAX_AXIS))
                return mv_fail(MIVOX_ERROR_UNSUPPORTED, "the image has more than 4 dimensions");
            geometry->dimensions = 4;
            geometry->size[3] *= size;
        }
    }
    if (count == 4 && header->version)
        geometry->dimensions = 4;
    const int unit = (int)header->xyzt_units & 56;
    if (geometry->dimensions == 4 && header->pixdim[4] > 0 && isfinite(header->pixdim[4]))
        geometry->spacing[3] = header->pixdim[4] / (unit == 16 ? 1e3 : unit == 24 ? 1e6 : 1);
    return MIVOX_OK;
}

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

static mivox_status take_place(const mv_reading *reading, const mv_nifti_header *header,
                               mivox_geometry *geometry) {
    const char *path = reading->input.path;
    const int unit = (int)header->xyzt_units & 7;
    const double mm = unit == 1 ? 1e3 : unit == 3 ? 1e-3 : 1;
    const mv_affine qform = qform_of(header);
    mv_affine sform;
    memcpy(sform.m, header->srow, sizeof sform.m);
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
    } else {
        for (int axis = 0; axis < 3; axis++)
            geometry->spacing[axis] = voxel_width(header, axis) * mm;
        geometry->spacing_known = header->pixdim[1] != 0 && isfinite(header->pixdim[1]);
        mv_warn(reading->context, "%s holds no position or orientation: left and right are unknown", path);
    }
    const double *spacing = geometry->spacing;
    if (strcmp(header->descrip, no_spacing) == 0 && spacing[0] == 1 && spacing[1] == 1 && spacing[2] == 1)
        geometry->spacing_known = 0;
    return MIVOX_OK;
}

/* Opens the other file of a pair, plain or gzipped: the .img of a .hdr, or the reverse. */
static mivox_status open_partner(const mv_reading *reading, bool image_wanted, char path[static MV_PATH_SIZE],
                                 mv_reading *partner) {
    const char *own = reading->input.path;
    const size_t dropped = mv_format_ending_length(own);
    MV_TRY(mv_sibling_path(path, own, dropped, image_wanted ? ".img" : ".hdr"));
    char gzipped[MV_PATH_SIZE];
    MV_TRY(mv_sibling_path(gzipped, own, dropped, image_wanted ? ".img.gz" : ".hdr.gz"));
    if (mv_is_file(gzipped) && (reading->gzipped || !mv_is_file(path)))
        memcpy(path, gzipped, MV_PATH_SIZE);
    if (!mv_is_file(path))
        return mv_fail(MIVOX_ERROR_DATA, "the other file of the pair, %s, is missing", path);
    return mv_reading_open(partner, reading->context, reading->options, path);
}

static mivox_status read_voxels(const mv_reading *source, const mv_nifti_header *header,
                                mivox_image **image) {
    mv_raster raster = {.big_endian = header->big_endian};
    MV_TRY(take_type(header, &raster));
    MV_TRY(take_size(header, &raster.geometry));
    MV_TRY(mv_geometry_check(&raster.geometry));
    MV_TRY(take_place(source, header, &raster.geometry));
    if (!(header->vox_offset >= 0 && header->vox_offset < 0x1p53))
        return mv_fail(MIVOX_ERROR_DATA, "the header puts the voxels at byte %g", header->vox_offset);
    const i64 least = header->detached ? 0 : (header->version == 2 ? MV_NIFTI2_SIZE : MV_NIFTI1_SIZE) + 4;
    const i64 offset = header->vox_offset == 0 ? least : (i64)header->vox_offset;
    if (offset < least - 4)
        return mv_fail(MIVOX_ERROR_DATA, "the header puts the voxels inside itself, at byte %g",
                       header->vox_offset);
    MV_TRY(mv_raster_finish(source, &raster, mv_raster_read(source, &raster, offset), image));
    (*image)->meaning.components = header->dim[0] >= 5 && header->dim[5] > 1 ? (int)header->dim[5] : 1;
    return MIVOX_OK;
}

static bool names_image_of_pair(const char *path) {
    return mv_ends_with(path, ".img") || mv_ends_with(path, ".img.gz");
}

static bool recognise(const mv_reading *reading) {
    mv_nifti_header header;
    if (mv_nifti_decode(reading->head, reading->head_size, &header))
        return true;
    char path[MV_PATH_SIZE];
    mv_reading partner;
    if (!names_image_of_pair(reading->input.path) || open_partner(reading, false, path, &partner))
        return false;
    mv_input_close(&partner.input);
    return mv_nifti_decode(partner.head, partner.head_size, &header);
}

static mivox_status read_nifti(const mv_reading *reading, mivox_image **image) {
    mv_nifti_header header;
    const bool has_header = mv_nifti_decode(reading->head, reading->head_size, &header);
    if (has_header && !header.detached)
        return read_voxels(reading, &header, image);
    char path[MV_PATH_SIZE];
    mv_reading partner;
    MV_TRY(open_partner(reading, has_header, path, &partner));
    mivox_status status;
    if (has_header) {
        partner.gzipped &= mv_ends_with(path, ".gz"); /* bare voxels may start like a gzip file */
        status = read_voxels(&partner, &header, image);
    } else if (mv_nifti_decode(partner.head, partner.head_size, &header)) {
        mv_reading voxels = *reading;
        voxels.gzipped &= mv_ends_with(reading->input.path, ".gz");
        status = read_voxels(&voxels, &header, image);
    } else {
        status = mv_fail(MIVOX_ERROR_DATA, "%s is not a NIfTI header", path);
    }
    mv_input_close(&partner.input);
    return status;
}

/* The qform can only rotate and mirror. Gives false if the axes are sheared, which it then ignores. */
static bool set_qform(const mivox_geometry *geometry, mv_nifti_header *header) {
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
    return fabs(mv_dot3(given[0], given[1])) + fabs(mv_dot3(given[0], given[2])) +
               fabs(mv_dot3(given[1], given[2])) <
           1e-3;
}

static mv_nifti_header header_for(const mv_writing *writing, bool detached) {
    const mivox_geometry *geometry = writing->geometry;
    mv_nifti_header header = {.version = 1,
                              .detached = detached,
                              .datatype = datatypes[writing->type].code,
                              .bitpix = 8 * (double)mivox_type_size(writing->type),
                              .dim = {geometry->dimensions, 1, 1, 1, 1, 1, 1, 1},
                              .scl_slope = 1,
                              .xyzt_units = 2 + 8, /* mm and seconds */
                              .qform_code = 1,
                              .sform_code = 1};
    for (int axis = 0; axis < 4; axis++) {
        header.dim[axis + 1] = (double)geometry->size[axis];
        header.pixdim[axis + 1] = geometry->spacing[axis];
        if (geometry->size[axis] > INT16_MAX)
            header.version = 2;
    }
    if (writing->image->meaning.components > 1) {
        header.dim[0] = 5;
        header.dim[5] = writing->image->meaning.components;
        header.dim[4] /= header.dim[5];
        header.pixdim[5] = 1;
        header.intent_code = INTENT_VECTOR;
    }
    const mv_affine affine = mv_geometry_affine(geometry);
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 4; column++)
            header.srow[4 * row + column] = affine.m[row][column] * to_lps[row] + 0.0;
        header.qoffset[row] = header.srow[4 * row + 3];
    }
    if (!set_qform(geometry, &header))
        mv_warn(writing->context, "%s: only the sform holds the image's shear, and ITK ignores it",
                writing->path);
    if (!geometry->spacing_known)
        memcpy(header.descrip, no_spacing, sizeof no_spacing);
    header.vox_offset = detached ? 0 : (header.version == 2 ? MV_NIFTI2_SIZE : MV_NIFTI1_SIZE) + 4;
    return header;
}

static mivox_status write_pair(mv_writing *writing, const u8 *header, size_t header_size) {
    const bool named_image = names_image_of_pair(writing->path);
    char path[MV_PATH_SIZE];
    MV_TRY(mv_sibling_path(path, writing->path, 4, named_image ? ".hdr" : ".img"));
    MV_TRY(mv_output_open(&writing->partner, path));
    MV_TRY(mv_output_write(named_image ? &writing->partner : &writing->output, header, header_size));
    return mv_write_payload(writing, named_image ? &writing->output : &writing->partner, MV_PLAIN, NULL, 0,
                            NULL);
}

static mivox_status write_nifti(mv_writing *writing) {
    const bool detached = strncmp(writing->ending, ".nii", 4) != 0;
    const mv_nifti_header header = header_for(writing, detached);
    u8 bytes[MV_NIFTI2_SIZE + 4] = {0};
    const size_t size = (size_t)mv_nifti_encode(&header, bytes);
    if (detached)
        return write_pair(writing, bytes, size);
    const mv_wrapper wrapper = mv_ends_with(writing->ending, ".gz") ? MV_GZIP : MV_PLAIN;
    return mv_write_payload(writing, &writing->output, wrapper, bytes, size + 4, NULL);
}

const mv_file_format mv_nifti_format = {
    .name = "NIfTI",
    .endings = {".nii", ".nii.gz", ".hdr", ".img", ".hdr.gz", ".img.gz"},
    .written_endings = 4,
    .may_be_gzipped = true,
    .recognise = recognise,
    .read = read_nifti,
    .write = write_nifti,
};
