/* BFGS within a trust radius. It steers by the gradient alone: the value jumps as samples enter and leave the
 * overlap, which would stall a line search and pull the peak aside. */
#include "registration/ascent.h"

#include <string.h>

enum { MOST = 12 };

typedef struct climber {
    double step[MOST], gradient[MOST];
    double inverse[MOST][MOST]; /* of the curvature */
    double trusted;             /* mm */
    bool has_curvature, done;
} climber;

static double dot(const double *a, const double *b) {
    double sum = 0;
    for (int i = 0; i < MOST; i++)
        sum += a[i] * b[i];
    return sum;
}

static double whole_radius(const mv_ascent *ascent) {
    return sqrt(mv_dot3(ascent->radius, ascent->radius) * 2 / 3);
}

/* The first three are the shift; then come a rotation, or all nine of the matrix. */
static void gradient_of(const mv_ascent *ascent, const mv_affine *pose, const mv_score *score,
                        double *gradient) {
    const int axes = ascent->is_flat ? 2 : 3;
    memset(gradient, 0, MOST * sizeof *gradient);
    for (int a = 0; a < axes; a++) {
        gradient[a] = score->gradient[a][3];
        for (int b = 0; b < axes && ascent->is_affine; b++)
            gradient[3 + 3 * a + b] = score->gradient[a][b] / ascent->radius[b];
    }
    for (int a = ascent->is_flat ? 2 : 0; a < 3 && !ascent->is_affine; a++) {
        const int b = (a + 1) % 3, c = (a + 2) % 3;
        gradient[3 + a] =
            (mv_dot3(score->gradient[c], pose->m[b]) - mv_dot3(score->gradient[b], pose->m[c])) /
            whole_radius(ascent);
    }
}

static void move(const mv_ascent *ascent, const double *step, mv_affine *pose) {
    const double radius = whole_radius(ascent);
    const mv_affine turn = mv_rotation((double[]){step[3] / radius, step[4] / radius, step[5] / radius});
    const mv_affine turned = mv_affine_then(pose, &turn);
    for (int a = 0; a < 3; a++) {
        pose->m[a][3] += step[a];
        for (int b = 0; b < 3; b++)
            pose->m[a][b] =
                ascent->is_affine ? pose->m[a][b] + step[3 + 3 * a + b] / ascent->radius[b] : turned.m[a][b];
    }
}

static void learn(climber *self, const double *gradient) {
    double change[MOST], bent[MOST];
    for (int i = 0; i < MOST; i++)
        change[i] = self->gradient[i] - gradient[i];
    const double curvature = dot(self->step, change), promised = dot(self->step, self->gradient);
    if (curvature > 1.5 * promised) /* it overshot */
        self->trusted = 0.6 * sqrt(dot(self->step, self->step));
    else if (curvature < 0.5 * promised)
        self->trusted *= 1.5;
    if (!(curvature > 0.05 * promised))
        return;
    for (int i = 0; i < MOST && !self->has_curvature; i++)
        self->inverse[i][i] = curvature / dot(change, change);
    self->has_curvature = true;
    for (int i = 0; i < MOST; i++)
        bent[i] = dot(self->inverse[i], change);
    const double along = (1 + dot(change, bent) / curvature) / curvature;
    for (int i = 0; i < MOST; i++)
        for (int k = 0; k < MOST; k++)
            self->inverse[i][k] += along * self->step[i] * self->step[k] -
                                   (bent[i] * self->step[k] + self->step[i] * bent[k]) / curvature;
}

static void take_step(climber *self, const mv_ascent *ascent, const double *gradient, mv_affine *pose) {
    memcpy(self->gradient, gradient, sizeof self->gradient);
    for (int i = 0; i < MOST; i++)
        self->step[i] = self->has_curvature ? dot(self->inverse[i], gradient) : gradient[i];
    self->trusted = fmin(self->trusted, 3 * ascent->first_step);
    const double length = sqrt(dot(self->step, self->step));
    const double wanted = self->has_curvature ? fmin(length, self->trusted) : self->trusted;
    self->done = !(length > 0) || wanted < ascent->tolerance;
    if (!(length > 0))
        return;
    for (int i = 0; i < MOST; i++)
        self->step[i] *= wanted / length;
    move(ascent, self->step, pose);
}

mivox_status mv_ascend(const mv_information *information, const mv_ascent *ascent, mv_affine *poses,
                       mv_score *scores, int count) {
    climber climbers[MV_MOST_POSES];
    for (int i = 0; i < count; i++)
        climbers[i] = (climber){.trusted = ascent->first_step};
    for (int turn = 0; turn < ascent->most_steps; turn++) {
        mv_affine climbing[MV_MOST_POSES];
        mv_score fresh[MV_MOST_POSES];
        int active = 0;
        for (int i = 0; i < count; i++)
            if (!climbers[i].done)
                climbing[active++] = poses[i];
        if (!active)
            break;
        MV_TRY(mv_information_score(information, climbing, active, fresh));
        for (int i = 0, next = 0; i < count; i++) {
            if (climbers[i].done)
                continue;
            double gradient[MOST];
            scores[i] = fresh[next++];
            gradient_of(ascent, &poses[i], &scores[i], gradient);
            if (turn)
                learn(&climbers[i], gradient);
            take_step(&climbers[i], ascent, gradient, &poses[i]);
        }
    }
    return MIVOX_OK;
}
