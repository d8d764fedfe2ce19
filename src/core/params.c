#include "core/params.h"

#include <math.h>
#include <string.h>

#include "core/numbers.h"
#include "core/options.h"
#include "core/text.h"

mivox_status mv_fail_unknown(const char *what, const char *typed, const char *const *names, size_t count) {
    const char *nearest = mivox_nearest_name(typed, names, count);
    if (nearest)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "unknown %s '%s': did you mean '%s'?", what, typed, nearest);
    if (count == 0)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "unknown %s '%s': there are none to set", what, typed);
    mv_text list = {0};
    for (size_t i = 0; i < count; i++)
        mv_text_printf(&list, "%s%s", i == 0 ? "" : i + 1 < count ? ", " : " or ", names[i]);
    mv_set_message("unknown %s '%s': use %s", what, typed, list.failed ? "another" : list.data);
    mv_text_discard(&list);
    return MIVOX_ERROR_ARGUMENT;
}

mivox_status mv_param_find(const mv_param *params, const char *name, int *index) {
    const char *names[MV_MAX_PARAMS];
    int count = 0;
    for (*index = 0; params[count].name; count++) {
        names[count] = params[count].name;
        if (strcmp(name, names[count]) == 0) {
            *index = count;
            return MIVOX_OK;
        }
    }
    return mv_fail_unknown("parameter", name, names, (size_t)count);
}

bool mv_next_item(const char **list, char item[static 256]) {
    if (!*list)
        return false;
    const size_t length = strcspn(*list, "/,");
    mv_format(item, 256, "%.*s", (int)mv_min((int64_t)length, 255), *list);
    *list = (*list)[length] ? *list + length + 1 : NULL;
    return true;
}

static mivox_status refuse(const mv_param *param, const char *text, const char *wanted) {
    return mv_fail(MIVOX_ERROR_ARGUMENT, "%s must be %s, not '%s'", param->name, wanted, text);
}

static mivox_status check_range(const mv_param *param, const char *text, double number) {
    if ((param->low == 0 && param->high == 0) || (number >= param->low && number <= param->high))
        return MIVOX_OK;
    char wanted[80];
    if (isinf(param->high))
        mv_format(wanted, sizeof wanted, "at least %.16g", param->low);
    else
        mv_format(wanted, sizeof wanted, "from %.16g to %.16g", param->low, param->high);
    return refuse(param, text, wanted);
}

/* Parses the first `length` characters as one finite number. */
static bool parse_part(const char *text, size_t length, double *number) {
    char part[64] = "";
    if (length >= sizeof part)
        return false;
    memcpy(part, text, length);
    return mv_parse_number(part, number) && isfinite(*number);
}

/* The millimetres in the unit that ends the text, or 0 for none. Shortens `length` by the unit. */
static double strip_unit(const char *text, size_t *length) {
    static const struct {
        const char *name;
        double mm;
    } units[] = {{"mm", 1}, {"um", 1e-3}, {"\xC2\xB5m", 1e-3}, {"\xCE\xBCm", 1e-3}, {"cm", 10}};
    for (size_t i = 0; i < MV_COUNT(units); i++) {
        const size_t size = strlen(units[i].name);
        if (*length > size && strncasecmp(text + *length - size, units[i].name, size) == 0) {
            *length -= size;
            return units[i].mm;
        }
    }
    return 0;
}

static mivox_status parse_lengths(const mv_param *param, const char *text, mv_lengths *lengths) {
    static const char wanted[] = "a length such as 2, 1.5mm or 2x2x0";
    double units[3] = {0};
    for (const char *part = text; part; lengths->count++) {
        size_t length = strcspn(part, "xX");
        const char *next = part[length] ? part + length + 1 : NULL;
        if (lengths->count == 3)
            return refuse(param, text, wanted);
        units[lengths->count] = strip_unit(part, &length);
        if (!parse_part(part, length, &lengths->along[lengths->count]))
            return refuse(param, text, wanted);
        part = next;
    }
    const double last_unit = units[lengths->count - 1];
    lengths->physical = last_unit > 0;
    for (int axis = 0; axis < lengths->count; axis++) {
        if (units[axis] > 0 && !lengths->physical)
            return refuse(param, text, "written with its unit at the end, as in 1x1x2.5mm");
        if (lengths->physical)
            lengths->along[axis] *= units[axis] > 0 ? units[axis] : last_unit;
        MV_TRY(check_range(param, text, lengths->along[axis]));
    }
    if (lengths->count == 1)
        lengths->along[1] = lengths->along[2] = lengths->along[0];
    return MIVOX_OK;
}

static mivox_status parse_bytes(const mv_param *param, const char *text, mv_value *value) {
    static const char prefixes[] = "KkMmGgTt";
    const size_t digits = strspn(text, "0123456789.");
    const char *unit = text + digits, *prefix = *unit ? strchr(prefixes, *unit) : NULL;
    unit += prefix != NULL;
    if (!parse_part(text, digits, &value->number) ||
        !(!*unit || mv_same_text(unit, "B") || (prefix && mv_same_text(unit, "iB"))))
        return refuse(param, text, "an amount of memory such as 512M or 2G");
    value->number = ldexp(value->number, prefix ? 10 * (int)((prefix - prefixes) / 2 + 1) : 0);
    value->integer = (int64_t)fmin(value->number, 0x1p62);
    return MIVOX_OK;
}

static mivox_status parse_choice(const char *name, const char *const *choices, const char *text,
                                 int64_t *index) {
    for (*index = 0; choices[*index]; ++*index)
        if (mv_same_text(text, choices[*index]))
            return MIVOX_OK;
    return mv_fail_unknown(name, text, choices, (size_t)*index);
}

mivox_status mv_param_parse(const mv_param *param, const char *text, mv_value *value) {
    static const char *const flags[] = {"0", "1", "false", "true", "no", "yes", NULL};
    *value = (mv_value){.present = true, .text = text};
    switch (param->kind) {
    case MV_PARAM_LEVEL:
        value->percent = mv_ends_with(text, "%");
        if (!value->percent)
            break;
        if (!parse_part(text, strlen(text) - 1, &value->number) || value->number < 0 || value->number > 100)
            return refuse(param, text, "a number, or a percentile from 0% to 100%");
        return MIVOX_OK;
    case MV_PARAM_NUMBER:
        break;
    case MV_PARAM_INTEGER:
        /* Past 2^53 a double would round the number without a word. */
        if (!mv_parse_number(text, &value->number) || value->number != floor(value->number) ||
            fabs(value->number) >= 0x1p53)
            return refuse(param, text, "a whole number below 2^53");
        value->integer = (int64_t)value->number;
        return check_range(param, text, value->number);
    case MV_PARAM_FLAG:
        if (parse_choice(param->name, flags, text, &value->integer))
            return refuse(param, text, "1 or 0");
        value->integer %= 2;
        return MIVOX_OK;
    case MV_PARAM_BYTES:
        return parse_bytes(param, text, value);
    case MV_PARAM_LENGTHS:
        return parse_lengths(param, text, &value->lengths);
    case MV_PARAM_CHOICE:
        return parse_choice(param->name, param->choices, text, &value->integer);
    case MV_PARAM_TEXT:
        return MIVOX_OK;
    case MV_PARAM_OPERAND:
        mv_parse_number(text, &value->number);
        return *text ? MIVOX_OK : refuse(param, text, "a file name or a number");
    case MV_PARAM_IMAGE:
    case MV_PARAM_KERNEL:
    case MV_PARAM_FILE:
    case MV_PARAM_TRANSFORM:
    case MV_PARAM_TABLE:
        return *text ? MIVOX_OK : refuse(param, text, "a file name");
    }
    if (!mv_parse_number(text, &value->number))
        return refuse(param, text, "a number");
    return check_range(param, text, value->number);
}

static mivox_status parse_option(const mv_param *param, const mv_option *option, mv_value *value) {
    const mv_param_kind kind = param->kind;
    if (option->image && kind != MV_PARAM_IMAGE && kind != MV_PARAM_KERNEL && kind != MV_PARAM_OPERAND &&
        kind != MV_PARAM_TRANSFORM && kind != MV_PARAM_TABLE)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "%s cannot be an image", param->name);
    if (option->transform && kind != MV_PARAM_TRANSFORM)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "%s cannot be a transform", param->name);
    MV_TRY(mv_param_parse(param, option->text, value));
    value->transform = option->transform;
    value->given = true;
    value->image = option->image;
    return MIVOX_OK;
}

mivox_status mv_params_parse(const mv_param *params, const mivox_options *options, mv_value *values) {
    for (int i = 0, index; options && i < options->count; i++)
        MV_TRY(mv_param_find(params, options->entries[i].name, &index));
    for (int i = 0; params[i].name; i++) {
        const mv_option *option = mv_options_find(options, params[i].name);
        values[i] = (mv_value){0};
        if (option)
            MV_TRY(parse_option(&params[i], option, &values[i]));
        else if (params[i].fallback)
            MV_TRY(mv_param_parse(&params[i], params[i].fallback, &values[i]));
        else if (params[i].required)
            return mv_fail(MIVOX_ERROR_ARGUMENT, "%s is missing: give %s", params[i].name, params[i].help);
    }
    return MIVOX_OK;
}
