#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "ops/common/lookup/lookup.h"
#include "ops/registry.h"

static const mv_param params[] = {
    {"labels", MV_PARAM_TEXT, "the numbers, ranges or names to keep, such as 1/5/10-14/liver",
     .required = true},
    {0},
};

typedef struct range {
    double first, last;
} range;
typedef MV_LIST(range) ranges;

typedef struct selection {
    mv_piece *pieces;
    int64_t count;
} selection;

static mivox_status add_named(const mivox_image *names, const char *item, ranges *kept) {
    const size_t count = names ? names->label_count : 0;
    const int64_t before = kept->count;
    if (!count)
        return mv_fail(MIVOX_ERROR_ARGUMENT,
                       "'%s' is no whole number or range, and these labels have no names", item);
    for (const mivox_label *label = names->labels; label < names->labels + count; label++)
        if (*item && mv_same_text(item, label->name))
            MV_TRY(MV_APPEND(*kept, (range){(double)label->value, (double)label->value}));
    if (kept->count > before)
        return MIVOX_OK;
    const char **known = (const char **)calloc(count, sizeof *known);
    if (!known)
        return mv_fail_memory();
    for (size_t i = 0; i < count; i++)
        known[i] = names->labels[i].name;
    const mivox_status status = mv_fail_unknown("label", item, known, count);
    free((void *)known);
    return status;
}

static mivox_status list_ranges(const mv_stage *stage, ranges *kept) {
    char item[256], *rest;
    for (const char *list = stage->args->text; mv_next_item(&list, item);) {
        range own;
        own.first = own.last = mv_strtod(item, &rest);
        const bool is_number =
            rest != item && (!*rest || (*rest == '-' && mv_parse_number(rest + 1, &own.last)));
        if (is_number && own.first == floor(own.first) && own.last == floor(own.last) &&
            own.first <= own.last)
            MV_TRY(MV_APPEND(*kept, own));
        else
            MV_TRY(add_named(mv_layout_names(&stage->in), item, kept));
    }
    return MIVOX_OK;
}

static mivox_status make_pieces(mv_stage *stage, ranges *kept) {
    selection *self = stage->state;
    if (!(self->pieces = mv_stage_alloc(stage, (2 * (size_t)kept->count + 1) * sizeof *self->pieces)))
        return MIVOX_ERROR_MEMORY;
    if (kept->count)
        qsort(kept->items, (size_t)kept->count, sizeof *kept->items, mv_compare_doubles);
    self->count = 1;
    for (int64_t i = 0; i < kept->count;) {
        self->pieces[self->count++] = (mv_piece){.from = kept->items[i].first, .keeps = true};
        double last = kept->items[i].last;
        for (; i < kept->count && kept->items[i].first <= last; i++)
            last = fmax(last, kept->items[i].last);
        self->pieces[self->count++] = (mv_piece){.from = nextafter(last, INFINITY)};
    }
    stage->tables = mv_lookup_bytes(self->count);
    return MIVOX_OK;
}

static mivox_status plan(mv_stage *stage) {
    ranges kept = {0};
    mivox_status status = list_ranges(stage, &kept);
    if (!status)
        status = make_pieces(stage, &kept);
    MV_DISCARD(kept);
    if (stage->out.meaning.holds != MIVOX_HOLDS_MASK)
        stage->out.meaning.holds = MIVOX_HOLDS_LABELS;
    stage->cost = 0.6;
    return status;
}

static mivox_status run(const mv_task *task) {
    const selection *self = task->stage->state;
    return mv_look_up(task->scope, &task->in, &task->out, self->pieces, self->count, 0);
}

const mv_op mv_select_op = {
    .name = "select",
    .summary = "Keep some labels",
    .details = "The others become 0. Keeps the type, and the labels' numbers and names. Add threshold:low=1 "
               "for a mask.",
    .example = "select:labels=1/5",
    .params = params,
    .gives = MV_GIVES_OWN_VOXELS,
    .state_size = sizeof(selection),
    .plan = plan,
    .run = run,
};
