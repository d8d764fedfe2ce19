/* NIfTI-1 and NIfTI-2, in one file or as .hdr and .img, and Analyze 7.5. */
#include <string.h>

#include "core/numbers.h"
#include "io/formats/nifti_extensions.h"
#include "io/formats/nifti_meaning.h"
#include "io/formats/nifti_place.h"
#include "io/voxels/axes.h"
#include "io/voxels/notes.h"
#include "io/voxels/payload.h"
#include "io/voxels/raster.h"

static const struct {
    int code;
    mv_sample sample;
    int channels;
} datatypes[] = {{2, MIVOX_U8, 1},         {256, MIVOX_I8, 1},       {512, MIVOX_U16, 1},
                 {4, MIVOX_I16, 1},        {768, MIVOX_U32, 1},      {8, MIVOX_I32, 1},
                 {16, MIVOX_F32, 1},       {64, MIVOX_F64, 1},       {128, MIVOX_U8, 3},
                 {1024, MV_SAMPLE_I64, 1}, {1280, MV_SAMPLE_U64, 1}, {2304, MIVOX_U8, 4}};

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

static mivox_status take_raster(const mv_reading *source, const mv_nifti_header *header, mv_raster *raster) {
    MV_TRY(take_type(header, raster));
    MV_TRY(take_size(header, &raster->geometry));
    MV_TRY(mv_geometry_check(&raster->geometry));
    MV_TRY(mv_nifti_take_place(source, header, mv_find_note(&raster->notes, "space"), &raster->geometry));
    if (!(header->vox_offset >= 0 && header->vox_offset < 0x1p53))
        return mv_fail(MIVOX_ERROR_DATA, "the header puts the voxels at byte %g", header->vox_offset);
    const i64 least = header->detached ? 0 : (header->version == 2 ? MV_NIFTI2_SIZE : MV_NIFTI1_SIZE) + 4;
    const i64 offset = header->vox_offset == 0 ? least : (i64)header->vox_offset;
    if (offset < least - 4)
        return mv_fail(MIVOX_ERROR_DATA, "the header puts the voxels inside itself, at byte %g",
                       header->vox_offset);
    return mv_raster_read(source, raster, offset);
}

/* `described` holds the header, and `source` the voxels. */
static mivox_status read_voxels(const mv_reading *described, const mv_reading *source,
                                const mv_nifti_header *header, mivox_image **image) {
    mv_raster raster = {.big_endian = header->big_endian};
    mv_text label_table = {0};
    mivox_status status = mv_read_nifti_extensions(described, header, &raster.notes, &label_table);
    if (!status)
        status = take_raster(source, header, &raster);
    status = mv_raster_finish(source, &raster, status, image);
    if (!status)
        status = mv_take_label_table(&label_table, *image);
    mv_text_discard(&label_table);
    MV_TRY(status);
    MV_TRY(mv_nifti_take_forms(header, *image));
    return mv_nifti_take_meaning(header, *image);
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
        return read_voxels(reading, reading, &header, image);
    char path[MV_PATH_SIZE];
    mv_reading partner;
    MV_TRY(open_partner(reading, has_header, path, &partner));
    mivox_status status;
    if (has_header) {
        partner.gzipped &= mv_ends_with(path, ".gz"); /* bare voxels may start like a gzip file */
        status = read_voxels(reading, &partner, &header, image);
    } else if (mv_nifti_decode(partner.head, partner.head_size, &header)) {
        mv_reading voxels = *reading;
        voxels.gzipped &= mv_ends_with(reading->input.path, ".gz");
        status = read_voxels(&partner, &voxels, &header, image);
    } else {
        status = mv_fail(MIVOX_ERROR_DATA, "%s is not a NIfTI header", path);
    }
    mv_input_close(&partner.input);
    return status;
}

static mv_nifti_header header_for(const mv_writing *writing, bool detached) {
    const mivox_geometry *geometry = writing->geometry;
    mv_nifti_header header = {.version = 1,
                              .detached = detached,
                              .datatype = datatypes[writing->type].code,
                              .bitpix = 8 * (double)mivox_type_size(writing->type),
                              .dim = {geometry->dimensions, 1, 1, 1, 1, 1, 1, 1},
                              .scl_slope = 1,
                              .xyzt_units = 2 + 8 /* mm and seconds */};
    for (int axis = 0; axis < 4; axis++) {
        header.dim[axis + 1] = (double)geometry->size[axis];
        header.pixdim[axis + 1] = geometry->spacing[axis];
        if (geometry->size[axis] > INT16_MAX)
            header.version = 2;
    }
    mv_nifti_set_meaning(writing->image, &header);
    mv_nifti_set_place(writing, &header);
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

static mivox_status write_parts(mv_writing *writing, const mv_text *head, bool detached) {
    if (head->failed)
        return mv_fail_memory();
    if (detached)
        return write_pair(writing, (const u8 *)head->data, head->length);
    const mv_wrapper wrapper = mv_ends_with(writing->ending, ".gz") ? MV_GZIP : MV_PLAIN;
    return mv_write_payload(writing, &writing->output, wrapper, head->data, head->length, NULL);
}

static mivox_status write_nifti(mv_writing *writing) {
    const bool detached = strncmp(writing->ending, ".nii", 4) != 0;
    mv_nifti_header header = header_for(writing, detached);
    const bool hides_grid =
        writing->image->meaning.space == MIVOX_SPACE_UNKNOWN && mv_is_moved(writing->geometry);
    mv_text extensions = {0}, head = {0};
    mv_write_nifti_extensions(writing->image, MV_HAS_COMPONENTS | (hides_grid ? 0 : MV_HAS_SPACE),
                              &extensions);
    const size_t size = header.version == 2 ? MV_NIFTI2_SIZE : MV_NIFTI1_SIZE;
    header.vox_offset = detached ? 0 : (double)(size + 4 + extensions.length);
    u8 bytes[MV_NIFTI2_SIZE + 4] = {0};
    mv_nifti_encode(&header, bytes);
    bytes[size] = extensions.length > 0;
    mv_text_append(&head, (const char *)bytes, size + (!detached || extensions.length ? 4 : 0));
    if (extensions.length)
        mv_text_append(&head, extensions.data, extensions.length);
    head.failed |= extensions.failed;
    mivox_status status = mv_nifti_holds_ras_vectors(&header) ? mv_copy_voxels(writing) : MIVOX_OK;
    if (!status && writing->copy)
        mv_mirror_vectors(writing->type, writing->copy, mv_volume_voxels(writing->geometry));
    if (!status)
        status = write_parts(writing, &head, detached);
    mv_text_discard(&extensions);
    mv_text_discard(&head);
    return status;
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
