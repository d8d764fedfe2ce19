/* The image with less content is sampled and laid onto the other, so that a slab or a crop has all its
 * samples within the overlap. */
#include "registration/linear.h"

#include "core/memory.h"
#include "registration/ascent.h"
#include "registration/search.h"

enum { COARSE, MIDDLE, FINE, LEVELS };
enum { STARTS = 8, THOROUGH_EFFORT = 6, FEWEST_SAMPLES = 64, SHIFTS = 6 };

/* The coarsest level has about so many voxels across the content. */
#define VOXELS_ACROSS 22.0
#define PIXELS_ACROSS 48.0
/* In that level's coarseness: the blur for the search, and how far a match is pushed to judge it. */
#define SEARCH_BLUR 0.35
#define LITTLE_WAY 1.5
/* Shares of a voxel that must be above the image's floor, for it to count. */
#define LEAST_CONTENT 0.05
#define LEAST_SEARCHED_CONTENT 0.3

#define LEAST_OVERLAP 0.1
/* One head agrees by 0.3 or more across contrasts, two heads by about 0.2, and unrelated anatomy by under
 * 0.1. */
#define SURE_AGREEMENT 0.17
#define SAME_CONTRAST 0.75 /* of the likeness, counted with its sign */
#define USUAL_DEGREES 45
#define SAME_DEGREES 15
#define MOST_STRETCH 2.0

static const struct {
    int samples, poses, most_steps;
    double tolerance; /* as a share of the coarseness */
} schedule[LEVELS] = {{3072, MV_MOST_POSES, 16, 0.03}, {12288, 3, 24, 0.01}, {49152, 1, 40, 0.002}};

typedef struct fitting {
    mv_scope *scope;
    const mv_scan *scans;
    bool is_affine;
    double least_agreement;
    mv_level levels[LEVELS][2];
    mv_volume blurred[2];   /* the middle level, as smooth as the coarse one and with NaN where hidden */
    mv_samples outlines[2]; /* of those */
    int own;                /* the image that is sampled */
    mv_samples samples[LEVELS];
    mv_information information[LEVELS];
} fitting;

/* The nearest rotation, with the same shift. */
static mv_affine unstretched(const mv_affine *map) {
    mv_affine turn = *map;
    for (int round = 0; round < 20; round++) { /* Newton's iteration for the polar decomposition */
        const mv_affine inverse = mv_inverse(&turn);
        for (int i = 0; i < 9; i++)
            turn.m[i / 3][i % 3] = (turn.m[i / 3][i % 3] + inverse.m[i % 3][i / 3]) / 2;
    }
    return turn;
}

double mv_turn_degrees(const mv_affine *map) {
    const mv_affine turn = unstretched(map);
    return acos(fmax(fmin((turn.m[0][0] + turn.m[1][1] + turn.m[2][2] - 1) / 2, 1), -1)) * 180 / M_PI;
}

/* The second longest side of the content, since a slab is thin along one. */
static double breadth_of(const mv_scan *scan) {
    double sides[3];
    for (int axis = 0; axis < 3; axis++)
        sides[axis] = scan->is_flat && axis == 2
                          ? INFINITY
                          : (double)scan->geometry.size[axis] * scan->geometry.spacing[axis];
    const double middle = fmax(fmin(sides[0], sides[1]), fmin(fmax(sides[0], sides[1]), sides[2]));
    return middle * pow(fmin(2.5 * scan->filled, 1), scan->is_flat ? 0.5 : 1.0 / 3);
}

static mivox_status draw(fitting *self, int image, const mv_level *level, mv_volume values, int wanted,
                         mv_samples *samples) {
    double filled = self->scans[image].filled;
    for (int attempt = 0; attempt < 2; attempt++) { /* a mask may leave far fewer than the survey saw */
        mv_free(samples->points);
        MV_TRY(mv_draw_samples(self->scope, &level->geometry, values, filled, wanted, samples));
        if (2 * samples->count >= wanted)
            break;
        filled *= fmax(samples->count, 1) / wanted;
    }
    return samples->count >= FEWEST_SAMPLES
               ? MIVOX_OK
               : mv_fail(MIVOX_ERROR_DATA, "the %s image has too little content%s",
                         image == MV_FIXED ? "fixed" : "moving",
                         self->scans[image].mask ? " within its mask" : "");
}

static mivox_status prepare(fitting *self, const mv_level natives[2]) {
    mv_scope *scope = self->scope;
    const mv_scan *scans = self->scans;
    const double finest = fmax(mv_mean_spacing(&scans[0].geometry), mv_mean_spacing(&scans[1].geometry));
    const double coarse = fmax(fmin(breadth_of(&scans[0]), breadth_of(&scans[1])) /
                                   (scans->is_flat ? PIXELS_ACROSS : VOXELS_ACROSS),
                               finest);
    for (int image = 0; image < 2; image++) {
        self->levels[FINE][image] =
            mv_coarser_level(scope, &natives[image], coarse / (scans->is_flat ? 8 : 4));
        self->levels[MIDDLE][image] = mv_coarser_level(scope, &self->levels[FINE][image], coarse / 2);
        self->levels[COARSE][image] = mv_coarser_level(scope, &self->levels[MIDDLE][image], coarse);
        const mv_level *middle = &self->levels[MIDDLE][image];
        self->blurred[image] = mv_visible_values(
            scope, middle, mv_smoothed(scope, &middle->geometry, middle->values, SEARCH_BLUR * coarse),
            LEAST_SEARCHED_CONTENT);
        MV_TRY(
            draw(self, image, middle, self->blurred[image], 2 * MV_SEARCH_SAMPLES, &self->outlines[image]));
    }
    self->own = self->outlines[MV_MOVING].measure < 0.9 * self->outlines[MV_FIXED].measure;
    for (int level = 0; level < LEVELS; level++) {
        const mv_level *own = &self->levels[level][self->own], *other = &self->levels[level][!self->own];
        MV_TRY(draw(self, self->own, own, mv_visible_values(scope, own, own->values, LEAST_CONTENT),
                    schedule[level].samples, &self->samples[level]));
        MV_TRY(mv_information_open(&self->information[level], scope, &self->samples[level],
                                   self->outlines[self->own].centre, &other->geometry,
                                   mv_visible_values(scope, other, other->values, LEAST_CONTENT)));
    }
    return MIVOX_OK;
}

/* Whether the pose stretches or squeezes some direction beyond what two bodies differ by, or mirrors them. */
static bool is_distorted(const mv_affine *pose) {
    const mv_affine inverse = mv_inverse(pose);
    bool distorted = false;
    for (int row = 0; row < 3; row++)
        distorted |= !(fmax(mv_dot3(pose->m[row], pose->m[row]), mv_dot3(inverse.m[row], inverse.m[row])) <
                       MOST_STRETCH * MOST_STRETCH);
    return distorted;
}

/* Sorts the poses by their evidence, and drops those that reached the same peak as a better one. */
static int keep_best(const fitting *self, mv_affine *poses, mv_score *scores, int count, int most,
                     double apart) {
    int kept = 0;
    for (int i = 0; i < count && kept < most; i++) {
        int best = i, rival = 0;
        for (int k = i; k < count; k++)
            best = scores[k].evidence > scores[best].evidence ? k : best;
        const mv_affine pose = poses[best];
        const mv_score score = scores[best];
        poses[best] = poses[i];
        scores[best] = scores[i];
        while (rival < kept && mv_pose_distance(&pose, &poses[rival], &self->outlines[self->own]) > apart)
            rival++;
        if (rival == kept) {
            poses[kept] = pose;
            scores[kept++] = score;
        }
    }
    return kept;
}

static mivox_status climb(const fitting *self, int level, bool is_affine, mv_affine *poses, mv_score *scores,
                          int *count) {
    const double coarseness = self->levels[level]->coarseness;
    mv_ascent ascent = {is_affine, self->scans->is_flat, .first_step = 0.3 * coarseness,
                        .tolerance = schedule[level].tolerance * coarseness,
                        .most_steps = schedule[level].most_steps * (1 + is_affine)};
    for (int axis = 0; axis < 3; axis++)
        ascent.radius[axis] =
            fmax(sqrt(self->outlines[self->own].spread[axis][axis]), self->levels[COARSE]->coarseness);
    MV_TRY(mv_ascend(&self->information[level], &ascent, poses, scores, *count));
    const int most = level == FINE                                     ? 1
                     : level == COARSE && is_affine != self->is_affine ? 4
                                                                       : schedule[level + 1].poses;
    *count = keep_best(self, poses, scores, *count, most, coarseness);
    return MIVOX_OK;
}

/* A true match has edges that run alike, and loses that when it is pushed a little way off. Two outlines that
 * merely coincide do not. */
static mivox_status judge(const fitting *self, const mv_affine *pose, mv_linear_fit *fit) {
    const mv_information *information = &self->information[MIDDLE];
    const int shifts = self->scans->is_flat ? 4 : SHIFTS;
    mv_affine poses[1 + SHIFTS];
    mv_score scores[1 + SHIFTS];
    mv_likeness likeness[1 + SHIFTS];
    double elsewhere = 0, counted = 0;
    for (int i = 0; i <= shifts; i++) {
        double shift[3] = {0};
        if (i)
            shift[(i - 1) / 2] = LITTLE_WAY * self->levels[COARSE]->coarseness;
        const mv_affine pushed = mv_translation(shift, i % 2 ? 1 : -1);
        poses[i] = mv_affine_then(&pushed, pose);
    }
    MV_TRY(mv_information_score(information, poses, 1 + shifts, scores));
    MV_TRY(mv_information_edges(information, &self->samples[MIDDLE], poses, 1 + shifts, likeness));
    for (int i = 1; i <= shifts; i++)
        if (!isnan(likeness[i].either_way)) {
            elsewhere += likeness[i].either_way;
            counted++;
        }
    fit->agreement = fmax((likeness->either_way - elsewhere / counted) / (1 - elsewhere / counted), 0);
    fit->contrasts_differ = fabs(likeness->same_way) < SAME_CONTRAST * likeness->either_way;
    return MIVOX_OK;
}

/* Between a map of fixed to moving, and a pose. */
static mv_affine pose_of(const fitting *self, const mv_affine *map) {
    const mv_affine from_centre = mv_translation(self->outlines[self->own].centre, 1),
                    onto = self->own == MV_FIXED ? *map : mv_inverse(map);
    return mv_affine_then(&from_centre, &onto);
}

static mv_affine map_of(const fitting *self, const mv_affine *pose) {
    const mv_affine to_centre = mv_translation(self->outlines[self->own].centre, -1),
                    onto = mv_affine_then(&to_centre, pose);
    return self->own == MV_FIXED ? onto : mv_inverse(&onto);
}

/* With no effort it climbs from `start` alone. */
static mivox_status attempt(const fitting *self, const mv_affine *start, int effort, mv_linear_fit *fit) {
    const mv_affine first = pose_of(self, start);
    mv_affine poses[MV_MOST_POSES] = {self->is_affine ? first : unstretched(&first)};
    mv_score scores[MV_MOST_POSES];
    int count = effort > 1 ? MV_MOST_POSES - 1 : effort ? STARTS : 0;
    const mv_level *middle = &self->levels[MIDDLE][!self->own];
    const mv_search search = {&self->outlines[self->own],
                              &self->outlines[!self->own],
                              &middle->geometry,
                              self->blurred[!self->own],
                              self->levels[COARSE]->coarseness,
                              self->scans->is_flat,
                              self->is_affine,
                              effort};
    if (effort)
        MV_TRY(mv_search_poses(self->scope, &search, poses + 1, &count));
    count++;
    MV_TRY(climb(self, COARSE, false, poses, scores, &count));
    for (int level = self->is_affine ? COARSE : MIDDLE; level < LEVELS; level++) {
        MV_TRY(mv_progress(self->scope->context, "aligning", (level + 1.0) / (LEVELS + 1)));
        MV_TRY(climb(self, level, self->is_affine, poses, scores, &count));
    }
    const double overlapping = scores->overlap * self->samples[FINE].count;
    *fit = (mv_linear_fit){map_of(self, poses), overlapping > 0 ? scores->evidence / overlapping : 0,
                           .overlap = scores->overlap};
    return fit->overlap < LEAST_OVERLAP || is_distorted(poses) ? MIVOX_OK : judge(self, poses, fit);
}

/* Unrelated images meet at any angle, so a large turn from the headers needs more evidence. */
static double doubt_of(const mv_linear_fit *fit) {
    return mv_turn_degrees(&fit->map) > USUAL_DEGREES ? 1.4 : 1;
}

static bool is_sure(const mv_linear_fit *fit) {
    return fit->agreement >= SURE_AGREEMENT * doubt_of(fit);
}

static mivox_status try_again(const fitting *self, mv_affine start, int effort, mv_linear_fit *best) {
    mv_linear_fit fit;
    MV_TRY(attempt(self, &start, effort, &fit));
    *best = fit.agreement / doubt_of(&fit) > best->agreement / doubt_of(best) ? fit : *best;
    return MIVOX_OK;
}

/* Between two people a scalp may settle on a brain's outline, at the wrong size. */
static mivox_status try_sizes(const fitting *self, mv_linear_fit *best) {
    static const double scales[] = {1, 1.15, 0.87, 1.3};
    const mv_affine found = pose_of(self, &best->map);
    for (size_t i = self->is_affine; i < MV_COUNT(scales) && !is_sure(best); i++) {
        fitting affine = *self;
        mv_affine pose = found;
        const int axes = self->scans->is_flat ? 2 : 3;
        affine.is_affine = true;
        for (int k = 0; k < axes * axes; k++)
            pose.m[k / axes][k % axes] *= scales[i];
        MV_TRY(try_again(&affine, map_of(self, &pose), 0, best));
    }
    return MIVOX_OK;
}

static mivox_status find(fitting *self, const mv_level natives[2], const mv_affine *start,
                         mv_linear_fit *fit) {
    MV_TRY(prepare(self, natives));
    MV_TRY(attempt(self, start ? start : &MV_IDENTITY, !start, fit));
    if (!start && !is_sure(fit))
        MV_TRY(try_again(self, fit->map, THOROUGH_EFFORT, fit));
    if (fit->overlap < LEAST_OVERLAP)
        return mv_fail(MIVOX_ERROR_DATA, "the registration failed: the images do not overlap%s",
                       start ? " from the start that was given" : "");
    if (self->is_affine) {
        MV_TRY(try_sizes(self, fit));
    } else if (fit->agreement <
               self->least_agreement * doubt_of(fit)) { /* two people agree only once their sizes do */
        mv_linear_fit sized = *fit;
        MV_TRY(try_sizes(self, &sized));
        const mv_affine back = mv_inverse(&fit->map), change = mv_affine_then(&back, &sized.map);
        fit->agreement = mv_turn_degrees(&change) < SAME_DEGREES ? sized.agreement : fit->agreement;
    }
    fit->is_sure = is_sure(fit);
    if (fit->agreement < self->least_agreement * doubt_of(fit))
        return mv_fail(
            MIVOX_ERROR_DATA,
            "the registration failed: at best the images' edges agree by %.2f, and a match has %.2f or more. "
            "If they do show the same anatomy, give masks or a start, or lower --least-agreement and look at "
            "the report",
            fit->agreement, self->least_agreement * doubt_of(fit));
    return MIVOX_OK;
}

mivox_status mv_fit_linear(mv_scope *scope, const mv_scan scans[2], const mv_level natives[2], bool is_affine,
                           const mv_affine *start, double least_agreement, mv_linear_fit *fit) {
    fitting self = {scope, scans, is_affine, .least_agreement = least_agreement};
    const int mark = mv_scope_mark(scope);
    const mivox_status status = find(&self, natives, start, fit);
    mv_scope_rewind(scope, mark);
    for (int level = 0; level < LEVELS; level++)
        mv_free(self.samples[level].points);
    for (int image = 0; image < 2; image++)
        mv_free(self.outlines[image].points);
    return status;
}
