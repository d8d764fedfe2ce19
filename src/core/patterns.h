/* File names that hold {folder}, {subfolder} or {name}, and so give each of many inputs a file of its own. */
#ifndef MV_CORE_PATTERNS_H
#define MV_CORE_PATTERNS_H

#include <string.h>

#include "core/params.h"

static inline bool mv_has_placeholder(const char *text) {
    return strstr(text, "{folder}") || strstr(text, "{subfolder}") || strstr(text, "{name}");
}

static inline bool mv_names_a_file(mv_param_kind kind) {
    return kind >= MV_PARAM_IMAGE;
}

/* Whether a parameter's file can be read only once the input is known. */
static inline bool mv_is_pattern(const mv_param *param, const mv_value *value) {
    return mv_names_a_file(param->kind) && value->given && !value->image && !value->content &&
           !value->transform && mv_has_placeholder(value->text);
}

#endif
