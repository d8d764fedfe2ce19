/* Makes a descriptor of a user's definition. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "ops/custom/custom.h"
#include "ops/registry.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-"

enum { FIXED_PARAMS = 3, NAME_SIZE = 48 };

typedef struct registered {
    mv_op op;
    mv_param params[FIXED_PARAMS + MV_MOST_NUMBERS + 1];
    char name[NAME_SIZE], example[NAME_SIZE + MV_MOST_NUMBERS * (NAME_SIZE + 3)];
    char *summary, *halo, *parameters, *kernel;
    mivox_filter_fn cpu;
    void *user;
} registered;

static mivox_status plan(mv_stage *stage) {
    const registered *self = (const registered *)stage->op;
    mv_custom *custom = stage->state;
    custom->cpu = self->cpu;
    custom->user = self->user;
    return mv_plan_custom(stage, 0, self->kernel, self->name);
}

static mivox_status check_name(const char *name) {
    if (*name < 'a' || *name > 'z' || name[strspn(name, NAME_LETTERS)] || strlen(name) >= NAME_SIZE)
        return mv_fail(MIVOX_ERROR_ARGUMENT,
                       "'%s' is no name: use up to %d lower-case letters, digits and dashes", name,
                       NAME_SIZE - 1);
    return MIVOX_OK;
}

/* Cuts the copy of the text into names and defaults. */
static mivox_status declare_numbers(registered *self) {
    char *rest;
    int count = FIXED_PARAMS, length = mv_format(self->example, sizeof self->example, "%s", self->name),
        index;
    for (char *name = strtok_r(self->parameters, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest)) {
        char *fallback = strchr(name, '=');
        if (fallback)
            *fallback++ = '\0';
        MV_TRY(check_name(name));
        if (mv_param_find(self->params, name, &index) == MIVOX_OK)
            return mv_fail(MIVOX_ERROR_ARGUMENT, "there is already a parameter called %s", name);
        if (count == FIXED_PARAMS + MV_MOST_NUMBERS)
            return mv_fail(MIVOX_ERROR_ARGUMENT, "an operator has at most %d parameters", MV_MOST_NUMBERS);
        self->params[count++] =
            (mv_param){name, MV_PARAM_NUMBER, "a number", fallback, .required = !fallback};
        if (!fallback)
            length += mv_format(self->example + length, sizeof self->example - (size_t)length, "%c%s=1",
                                strchr(self->example, ':') ? ',' : ':', name);
    }
    for (int i = 0; i < count; i++)
        if (self->params[i].fallback)
            MV_TRY(mv_param_parse(&self->params[i], self->params[i].fallback, &(mv_value){0}));
    return MIVOX_OK;
}

static mivox_status describe(const mivox_operator *definition, registered *self) {
    mv_format(self->name, sizeof self->name, "%s", definition->name);
    self->summary = strdup(definition->summary ? definition->summary : "A registered filter");
    self->halo = strdup(definition->halo ? definition->halo : "0");
    self->parameters = strdup(definition->parameters ? definition->parameters : "");
    self->kernel = definition->kernel ? strdup(definition->kernel) : NULL;
    if (!self->summary || !self->halo || !self->parameters || (definition->kernel && !self->kernel))
        return mv_fail_memory();
    self->cpu = definition->cpu;
    self->user = definition->user;
    const mv_param fixed[FIXED_PARAMS] = {
        {"halo", MV_PARAM_LENGTHS, "how far the filter looks", self->halo, .high = INFINITY},
        MV_BORDER_PARAMS};
    memcpy(self->params, fixed, sizeof fixed);
    self->op = (mv_op){.name = self->name,
                       .summary = self->summary,
                       .details = "Registered by this program. Gives f32.",
                       .example = self->example,
                       .params = self->params,
                       .state_size = sizeof(mv_custom),
                       .plan = plan,
                       .run = mv_run_custom};
    MV_TRY(declare_numbers(self));
    return mv_op_add(&self->op);
}

mivox_status mivox_register_operator(const mivox_operator *definition) {
    MV_REQUIRE(definition);
    if (definition->struct_size < sizeof *definition)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "set the operator's struct_size to sizeof(mivox_operator)");
    MV_REQUIRE(definition->name);
    MV_TRY(check_name(definition->name));
    if (!definition->kernel && !definition->cpu)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "%s needs a kernel, a CPU function or both", definition->name);
    registered *self = calloc(1, sizeof *self);
    if (!self)
        return mv_fail_memory();
    const mivox_status status = describe(definition, self);
    if (!status)
        return MIVOX_OK;
    free(self->summary);
    free(self->halo);
    free(self->parameters);
    free(self->kernel);
    free(self);
    return mv_fail_within(status, "%s", definition->name);
}
