#include "io/text/table_cells.h"

#include <math.h>
#include <string.h>

#include "core/numbers.h"
#include "core/spelling.h"
#include "io/text/lines.h"

static const char digits[] = "0123456789";

static const char *padding_for(char delimiter) {
    return delimiter == '\t' ? " " : " \t";
}

/* The quote that closes a cell which starts with one, or NULL. */
static const char *closing_quote(const char *cell) {
    if (*cell != '"')
        return NULL;
    for (cell++; (cell = strchr(cell, '"')) && cell[1] == '"';)
        cell += 2;
    return cell;
}

char *mv_next_cell(char **rest, char delimiter) {
    if (!*rest)
        return NULL;
    char *cell = *rest + strspn(*rest, padding_for(delimiter));
    char *closing = (char *)closing_quote(cell);
    *rest = closing ? closing : cell;
    strsep(rest, delimiter == ' ' ? " \t" : (char[]){delimiter, 0});
    if (closing && !*mv_trim(closing + 1)) {
        char *to = cell;
        for (const char *from = cell + 1; from < closing; from += 1 + (*from == '"'))
            *to++ = *from;
        *to = '\0';
    }
    return mv_trim(cell);
}

size_t mv_record_length(const char *text, char delimiter) {
    const char ends[] = {'\n', delimiter, 0};
    for (const char *at = text;; at++) {
        at += strspn(at, padding_for(delimiter));
        const char *closing = closing_quote(at);
        if (closing && strchr(ends, closing[1 + strspn(closing + 1, " ")]))
            at = closing;
        at += strcspn(at, ends);
        if (*at == '\n' || !*at)
            return (size_t)(at - text);
    }
}

enum { KEY_SIZE = 96 };

/* The length of the first of `spellings`, ended by NULL, that `at` starts with; or 0. */
static size_t spelled(const char *at, const char *const *spellings) {
    for (; *spellings; spellings++)
        if (*at == **spellings && strncmp(at, *spellings, strlen(*spellings)) == 0)
            return strlen(*spellings);
    return 0;
}

/* The single bytes are how Excel saves these signs. */
static const char *const micro_signs[] = {"µ", "μ", "\xB5", NULL};
static const char *const primes[] = {"′", "’", "\x92", NULL};
static const char *const spaces[] = {" ", "\u00A0", "\u202F", "\u2009", "\xA0", NULL};

/* Keeps letters and digits, in lower case, with µ as u and ′ as p (µs′ is musp). */
static void make_key(const char *text, size_t length, const char *micro, char key[static KEY_SIZE]) {
    size_t size = 0;
    for (const char *at = text; at < text + length && size < KEY_SIZE - 3; at++)
        if (*at == '\'' && at > text && *text != '\'')
            key[size++] = 'p';
        else if (*at >= 'A' && *at <= 'Z')
            key[size++] = (char)(*at - 'A' + 'a');
        else if ((*at >= 'a' && *at <= 'z') || (*at >= '0' && *at <= '9'))
            key[size++] = *at;
        else if ((u8)*at < 128)
            continue;
        else if (spelled(at, micro_signs))
            size += (size_t)mv_format(key + size, 3, "%s", micro), at += spelled(at, micro_signs) - 1;
        else if (spelled(at, primes))
            key[size++] = 'p', at += spelled(at, primes) - 1;
        else if (spelled(at, spaces))
            at += spelled(at, spaces) - 1;
        else
            key[size++] = *at;
    key[size] = '\0';
}

/* The place of `text` among names parted by |, or -1. */
static int find_name(const char *names, const char *text, size_t length, const char *micro) {
    char key[KEY_SIZE], wanted[KEY_SIZE];
    make_key(text, length, micro, key);
    for (int index = 0; *key && *names; index++) {
        const size_t size = strcspn(names, "|");
        make_key(names, size, micro, wanted);
        if (strcmp(key, wanted) == 0)
            return index;
        names += size + (names[size] == '|');
    }
    return -1;
}

static double unit_factor(const char *wanted, const char *written) {
    static const struct {
        const char *wanted, *names;
        double factor;
    } units[] = {{"mm", "mm", 1},
                 {"mm", "cm", 10},
                 {"mm", "m", 1e3},
                 {"mm", "um", 1e-3},
                 {"s", "s|sec|seconds", 1},
                 {"s", "ms|msec", 1e-3},
                 {"s", "us", 1e-6},
                 {"s", "ns", 1e-9},
                 {"s", "min", 60},
                 {"1/mm", "1/mm|mm-1|mm⁻¹|per mm|inv mm|mm", 1},
                 {"1/mm", "1/cm|cm-1|cm⁻¹|per cm|inv cm|cm", 0.1},
                 {"1/mm", "1/m|m-1|m⁻¹|per m", 1e-3}};
    for (size_t i = 0; i < MV_COUNT(units); i++)
        if (strcmp(units[i].wanted, wanted) == 0 &&
            find_name(units[i].names, written, strlen(written), "u") >= 0)
            return units[i].factor;
    return 0;
}

bool mv_is_unit_of(const mv_column *column, const char *text) {
    return column->unit && strlen(text) < KEY_SIZE && unit_factor(column->unit, text) > 0;
}

int mv_match_heading(const mv_column *column, const char *heading, double *factor) {
    *factor = 1;
    if (strlen(heading) >= KEY_SIZE)
        return -1;
    for (const char *split = heading; *(split += strcspn(split, "_ /([")); split++) {
        const int index = find_name(column->names, heading, (size_t)(split - heading), "mu");
        const bool bracketed = *split == '(' || *split == '[';
        const double converted = column->unit ? unit_factor(column->unit, split) : bracketed;
        if (index >= 0 && (converted > 0 || bracketed)) {
            *factor = converted;
            return index;
        }
    }
    return find_name(column->names, heading, strlen(heading), "mu");
}

static bool is_filler(const char *text, size_t length) {
    return find_name("s|id|no|nr|num|number|index|idx|is|flag|tool|tracking", text, length, "u") >= 0;
}

/* A slip of the pen, the start of the name, or the name with a word that adds nothing. */
static bool is_near(const char *key, const char *name) {
    const size_t length = strlen(key), wanted = strlen(name);
    if (length > wanted && wanted > 2 &&
        ((strncmp(key, name, wanted) == 0 && is_filler(key + wanted, length - wanted)) ||
         (strcmp(key + length - wanted, name) == 0 && is_filler(key, length - wanted))))
        return true;
    return length > 3 && wanted > 3 &&
           (strncmp(key, name, length) == 0 || mv_edit_distance(key, name) <= (wanted < 8 ? 1 : 2));
}

static bool words_resemble(const mv_column *column, const char *heading, size_t length) {
    char key[KEY_SIZE] = "", name[KEY_SIZE];
    make_key(heading, length, "mu", key);
    const char *const lists[] = {column->names, column->resembles ? column->resembles : ""};
    for (int list = 0; list < 2; list++)
        for (const char *names = lists[list]; *names;) {
            const size_t size = strcspn(names, "|");
            make_key(names, size, "mu", name);
            /* Of the mere likenesses, only whole ones count. */
            if (list ? strcmp(key, name) == 0 || (strlen(key) > strlen(name) + 1 && is_near(key, name))
                     : is_near(key, name))
                return true;
            names += size + (names[size] == '|');
        }
    return false;
}

bool mv_heading_resembles(const mv_column *column, const char *heading) {
    if (strlen(heading) >= KEY_SIZE)
        return false;
    for (const char *split = heading; *(split += strcspn(split, "_ /([")); split++) {
        const bool is_unit =
            *split == '(' || *split == '[' || unit_factor(column->unit ? column->unit : "s", split) > 0;
        if (is_unit && words_resemble(column, heading, (size_t)(split - heading)))
            return true;
    }
    return words_resemble(column, heading, strlen(heading));
}

/* The length of a mark between thousands at `at` other than a point or comma, or 0. */
static size_t space_length(const char *at) {
    return *at == '\'' ? 1 : spelled(at, spaces) + spelled(at, primes);
}

/* The last point or comma, unless it is one of several alike, which part thousands. */
static const char *decimal_mark(const char *cell) {
    const char *mark = NULL;
    for (const char *at = cell; (at = strpbrk(at, ".,")); at++)
        mark = at;
    return mark && strchr(cell, *mark) == mark ? mark : NULL;
}

bool mv_parse_cell(const char *cell, mv_cell_number *number) {
    static const char *const blanks[] = {"", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-"};
    *number = (mv_cell_number){.value = NAN};
    for (size_t i = 0; i < MV_COUNT(blanks); i++)
        if (mv_same_text(cell, blanks[i]))
            return true;
    char plain[128];
    size_t size = 0;
    if (strlen(cell) >= sizeof plain)
        return false;
    const bool long_minus = strncmp(cell, "\xE2\x88\x92", 3) == 0;
    if (long_minus || *cell == '-' || *cell == '+') {
        plain[size++] = *cell == '+' ? '+' : '-';
        cell += long_minus ? 3 : 1;
    }
    const char *mark = decimal_mark(cell);
    const size_t lead = strspn(cell, digits);
    const bool may_group = lead >= 1 && lead <= 3 && *cell != '0';
    for (const char *at = cell; *at;) {
        const size_t gap = at == mark ? 0 : *at == '.' || *at == ',' ? 1 : space_length(at);
        if (gap && (!may_group || (mark && at > mark) || strspn(at + gap, digits) != 3))
            return false;
        if (!gap)
            plain[size++] = at == mark ? '.' : *at;
        at += gap ? gap : 1;
    }
    plain[size] = '\0';
    number->mark = mark ? *mark : '\0';
    number->doubtful = may_group && mark == cell + lead && strspn(mark + 1, digits) == 3 && !mark[4];
    return mv_parse_number(plain, &number->value) && isfinite(number->value);
}
