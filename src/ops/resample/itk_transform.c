/* ITK's text transforms: entries of a "Transform:" line, "Parameters:" and "FixedParameters:". */
#include <math.h>
#include <string.h>

#include "core/text.h"
#include "ops/resample/resample.h"

enum { MOST_NUMBERS = 12 };

typedef struct numbers {
    double at[MOST_NUMBERS];
    int count;
    bool read;
} numbers;

typedef struct entry {
    char name[64];
    numbers moving, fixed;
} entry;

static const mv_affine identity = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};

static mv_affine rotation(int axis, double angle) {
    const int a = (axis + 1) % 3, b = (axis + 2) % 3;
    mv_affine turn = identity;
    turn.m[a][a] = turn.m[b][b] = cos(angle);
    turn.m[b][a] = sin(angle);
    turn.m[a][b] = -sin(angle);
    return turn;
}

static mv_affine euler_matrix(const double angles[3], bool zyx) {
    const mv_affine x = rotation(0, angles[0]), y = rotation(1, angles[1]), z = rotation(2, angles[2]);
    const mv_affine first = zyx ? mv_affine_then(&x, &y) : mv_affine_then(&y, &x);
    return mv_affine_then(&first, &z);
}

static mv_affine versor_matrix(const double v[3], double scale) {
    const double squared = v[0] * v[0] + v[1] * v[1] + v[2] * v[2], w = sqrt(fmax(1 - squared, 0));
    mv_affine turn = {0};
    for (int a = 0; a < 3; a++) {
        const int b = (a + 1) % 3, c = (a + 2) % 3;
        turn.m[a][a] = scale * (1 - 2 * (squared - v[a] * v[a]));
        turn.m[a][b] = scale * 2 * (v[a] * v[b] - v[c] * w);
        turn.m[b][a] = scale * 2 * (v[a] * v[b] + v[c] * w);
    }
    return turn;
}

static bool is_kind(const entry *self, const char *kind) {
    return strncmp(self->name, kind, strlen(kind)) == 0 && self->name[strlen(kind)] == '_';
}

/* The entry's matrix, and which of its parameters are the shift. */
static mivox_status matrix_of(const entry *self, int n, mv_affine *map, int *shift_at) {
    const double *p = self->moving.at;
    int count = 6;
    *map = identity;
    *shift_at = 3;
    if (is_kind(self, "AffineTransform") || is_kind(self, "MatrixOffsetTransformBase")) {
        for (int i = 0; i < n * n; i++)
            map->m[i / n][i % n] = p[i];
        *shift_at = n * n;
        count = n * n + n;
    } else if (is_kind(self, "Euler3DTransform")) {
        *map = euler_matrix(p, self->fixed.at[3] != 0);
    } else if (is_kind(self, "Euler2DTransform")) {
        *map = rotation(2, p[0]);
        *shift_at = 1;
        count = 3;
    } else if (is_kind(self, "VersorRigid3DTransform") || is_kind(self, "Similarity3DTransform")) {
        count = is_kind(self, "Similarity3DTransform") ? 7 : 6;
        *map = versor_matrix(p, count == 7 ? p[6] : 1);
    } else if (is_kind(self, "TranslationTransform")) {
        *shift_at = 0;
        count = n;
    } else if (is_kind(self, "IdentityTransform") || is_kind(self, "CompositeTransform")) {
        count = 0;
    } else {
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "%s is not supported: save it as an AffineTransform",
                       self->name);
    }
    if (self->moving.count != count)
        return mv_fail(MIVOX_ERROR_DATA, "%s has %d parameters, and needs %d", self->name, self->moving.count,
                       count);
    if (count > n && (self->fixed.count < n || self->fixed.count > n + 1))
        return mv_fail(MIVOX_ERROR_DATA, "%s needs %d fixed parameters, for its centre", self->name, n);
    return MIVOX_OK;
}

/* ITK applies the last entry of a composite first. */
static mivox_status add_entry(const entry *self, mv_affine *all) {
    const int n = mv_ends_with(self->name, "_3_3") ? 3 : mv_ends_with(self->name, "_2_2") ? 2 : 0;
    if (!n)
        return mv_fail(MIVOX_ERROR_DATA, "'%s' is no 2D or 3D transform", self->name);
    mv_affine map;
    int shift_at;
    MV_TRY(matrix_of(self, n, &map, &shift_at));
    for (int row = 0; row < n; row++) {
        map.m[row][3] = self->moving.at[shift_at + row] + self->fixed.at[row];
        for (int column = 0; column < n; column++)
            map.m[row][3] -= map.m[row][column] * self->fixed.at[column];
    }
    *all = mv_affine_then(&map, all);
    return MIVOX_OK;
}

static mivox_status read_numbers(const char *text, const char *end, numbers *list) {
    if (list->read)
        return mv_fail(MIVOX_ERROR_DATA, "the parameters are given twice");
    list->read = true;
    while ((text += strspn(text, " \t")) < end) {
        char *after;
        const double number = mv_strtod(text, &after);
        if (after == text || after > end || (after < end && !strchr(" \t", *after)) || !isfinite(number))
            return mv_fail(MIVOX_ERROR_DATA, "'%.*s' is no finite number",
                           (int)mv_min((int64_t)strcspn(text, " \t\r\n"), 40), text);
        if (list->count < MOST_NUMBERS)
            list->at[list->count] = number;
        list->count++;
        text = after;
    }
    return MIVOX_OK;
}

static const char *after_key(const char *line, const char *key) {
    return strncmp(line, key, strlen(key)) == 0 ? line + strlen(key) + strspn(line + strlen(key), " \t")
                                                : NULL;
}

mivox_status mv_parse_itk_transform(const char *text, mv_affine *transform) {
    entry current = {0};
    bool composite = false;
    *transform = identity;
    text += strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    for (const char *end, *rest; *(text += strspn(text, " \t\r\n")); text = end) {
        end = text + strcspn(text, "\r\n");
        if ((rest = after_key(text, "Transform:"))) {
            if (*current.name && !composite)
                return mv_fail(MIVOX_ERROR_DATA, "it holds several transforms that are not one composite");
            if (*current.name)
                MV_TRY(add_entry(&current, transform));
            current = (entry){0};
            mv_format(current.name, sizeof current.name, "%.*s",
                      (int)mv_min((int64_t)strcspn(rest, " \t\r\n"), 63), rest);
            composite |= is_kind(&current, "CompositeTransform");
        } else if (*current.name && (rest = after_key(text, "Parameters:"))) {
            MV_TRY(read_numbers(rest, end, &current.moving));
        } else if (*current.name && (rest = after_key(text, "FixedParameters:"))) {
            MV_TRY(read_numbers(rest, end, &current.fixed));
        } else if (*text != '#') {
            break;
        }
    }
    if (*text || !*current.name)
        return mv_fail(MIVOX_ERROR_DATA,
                       "this is not the text of an ITK transform, as in a .tfm or .txt file");
    return add_entry(&current, transform);
}
