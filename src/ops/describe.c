/* The operators' descriptors as text and as JSON. */
#include <mivox/pipeline.h>

#include "core/text.h"
#include "ops/registry.h"

static const char *const kind_names[] = {
    [MV_PARAM_NUMBER] = "number", [MV_PARAM_INTEGER] = "integer", [MV_PARAM_FLAG] = "flag",
    [MV_PARAM_BYTES] = "bytes",   [MV_PARAM_LEVEL] = "level",     [MV_PARAM_LENGTHS] = "lengths",
    [MV_PARAM_CHOICE] = "choice", [MV_PARAM_TEXT] = "text",       [MV_PARAM_IMAGE] = "image",
    [MV_PARAM_KERNEL] = "kernel", [MV_PARAM_OPERAND] = "operand", [MV_PARAM_FILE] = "file",
};

static void json_member(mv_text *text, const char *lead, const char *key, const char *value) {
    mv_text_printf(text, "%s\"%s\": ", lead, key);
    if (value)
        mv_text_json(text, value);
    else
        mv_text_printf(text, "null");
}

static void param_json(mv_text *text, const mv_param *param) {
    json_member(text, "\n    {", "name", param->name);
    json_member(text, ", ", "kind", kind_names[param->kind]);
    json_member(text, ", ", "help", param->help);
    json_member(text, ", ", "default", param->fallback);
    mv_text_printf(text, ", \"required\": %s", param->required ? "true" : "false");
    if (param->low != 0 || param->high != 0) {
        mv_text_printf(text, ", \"minimum\": ");
        mv_text_json_number(text, param->low);
        mv_text_printf(text, ", \"maximum\": ");
        mv_text_json_number(text, param->high);
    }
    for (int i = 0; param->choices && param->choices[i]; i++)
        mv_text_printf(text, "%s\"%s\"%s", i ? ", " : ", \"choices\": [", param->choices[i],
                       param->choices[i + 1] ? "" : "]");
    mv_text_printf(text, "}");
}

static void op_json(mv_text *text, const mv_op *op) {
    json_member(text, text->length ? ",\n  {" : "[\n  {", "name", op->name);
    json_member(text, ", ", "summary", op->summary);
    json_member(text, ", ", "details", op->details);
    json_member(text, ", ", "example", op->example);
    mv_text_printf(text, ", \"slabs\": %s, \"parameters\": [", op->whole ? "false" : "true");
    for (const mv_param *param = op->params; param->name; param++) {
        param_json(text, param);
        mv_text_printf(text, "%s", param[1].name ? "," : "");
    }
    mv_text_printf(text, "]}");
}

static void op_page(mv_text *text, const mv_op *op) {
    mv_text_printf(text, "%s: %s\n\n%s\n%s", op->name, op->summary, op->details,
                   op->params->name ? "\nParameters:\n" : "");
    for (const mv_param *param = op->params; param->name; param++) {
        mv_text_printf(text, "  %-13s %s", param->name, param->help);
        for (int i = 0; param->choices && param->choices[i]; i++)
            mv_text_printf(text, "%s%s", i ? "|" : ": ", param->choices[i]);
        if (param->fallback)
            mv_text_printf(text, " (default %s)", param->fallback);
        mv_text_printf(text, "%s\n", param->required ? " (required)" : "");
    }
    mv_text_printf(text, "\nExample:\n  mivox filter in.nii.gz out.nii.gz %s\n", op->example);
}

mivox_status mivox_describe_operators(const char *name, mivox_text_format format, char **description) {
    MV_REQUIRE(description);
    const mv_op *named = NULL;
    if (name)
        MV_TRY(mv_op_find(name, &named));
    mv_text text = {0};
    for (int i = 0; i < (named ? 1 : mv_op_count()); i++) {
        const mv_op *op = named ? named : mv_op_at(i);
        if (format == MIVOX_JSON)
            op_json(&text, op);
        else if (named)
            op_page(&text, op);
        else
            mv_text_printf(&text, "%-11s %s\n", op->name, op->summary);
    }
    if (format == MIVOX_JSON)
        mv_text_printf(&text, "\n]\n");
    return mv_text_finish(&text, description);
}
