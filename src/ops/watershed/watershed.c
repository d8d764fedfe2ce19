#include <math.h>

#include "ops/common/convert.h"
#include "ops/common/launch.h"
#include "ops/registry.h"
#include "ops/watershed/minima.h"

MV_KERNEL_FILE(watershed);

enum { MARKERS, MASK, DEPTH };

static const mv_param params[] = {
    [MARKERS] = {"markers", MV_PARAM_IMAGE,
                 .help = "labels that the flooding starts from; by default the minima"},
    [MASK] = {"mask", MV_PARAM_IMAGE, .help = "the voxels to flood; by default all"},
    [DEPTH] = {"depth", MV_PARAM_NUMBER,
               "without markers, how much deeper than its lowest pass a minimum must be", "0",
               .high = INFINITY},
    {0},
};

typedef struct flooding {
    mv_scope *scope;
    mv_relief relief;
    int64_t count;
    mv_array markers;     /* may be empty */
    mv_array keys, links; /* for each voxel */
    mv_array list;        /* a count and then voxels: a queue, and later the basins' floors */
    u32 basins;
    mv_array sets, spills; /* for each basin */
} flooding;

static mivox_status plan(mv_stage *stage) {
    const mivox_image *markers = stage->operands[MARKERS];
    if (markers && stage->args[DEPTH].given)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "depth has no effect with markers");
    stage->out.type = markers ? markers->type : MIVOX_U32;
    stage->out.names = markers ? markers : stage->out.names;
    stage->scratch = 5 * sizeof(u32);
    stage->cost = 40;
    return mv_limit_voxels(&stage->in.geometry, 30);
}

static mv_kernel kernel(const flooding *self, const char *name) {
    return mv_kernel_get(self->scope, &mv_kernels_watershed, name, NULL);
}

static void clear_count(const flooding *self, mv_array list) {
    mv_put(self->scope, list, 0, &(u32){0}, sizeof(u32));
}

static mivox_status find_basins(flooding *self) {
    const mv_grid voxels = mv_grid_3d(self->relief.nx, self->relief.ny, self->relief.nz);
    const mv_arg keys = MV_ARRAY(self->keys), links = MV_ARRAY(self->links), list = MV_ARRAY(self->list),
                 relief = MV_VALUE(self->relief);
    mv_launch(kernel(self, "descend"), voxels, keys, MV_ARRAY(self->markers), links, relief);
    clear_count(self, self->list);
    mv_launch(kernel(self, "enter_plateaus"), voxels, keys, links, list, relief);
    for (u32 first = 0, distance = 1, end; (end = mv_word_at(self->scope, self->list, 0)) > first;
         first = end, distance++) {
        MV_TRY(mv_check_cancelled(self->scope->context));
        mv_launch(kernel(self, "cross_plateaus"), mv_items(end - first), keys, links, list, MV_U32(first),
                  MV_U32(end - first), MV_U32(distance), relief);
    }
    clear_count(self, self->list);
    mv_launch(kernel(self, "link_voxels"), voxels, keys, links, list, relief);
    mv_launch(kernel(self, "settle"), mv_items(self->count), links, MV_I64(self->count));
    self->basins = mv_word_at(self->scope, self->list, 0);
    return mv_scope_status(self->scope);
}

static mivox_status spill_basins(flooding *self) {
    mv_scope *scope = self->scope;
    self->sets = mv_words(scope, self->basins);
    self->spills = mv_words(scope, self->basins);
    const int mark = mv_scope_mark(scope), width = scope->device ? 8 : 32, side = scope->device ? 4 : 16;
    const int64_t words = mv_ceil_div(3 * self->count, 32), bricks = mv_ceil_div(self->relief.nx, width) *
                                                                     mv_ceil_div(self->relief.ny, side) *
                                                                     mv_ceil_div(self->relief.nz, side);
    const mv_array live = mv_filled_words(scope, words, 0), next = mv_words(scope, self->basins),
                   passes = mv_words(scope, 2 * (int64_t)self->basins), any = mv_words(scope, 1);
    const mv_arg links = MV_ARRAY(self->links), sets = MV_ARRAY(self->sets), basins = MV_VALUE(self->basins),
                 relief = MV_VALUE(self->relief);
    mv_launch(kernel(self, "start_basins"), mv_items(self->basins), sets, MV_ARRAY(self->spills), basins);
    if (self->basins)
        mv_launch(kernel(self, "find_edges"), mv_grid_1d(bricks, 32), MV_ARRAY(self->keys), links,
                  MV_ARRAY(live), MV_I32(width), MV_I32(side), MV_I64(bricks), relief);
    for (bool spilled = self->basins; spilled; spilled = mv_word_at(scope, any, 0)) {
        MV_TRY(mv_check_cancelled(scope->context));
        mv_fill(scope, passes, 0xFF);
        mv_fill(scope, any, 0);
        for (int round = 0; round < 2; round++)
            mv_launch(kernel(self, "find_passes"), mv_items(words), MV_ARRAY(self->keys), links, sets,
                      MV_ARRAY(live), MV_ARRAY(passes), MV_I32(round), MV_I64(words), relief);
        mv_launch(kernel(self, "spill"), mv_items(self->basins), links, sets, MV_ARRAY(passes),
                  MV_ARRAY(next), MV_ARRAY(self->spills), MV_ARRAY(any), basins, relief);
        mv_launch(kernel(self, "follow_spills"), mv_items(self->basins), MV_ARRAY(next), sets, basins);
    }
    mv_scope_rewind(scope, mark);
    return mv_scope_status(scope);
}

/* Without markers the spills make a spanning tree, which the host cuts. The sets become the result's numbers.
 */
static void number_minima(const flooding *self, double depth) {
    mv_scope *scope = self->scope, host = mv_scope_on(scope->context, NULL);
    const mv_array facts = mv_scope_alloc(scope, self->basins * sizeof(mv_basin));
    u32 *numbers = mv_words(&host, self->basins).host;
    mv_launch(kernel(self, "describe_basins"), mv_items(self->basins), MV_ARRAY(self->keys),
              MV_ARRAY(self->links), MV_ARRAY(self->list), MV_ARRAY(self->spills), MV_ARRAY(facts),
              MV_U32(self->basins), MV_VALUE(self->relief));
    const mv_basin *basins = mv_fetched(scope, &host, facts);
    if (basins && mv_scope_note(scope, mv_flood_from_minima(basins, self->basins, depth, numbers)))
        mv_put(scope, self->sets, 0, numbers, self->basins * sizeof(u32));
    mv_scope_close(&host);
}

static mivox_status run(const mv_task *task) {
    mv_scope *scope = task->scope;
    const mv_volume *in = &task->in, *markers = &task->operands[MARKERS], *mask = &task->operands[MASK];
    const mv_volume heights = mv_converted(scope, in, MIVOX_F32);
    flooding self = {scope,
                     {(int)in->nx, (int)in->ny, (int)in->nz, (int)markers->type, (int)mask->type},
                     mv_voxel_count(in),
                     .markers = mv_array_of(markers)};
    self.keys = in->type == MIVOX_F32 ? mv_words(scope, self.count) : mv_array_of(&heights);
    self.links = mv_words(scope, self.count);
    self.list = mv_words(scope, self.count + 1);
    mv_launch(kernel(&self, "order_heights"), mv_items(self.count), MV_VOXELS(heights), MV_VOXELS(*mask),
              MV_ARRAY(self.keys), MV_I64(self.count), MV_VALUE(self.relief));
    MV_TRY(find_basins(&self));
    MV_TRY(spill_basins(&self));
    if (!task->stage->operands[MARKERS] && self.basins)
        number_minima(&self, task->stage->args[DEPTH].number);
    mv_launch(kernel(&self, "paint_basins"), mv_items(self.count), MV_ARRAY(self.links), MV_ARRAY(self.sets),
              MV_ARRAY(self.markers), MV_VOXELS(task->out), MV_I32(mivox_type_size(task->out.type)),
              MV_I64(self.count));
    return mv_scope_status(scope);
}

const mv_op mv_watershed_op = {
    .name = "watershed",
    .summary = "Flood a relief from markers, or from its minima",
    .details =
        "As skimage.segmentation.watershed, by faces and with heights in f32. A plateau is parted by "
        "distance, "
        "and ties fall the same way on every device, though not always scikit-image's. The result has the "
        "markers' type and names; without markers it is u32, from 1 in the order of the minima. NaN, and "
        "what "
        "no marker reaches, is 0.",
    .example = "watershed:depth=10",
    .params = params,
    .operands = {{MARKERS, MV_SAME_GRID}, {MASK, MV_SAME_GRID}},
    .gives = MV_GIVES_LABELS,
    .consumes = MV_SPACE,
    .plan = plan,
    .run = run,
};
