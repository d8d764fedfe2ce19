#include "io/numbering.h"

#include <math.h>

#include "io/formats.h"

enum { MOST_FIELDS = 16 };

/* One of the numbers in a name, which may also hold a date, a channel or a depth such as 2.5. */
typedef struct field {
    int index;
    bool from_end, has_decimals;
} field;

/* NaN if the name has too few. */
static double number_in(const char *path, field wanted) {
    const char *name = mv_base_name(path), *end = name + strlen(name) - mv_format_ending_length(name);
    double numbers[MOST_FIELDS];
    int count = 0;
    for (const char *at = name; count < MOST_FIELDS && (at = strpbrk(at, "0123456789")) && at < end;) {
        size_t length = strspn(at, "0123456789");
        if (wanted.has_decimals && at + length < end && at[length] == '.')
            length += 1 + strspn(at + length + 1, "0123456789");
        char digits[64];
        mv_format(digits, sizeof digits, "%.*s", (int)length, at);
        numbers[count++] = mv_strtod(digits, NULL);
        at += length;
    }
    return wanted.index >= count ? NAN : numbers[wanted.from_end ? count - 1 - wanted.index : wanted.index];
}

/* The file after the first step that is not the least, 0 if all are equal, or -1 if the field counts nothing.
 */
static i64 find_gap(const char *const *paths, i64 count, field tried, bool *repeats) {
    double least = INFINITY;
    for (i64 i = 1; i < count; i++) {
        const double step = number_in(paths[i], tried) - number_in(paths[i - 1], tried);
        if (!(step >= 0))
            return -1;
        least = step > 0 ? fmin(least, step) : least;
    }
    for (i64 i = 1; i < count && isfinite(least); i++) {
        const double step = number_in(paths[i], tried) - number_in(paths[i - 1], tried);
        *repeats = step == 0;
        if (*repeats || step > 1.25 * least)
            return i;
    }
    return isfinite(least) ? 0 : -1;
}

mivox_status mv_check_numbering(const char *const *paths, i64 count) {
    i64 after = 0;
    bool repeats = false;
    for (int i = 0; i < 4 * MOST_FIELDS; i++) {
        bool own_repeats = false;
        const i64 gap = find_gap(paths, count, (field){i / 4, !(i & 1), i & 2}, &own_repeats);
        if (gap == 0)
            return MIVOX_OK;
        if (gap > 0 && (!after || (repeats && !own_repeats))) {
            after = gap;
            repeats = own_repeats;
        }
    }
    if (!after)
        return MIVOX_OK;
    return mv_fail(MIVOX_ERROR_DATA,
                   repeats
                       ? "%s and %s have the same slice number: keep one channel or time point, and number "
                         "its files in order"
                       : "a slice is missing between %s and %s: add it, or number the files without a gap",
                   mv_base_name(paths[after - 1]), mv_base_name(paths[after]));
}
