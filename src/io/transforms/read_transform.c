/* From a text such as "warp.nii.gz+inverse:affine.mat" to a transform. */
#include <string.h>

#include <mivox/io.h>

#include "core/files.h"
#include "core/numbers.h"
#include "io/formats.h"
#include "io/text/lines.h"
#include "io/transforms/transforms.h"

#define LARGEST_FILE (256 * MV_MIB)
#define BETWEEN_NUMBERS " \t\n,;"

/* What a bare matrix counts in. */
enum { FLIRT, RAS, LPS, UNSTATED };
static const char *const prefixes[] = {[FLIRT] = "flirt:", [RAS] = "ras:", [LPS] = "lps:"};

static bool parse_matrix(const char *text, mv_affine *matrix) {
    double numbers[16];
    int count = 0;
    for (char *after; *(text += strspn(text, BETWEEN_NUMBERS)); text = after) {
        if (count == 16)
            return false;
        numbers[count] = mv_strtod(text, &after);
        if (after == text || !isfinite(numbers[count++]))
            return false;
    }
    if (count < 16)
        return false;
    memcpy(matrix->m, numbers, sizeof matrix->m);
    return fabs(numbers[12]) + fabs(numbers[13]) + fabs(numbers[14]) + fabs(numbers[15] - 1) < 1e-5;
}

static mivox_status add_bare_matrix(mv_affine matrix, int space, mivox_transform *transform) {
    if (space == UNSTATED)
        return mv_fail(
            MIVOX_ERROR_DATA,
            "a bare matrix does not say what it counts in: put flirt:, ras: or lps: before its name");
    if (space == FLIRT) /* which goes from the moving image to the fixed one */
        return mv_affine_invert(&matrix, &matrix)
                   ? mv_transform_add(transform, &(mv_link){MV_LINK_FLIRT, .matrix = matrix})
                   : mv_fail(MIVOX_ERROR_DATA, "the matrix flattens space");
    const mv_affine mirror = {{{-1, 0, 0, 0}, {0, -1, 0, 0}, {0, 0, 1, 0}}};
    matrix = space == RAS ? mv_affine_chain(mirror, matrix, mirror) : matrix;
    return mv_transform_add_matrix(transform, &matrix);
}

static mivox_status add_bytes(const char *bytes, size_t size, int space, bool ends_in_mat,
                              mivox_transform *transform) {
    if (size > 4 && memcmp(bytes, "\x89HDF", 4) == 0)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED,
                       "HDF5 is not supported: take it apart with ANTs' CompositeTransformUtil "
                       "--disassemble, or save it as .tfm");
    if (size > 6 && memcmp(bytes, "MATLAB", 6) == 0)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED,
                       "this is MATLAB's own file, as from SPM, and not ITK's: save its matrix as text");
    const bool is_binary = mv_is_matlab(bytes, size);
    char *text = NULL;
    mv_affine matrix;
    if (!is_binary)
        MV_TRY(mv_text_decode(bytes, size, &text));
    const mivox_status status =
        text && parse_matrix(text, &matrix)
            ? add_bare_matrix(matrix, space == UNSTATED && ends_in_mat ? FLIRT : space, transform)
        : space != UNSTATED
            ? mv_fail(MIVOX_ERROR_DATA, "%s is for a matrix of 4 x 4, and this is none", prefixes[space])
        : text ? mv_read_itk_text(text, transform)
               : mv_read_itk_matlab(bytes, size, transform);
    free(text);
    return status;
}

static mivox_status add_file(mivox_context *context, const char *path, int space,
                             mivox_transform *transform) {
    mivox_status status;
    if (space == UNSTATED && mv_format_ending_length(path)) {
        mivox_image *field;
        MV_TRY(mivox_read(context, path, NULL, &field));
        status = mv_transform_add_vectors(transform, field, false);
        mivox_image_release(field);
    } else {
        char *bytes;
        size_t size;
        MV_TRY(mv_file_load(path, LARGEST_FILE, &bytes, &size));
        status = add_bytes(bytes, size, space, mv_ends_with(path, ".mat"), transform);
        free(bytes);
    }
    return status ? mv_fail_within(status, "%s", path) : MIVOX_OK;
}

static bool skip_prefix(char **text, const char *prefix) {
    const bool has_it = strncmp(*text, prefix, strlen(prefix)) == 0;
    *text += has_it ? strlen(prefix) : 0;
    return has_it;
}

/* A name may hold a plus itself, so the longest that is a file wins. */
static char *cut_name(char *text) {
    for (char *end = text + strlen(text); end > text; end--) {
        const char kept = *end;
        if (kept && kept != '+')
            continue;
        *end = 0;
        if (mv_is_file(text) || !strchr(text, '+'))
            return kept ? end + 1 : NULL;
        *end = kept;
    }
    return NULL;
}

static mivox_status add_all(mivox_context *context, char *text, mivox_transform *transform) {
    while (text) {
        const bool inverted = skip_prefix(&text, "inverse:");
        int space = 0;
        while (space < UNSTATED && !skip_prefix(&text, prefixes[space]))
            space++;
        const char *name = text;
        text = cut_name(text);
        mivox_transform *part;
        MV_TRY(mv_transform_new(&part));
        mivox_status status = strcmp(name, "identity") == 0 ? mv_transform_add_matrix(part, &MV_IDENTITY)
                                                            : add_file(context, name, space, part);
        if (!status)
            status = mv_transform_add_all(transform, part, inverted);
        mivox_transform_release(part);
        MV_TRY(status);
    }
    return MIVOX_OK;
}

mivox_status mv_read_image_value(mivox_context *context, const mv_value *value, mivox_image **image) {
    *image = mivox_image_retain(value->image);
    return *image || !value->given ? MIVOX_OK : mv_read_partner(context, value->text, image);
}

mivox_status mv_read_transform_value(mivox_context *context, const mv_value *value,
                                     mivox_transform **transform) {
    *transform = mivox_transform_retain(value->transform);
    if (*transform || !value->given)
        return MIVOX_OK;
    return value->image ? mivox_transform_from_field(value->image, transform)
                        : mivox_transform_read(context, value->text, NULL, transform);
}

static mivox_status place_flirt(mivox_context *context, const mv_value values[2], mv_link *link) {
    mivox_image *images[2] = {0};
    mivox_status status = MIVOX_OK;
    for (int i = 0; i < 2 && !status; i++)
        status = mv_read_image_value(context, &values[i], &images[i]);
    if (!status)
        *link = (mv_link){MV_LINK_MATRIX, .matrix = mv_place_flirt(&link->matrix, &images[0]->geometry,
                                                                   &images[1]->geometry)};
    for (int i = 0; i < 2; i++)
        mivox_image_release(images[i]);
    return status;
}

mivox_status mivox_transform_read(mivox_context *context, const char *text, const mivox_options *options,
                                  mivox_transform **transform) {
    static const mv_param params[] = {
        {"fixed", .kind = MV_PARAM_IMAGE}, {"moving", .kind = MV_PARAM_IMAGE}, {0}};
    MV_REQUIRE(context);
    MV_REQUIRE(text);
    MV_REQUIRE(transform);
    mv_value values[2];
    MV_TRY(mv_params_parse(params, options, values));
    MV_TRY(mv_transform_new(transform));
    char *copy = strdup(text);
    mivox_status status = copy ? add_all(context, copy, *transform) : mv_fail_memory();
    free(copy);
    if (!status && (*transform)->links->kind == MV_LINK_FLIRT && values[0].given && values[1].given)
        status = place_flirt(context, values, (*transform)->links);
    return mv_transform_made(status, transform);
}
