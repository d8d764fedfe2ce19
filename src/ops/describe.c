/* The operators' descriptors as text and as JSON. */
#include <mivox/pipeline.h>

#include "core/json.h"
#include "ops/registry.h"

static const char *const kind_names[] = {
    [MV_PARAM_NUMBER] = "number",       [MV_PARAM_INTEGER] = "integer", [MV_PARAM_FLAG] = "flag",
    [MV_PARAM_BYTES] = "bytes",         [MV_PARAM_LEVEL] = "level",     [MV_PARAM_LENGTHS] = "lengths",
    [MV_PARAM_CHOICE] = "choice",       [MV_PARAM_TEXT] = "text",       [MV_PARAM_IMAGE] = "image",
    [MV_PARAM_KERNEL] = "kernel",       [MV_PARAM_OPERAND] = "operand", [MV_PARAM_FILE] = "file",
    [MV_PARAM_TRANSFORM] = "transform", [MV_PARAM_TABLE] = "table",
};

static json_t *param_json(const mv_param *param) {
    json_t *json = json_pack("{ss ss ss? ss? sb}", "name", param->name, "kind", kind_names[param->kind],
                             "help", param->help, "default", param->fallback, "required", param->required);
    if (param->low != 0 || param->high != 0) {
        mv_json_add(&json, "minimum", mv_json_number(param->low));
        mv_json_add(&json, "maximum", mv_json_number(param->high));
    }
    if (param->choices) {
        json_t *choices = json_array();
        for (const char *const *choice = param->choices; *choice; choice++)
            mv_json_add(&choices, NULL, json_string(*choice));
        mv_json_add(&json, "choices", choices);
    }
    return json;
}

static json_t *op_json(const mv_op *op) {
    json_t *params = json_array();
    for (const mv_param *param = op->params; param->name; param++)
        mv_json_add(&params, NULL, param_json(param));
    json_t *outputs = json_array();
    for (const mv_further_output *output = op->outputs; output < op->outputs + MV_MAX_OUTPUTS && output->name;
         output++)
        mv_json_add(&outputs, NULL,
                    json_pack("{ss ss ss}", "name", output->name, "kind",
                              output->is_number ? "number" : "image", "help", output->help));
    return json_pack("{ss ss ss? ss? sb so so}", "name", op->name, "summary", op->summary, "details",
                     op->details, "example", op->example, "slabs", !op->consumes, "parameters", params,
                     "outputs", outputs);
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
    for (int i = 0; i < MV_MAX_OUTPUTS && op->outputs[i].name; i++)
        mv_text_printf(text, "%s  %-13s %s\n", i ? "" : "\nFurther outputs, for --outputs:\n",
                       op->outputs[i].name, op->outputs[i].help);
    mv_text_printf(text, "\nExample:\n  mivox filter in.nii.gz out.nii.gz %s\n", op->example);
}

mivox_status mivox_describe_operators(const char *name, mivox_text_format format, char **description) {
    MV_REQUIRE(description);
    const mv_op *named = NULL;
    if (name)
        MV_TRY(mv_op_find(name, &named));
    mv_text text = {0};
    json_t *list = format == MIVOX_JSON ? json_array() : NULL;
    for (int i = 0; i < (named ? 1 : mv_op_count()); i++) {
        const mv_op *op = named ? named : mv_op_at(i);
        if (format == MIVOX_JSON)
            mv_json_add(&list, NULL, op_json(op));
        else if (named)
            op_page(&text, op);
        else
            mv_text_printf(&text, "%-11s %s\n", op->name, op->summary);
    }
    if (format == MIVOX_JSON)
        mv_json_write(&text, list, 15);
    return mv_text_finish(&text, description);
}
