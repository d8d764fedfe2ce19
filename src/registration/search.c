#include "registration/search.h"

#include <stdlib.h>

#include "core/random.h"

MV_KERNEL_FILE(information);

enum { FIRST_POSES = 24576, FLAT_POSES = 6144, ROUNDS = 4, FIRST_KEPT = 96, OFFSPRING = 32 };

/* Half the first poses lie within this of the headers' orientation, and the rest anywhere. */
#define USUAL_RADIANS 1.35

typedef struct candidate {
    f32 score;
    int index;
} candidate;

typedef struct breeder {
    mv_scope *scope;
    const mv_search *search;
    u64 random;
    int sample_count, capacity;
    mv_array samples, bins, maps, scores;
    /* On the host. */
    mv_affine *poses, *kept;
    mv_map *host_maps;
    f32 *host_scores;
    candidate *ranked;
} breeder;

/* From -1 to 1. The seed is fixed, so a run repeats. */
static double draw(breeder *self) {
    return (double)(i64)mv_random_bits(0, ++self->random) * 0x1p-63;
}

static void draw_in_ball(breeder *self, double radius, double vector[3]) {
    do
        for (int axis = 0; axis < 3; axis++)
            vector[axis] = draw(self);
    while (mv_dot3(vector, vector) > 1);
    for (int axis = 0; axis < 3; axis++)
        vector[axis] *= radius;
}

static mv_affine draw_turn(breeder *self, double radians) {
    double vector[3] = {0, 0, radians * draw(self)};
    if (!self->search->is_flat)
        draw_in_ball(self, radians, vector);
    return mv_rotation(vector);
}

static double variance_along(const double spread[3][3], const double direction[3]) {
    double sum = 0;
    for (int a = 0; a < 3; a++)
        sum += direction[a] * mv_dot3(spread[a], direction);
    return sum;
}

double mv_pose_distance(const mv_affine *a, const mv_affine *b, const mv_samples *samples) {
    double sum = 0;
    for (int row = 0; row < 3; row++) {
        double gap[4];
        for (int k = 0; k < 4; k++)
            gap[k] = a->m[row][k] - b->m[row][k];
        sum += variance_along(samples->spread, gap) + gap[3] * gap[3];
    }
    return sqrt(sum);
}

/* The centres of mass lie apart by as much as one image is longer than the other along each of its axes: a
 * slab can be anywhere in a head. Two different crops can each be short, so some poses stray further. */
static mv_affine first_pose(breeder *self, int index) {
    const mv_search *search = self->search;
    mv_affine pose = draw_turn(self, index % 2 ? M_PI : USUAL_RADIANS);
    const double stray = index % 8 < 6 ? 0.15 : 0.6;
    for (int row = 0; row < 3; row++)
        pose.m[row][3] = search->other->centre[row];
    for (int axis = 0; axis < (search->is_flat ? 2 : 3); axis++) {
        const double along[3] = {pose.m[0][axis], pose.m[1][axis], pose.m[2][axis]};
        const double other = sqrt(variance_along(search->other->spread, along)),
                     own = sqrt(search->own->spread[axis][axis]);
        const double shift = draw(self) * (2 * fabs(other - own) + stray * fmax(other, own));
        for (int row = 0; row < 3; row++)
            pose.m[row][3] += shift * along[row];
    }
    return pose;
}

static mv_affine offspring_of(breeder *self, const mv_affine *parent, double reach) {
    const mv_search *search = self->search;
    const double(*spread)[3] = search->own->spread, radius = sqrt(spread[0][0] + spread[1][1] + spread[2][2]);
    mv_affine change = draw_turn(self, 1.2 * reach / radius);
    const double scale = search->scales ? 1 + 0.25 * reach / radius * draw(self) : 1;
    const int axes = search->is_flat ? 2 : 3;
    double shift[3];
    draw_in_ball(self, reach, shift);
    for (int row = 0; row < axes; row++) {
        change.m[row][3] = shift[row];
        for (int column = 0; column < axes; column++)
            change.m[row][column] *= scale;
    }
    return mv_affine_then(&change, parent);
}

static int best_first(const void *a, const void *b) {
    const candidate *first = a, *second = b;
    return first->score != second->score ? (first->score < second->score ? 1 : -1)
                                         : first->index - second->index;
}

static mivox_status score_poses(breeder *self, int count) {
    const mv_affine to_voxels = mv_to_voxels(self->search->geometry);
    const mv_size size = mv_size_of(self->search->geometry);
    for (int i = 0; i < count; i++)
        self->host_maps[i] = mv_map_of(mv_affine_then(&self->poses[i], &to_voxels));
    mv_put(self->scope, self->maps, 0, self->host_maps, (size_t)count * sizeof(mv_map));
    mv_launch(mv_kernel_get(self->scope, &mv_kernels_information, "score_poses", NULL),
              mv_grid_1d(64 * (int64_t)count, 64), MV_ARRAY(self->samples), MV_ARRAY(self->bins),
              MV_ARRAY(self->maps), MV_ARRAY(self->scores), MV_I32(self->sample_count), MV_VALUE(size));
    mv_get(self->scope, self->host_scores, self->scores, 0, (size_t)count * sizeof(f32));
    return mv_scope_status(self->scope);
}

/* Keeps the best that lie `apart` from every better one, and says how many. */
static int keep_best(breeder *self, int count, int most, double apart) {
    double mean = 0;
    for (int i = 0; i < count; i++)
        mean += self->host_scores[i] / count;
    for (int narrowing = 0; count > 64 * most && narrowing < 2;
         narrowing++) { /* spares sorting the hopeless */
        double sum = 0, above = 0;
        for (int i = 0; i < count; i++) {
            sum += self->host_scores[i] >= mean ? self->host_scores[i] : 0;
            above += self->host_scores[i] >= mean;
        }
        mean = above > 16 * most ? sum / above : mean;
    }
    int ranked = 0, kept = 0;
    for (int i = 0; i < count; i++)
        if (self->host_scores[i] >= (f32)mean * 0.999F)
            self->ranked[ranked++] = (candidate){self->host_scores[i], i};
    qsort(self->ranked, (size_t)ranked, sizeof *self->ranked, best_first);
    for (int i = 0; i < ranked && kept < most; i++) {
        const mv_affine *pose = &self->poses[self->ranked[i].index];
        int rival = 0;
        while (rival < kept && mv_pose_distance(pose, &self->kept[rival], self->search->own) > apart)
            rival++;
        if (rival == kept)
            self->kept[kept++] = *pose;
    }
    return kept;
}

static mivox_status breed(breeder *self, mv_affine *best, int *best_count) {
    const mv_search *search = self->search;
    int count = (search->is_flat ? FLAT_POSES : FIRST_POSES) * search->effort,
        most = FIRST_KEPT * search->effort;
    for (int i = 0; i < count; i++)
        self->poses[i] = first_pose(self, i);
    double reach = 2 * search->coarseness;
    for (int round = 0; round < ROUNDS; round++, reach *= 0.7, most = most * 2 / 3) {
        MV_TRY(score_poses(self, count));
        count = keep_best(self, count, most, 1.5 * search->coarseness) * OFFSPRING;
        for (int i = 0; i < count; i++)
            self->poses[i] = i % OFFSPRING ? offspring_of(self, &self->kept[i / OFFSPRING], reach)
                                           : self->kept[i / OFFSPRING];
    }
    MV_TRY(score_poses(self, count));
    *best_count = keep_best(self, count, *best_count, 2 * search->coarseness);
    for (int i = 0; i < *best_count; i++)
        best[i] = self->kept[i];
    return MIVOX_OK;
}

/* Halfway between bins of equal width and bins of equal counts, so that neither a few bright voxels nor a
 * large even region takes them all. */
static mv_bin_edges edges_of(const mv_samples *samples) {
    enum { LEVELS = 256 };
    int counts[LEVELS] = {0}, filled = 0;
    for (int i = 0; i < samples->count; i++)
        filled += !counts[mv_clamp((int)(samples->points[i].value * LEVELS), 0, LEVELS - 1)]++;
    mv_bin_edges edges = {{1, 1, 1, 1, 1, 1, 1}};
    double share = 0;
    for (int level = 0, edge = 0; level < LEVELS; level++) {
        share += 0.5 * counts[level] / samples->count + 0.5 * (counts[level] > 0) / filled;
        for (; edge < MV_SEARCH_BINS - 1 && share * MV_SEARCH_BINS >= edge + 1; edge++)
            edges.at[edge] = (f32)(level + 1) / LEVELS;
    }
    return edges;
}

mivox_status mv_search_poses(mv_scope *scope, const mv_search *search, mv_affine *poses, int *count) {
    breeder self = {scope, search, .sample_count = (int)mv_min(search->own->count, MV_SEARCH_SAMPLES),
                    .capacity = FIRST_POSES * search->effort};
    const int mark = mv_scope_mark(scope);
    const size_t capacity = (size_t)self.capacity;
    const int64_t voxels = mv_voxel_count(&search->values);
    const mv_bin_edges own_edges = edges_of(search->own), other_edges = edges_of(search->other);
    self.samples = mv_upload_samples(scope, search->own, self.sample_count, search->own->centre, &own_edges);
    self.bins = mv_scope_alloc(scope, (size_t)voxels + 1); /* the last stands for everything outside */
    mv_fill(scope, self.bins, MV_SEARCH_BINS);
    mv_launch(mv_kernel_get(scope, &mv_kernels_information, "sort_into_bins", NULL), mv_grid_1d(voxels, 256),
              MV_VOXELS(search->values), MV_ARRAY(self.bins), MV_I64(voxels), MV_VALUE(other_edges));
    self.maps = mv_scope_alloc(scope, capacity * sizeof(mv_map));
    self.scores = mv_scope_alloc(scope, capacity * sizeof(f32));
    mv_scope host = mv_scope_on(scope->context, NULL);
    self.poses = mv_scope_alloc(&host, capacity * sizeof *self.poses).host;
    self.kept = mv_scope_alloc(&host, (size_t)(FIRST_KEPT * search->effort) * sizeof *self.kept).host;
    self.host_maps = mv_scope_alloc(&host, self.maps.bytes).host;
    self.host_scores = mv_scope_alloc(&host, self.scores.bytes).host;
    self.ranked = mv_scope_alloc(&host, capacity * sizeof *self.ranked).host;
    const mivox_status status = host.failure ? host.failure : breed(&self, poses, count);
    mv_scope_close(&host);
    mv_scope_rewind(scope, mark);
    return status;
}
