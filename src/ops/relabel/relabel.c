#include <math.h>
#include <stdlib.h>

#include "ops/common/lookup/lookup.h"
#include "ops/registry.h"

enum { TABLE, OTHERS };

static const char *const fates[] = {"keep", "drop", NULL};

static const mv_param params[] = {
    [TABLE] = {"table", MV_PARAM_TABLE, "a CSV with the columns from, to and name, or a table of names",
               .required = true},
    [OTHERS] = {"others", MV_PARAM_CHOICE, "what becomes of labels that it does not list", "keep",
                .choices = fates},
    {0},
};

typedef struct change {
    double from, to;
} change;

typedef struct relabelling {
    change *changes;
    mv_piece *pieces;
    int64_t count; /* of changes */
    mivox_image *names;
} relabelling;

static mivox_status read_changes(mv_stage *stage, relabelling *self) {
    mivox_image *table = stage->args[TABLE].image;
    const void *cells;
    self->count = table->geometry.size[1];
    if (mv_total_voxels(&table->geometry) != 2 * self->count)
        return mv_fail(MIVOX_ERROR_ARGUMENT,
                       "the table needs two numbers in each row: a label, and what it becomes");
    MV_TRY(mivox_image_voxels(table, &cells));
    if (!(self->changes = mv_stage_alloc(stage, (size_t)self->count * sizeof *self->changes)))
        return MIVOX_ERROR_MEMORY;
    for (int64_t i = 0; i < self->count; i++) {
        const change own = {mv_voxel_load(table->type, cells, 2 * i),
                            mv_voxel_load(table->type, cells, 2 * i + 1)};
        if (own.from != floor(own.from) || own.to != floor(own.to) || fabs(own.to) > INT32_MAX)
            return mv_fail(MIVOX_ERROR_DATA,
                           "labels are whole numbers below 2^31, but the table turns %.15g into %.15g",
                           own.from, own.to);
        self->changes[i] = own;
    }
    qsort(self->changes, (size_t)self->count, sizeof *self->changes, mv_compare_doubles);
    for (const change *own = self->changes + 1; own < self->changes + self->count; own++)
        if (own->from == own[-1].from && own->to != own[-1].to)
            return mv_fail(MIVOX_ERROR_DATA, "the table turns label %.0f into both %.0f and %.0f", own->from,
                           own[-1].to, own->to);
    return MIVOX_OK;
}

static const change *change_of(const relabelling *self, double from) {
    return bsearch(&from, self->changes, (size_t)self->count, sizeof *self->changes, mv_compare_doubles);
}

/* A label takes its name along, unless others join it. The table's own names come first. */
static mivox_status name_labels(const mv_stage *stage, relabelling *self) {
    const mivox_geometry point = mv_geometry(2, 1, 1, 1);
    const mivox_label *label;
    MV_TRY(mv_image_new(MIVOX_U8, &point, &self->names));
    for (size_t i = 0; (label = mivox_image_label(mv_layout_names(&stage->in), i)); i++) {
        const double from = (double)label->value;
        const change *own = change_of(self, from);
        const double to = own ? own->to : stage->args[OTHERS].integer ? 0 : from;
        bool is_joined = own && !stage->args[OTHERS].integer &&
                         mv_find_label(mv_layout_names(&stage->in), (int64_t)to) && !change_of(self, to);
        for (int64_t k = 0; k < self->count && !is_joined; k++)
            is_joined = self->changes[k].to == to && self->changes[k].from != from;
        if (to != 0 && !is_joined)
            MV_TRY(mivox_image_set_label(self->names, (int64_t)to, label->name, label->colour));
    }
    for (size_t i = 0; (label = mivox_image_label(stage->args[TABLE].image, i)); i++)
        MV_TRY(mivox_image_set_label(self->names, label->value, label->name, label->colour));
    return MIVOX_OK;
}

/* The input's type if it holds every new label, and else a wider one. A change that no voxel can meet is
 * moot. */
static mivox_type type_for(mivox_type in, const relabelling *self) {
    double least = 0, most = 0;
    for (const change *own = self->changes; own < self->changes + self->count; own++)
        if (own->from >= mv_type_lowest(in) && own->from <= mv_type_highest(in)) {
            least = fmin(least, own->to);
            most = fmax(most, own->to);
        }
    if (mv_type_is_float(in))
        return fmax(most, -least) > 0x1p24 ? MIVOX_F64 : in;
    for (mivox_type type = in; type < MIVOX_F32; type++)
        if (mv_type_lowest(type) <= fmin(least, mv_type_lowest(in)) &&
            mv_type_highest(type) >= fmax(most, mv_type_highest(in)))
            return type;
    return MIVOX_F64;
}

static mivox_status plan(mv_stage *stage) {
    relabelling *self = stage->state;
    MV_TRY(read_changes(stage, self));
    MV_TRY(name_labels(stage, self));
    if (!(self->pieces = mv_stage_alloc(stage, (2 * (size_t)self->count + 1) * sizeof *self->pieces)))
        return MIVOX_ERROR_MEMORY;
    const bool keeps = !stage->args[OTHERS].integer;
    self->pieces[0].keeps = keeps;
    for (int64_t i = 0; i < self->count; i++) {
        const change *own = &self->changes[i];
        const bool repeats = i + 1 < self->count && own[1].from == own->from;
        self->pieces[2 * i + 1] = (mv_piece){.from = own->from, .value = own->to};
        self->pieces[2 * i + 2] =
            (mv_piece){.from = repeats ? own->from : nextafter(own->from, INFINITY), .keeps = keeps};
    }
    stage->out.type = type_for(stage->in.type, self);
    stage->out.names = self->names;
    stage->tables = mv_lookup_bytes(2 * self->count + 1);
    stage->cost = 0.6;
    return MIVOX_OK;
}

static mivox_status run(const mv_task *task) {
    const relabelling *self = task->stage->state;
    return mv_look_up(task->scope, &task->in, &task->out, self->pieces, 2 * self->count + 1, 0);
}

static void release(void *state) {
    mivox_image_release(((relabelling *)state)->names);
}

const mv_op mv_relabel_op = {
    .name = "relabel",
    .summary = "Renumber, merge or name labels",
    .details =
        "All changes happen at once, so labels may swap. A label keeps its name unless others join it or the "
        "table gives another. A table of names alone, such as FreeSurfer's or ITK-SNAP's, changes no number. "
        "The type is kept if it holds the new labels, and else widened.",
    .example = "relabel:table=lobes.csv",
    .params = params,
    .gives = MV_GIVES_LABELS,
    .state_size = sizeof(relabelling),
    .plan = plan,
    .run = run,
    .release = release,
};
