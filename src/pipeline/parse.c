/* Reads steps written as name:key=value,key=value and separated by spaces. */
#include <stdlib.h>
#include <string.h>

#include "core/options.h"
#include "core/patterns.h"
#include "core/text.h"
#include "ops/registry.h"
#include "pipeline/pipeline.h"

#define SPACES " \t\r\n"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

enum { NAME_SIZE = 64 };

static const char *take_name(const char *text, const char *stops, char name[NAME_SIZE]) {
    const size_t length = strcspn(text, stops);
    mv_format(name, NAME_SIZE, "%.*s", (int)mv_min((int64_t)length, NAME_SIZE), text);
    return text + length;
}

static bool starts_step(const char *text) {
    char name[NAME_SIZE];
    const mv_op *op;
    const char *after = take_name(text, ":" SPACES, name);
    return !*text || (*after == ':' && !name[strspn(name, NAME_LETTERS)]) ||
           mv_op_find(name, &op) == MIVOX_OK;
}

/* A file's name may hold commas and spaces, and ends only where a parameter or a step begins. */
static size_t file_name_length(const char *text) {
    size_t length = 0;
    for (; text[length += strcspn(text + length, "," SPACES)]; length++) {
        const char *rest = text + length + 1;
        if (text[length] == ',' ? rest[strspn(rest, NAME_LETTERS)] == '='
                                : starts_step(rest + strspn(rest, SPACES)))
            break;
    }
    return length;
}

static mivox_status take_value(const char **cursor, mv_param_kind kind, char **value) {
    const char *text = *cursor;
    const bool quoted = *text == '"' || *text == '\'';
    size_t length = strcspn(text, "," SPACES);
    if (quoted) {
        const char *closing = strchr(text + 1, *text);
        if (!closing)
            return mv_fail(MIVOX_ERROR_ARGUMENT, "the quote before %s is not closed", text + 1);
        length = (size_t)(closing - ++text);
    } else if (mv_names_a_file(kind)) {
        length = file_name_length(text);
    }
    *cursor = text + length + quoted;
    *value = strndup(text, length);
    return *value ? MIVOX_OK : mv_fail_memory();
}

static mivox_status take_parameter(const char **cursor, const mv_op *op, mivox_options *parameters) {
    char key[NAME_SIZE], *value;
    int index;
    *cursor = take_name(*cursor, "=," SPACES, key);
    if (**cursor != '=' && parameters->count && *key >= '0' && *key <= '9')
        return mv_fail(MIVOX_ERROR_ARGUMENT,
                       "a comma starts a new parameter: write decimals as 1.5, and axes as 1x1x2");
    if (**cursor != '=' && op->params->name)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "write each parameter as key=value, as in %s", op->example);
    MV_TRY(mv_param_find(op->params, key, &index));
    if (mv_options_find(parameters, key))
        return mv_fail(MIVOX_ERROR_ARGUMENT, "%s is given twice", key);
    ++*cursor;
    MV_TRY(take_value(cursor, op->params[index].kind, &value));
    const mivox_status status = mivox_options_set(parameters, key, value);
    free(value);
    return status;
}

static mivox_status take_step(mivox_context *context, mivox_pipeline *pipeline, const char **cursor) {
    char name[NAME_SIZE];
    const mv_op *op;
    mivox_options *parameters;
    *cursor = take_name(*cursor, ":" SPACES, name);
    if (strchr(name, '='))
        return mv_fail(MIVOX_ERROR_ARGUMENT,
                       "'%s' is no step: write name:key=value,key=value, without spaces", name);
    MV_TRY(mv_op_find(name, &op));
    MV_TRY(mivox_options_create(&parameters));
    mivox_status status = MIVOX_OK;
    for (char separator = ':'; !status && **cursor == separator; separator = ',') {
        ++*cursor;
        if (**cursor && !strchr(SPACES, **cursor))
            status = take_parameter(cursor, op, parameters);
    }
    status = status ? mv_fail_within(status, "%s", name)
                    : mivox_pipeline_add_step(context, pipeline, name, parameters);
    mivox_options_destroy(parameters);
    return status;
}

mivox_status mivox_pipeline_add(mivox_context *context, mivox_pipeline *pipeline, const char *steps) {
    MV_REQUIRE(context);
    MV_REQUIRE(pipeline);
    MV_REQUIRE(steps);
    const int before = pipeline->count;
    mivox_status status = MIVOX_OK;
    while (!status && *(steps += strspn(steps, SPACES)))
        status = take_step(context, pipeline, &steps);
    if (status)
        mv_pipeline_truncate(pipeline, before);
    else if (pipeline->count == before)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "a step is empty: mivox ops lists the operators");
    return status;
}
