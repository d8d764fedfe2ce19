/* The reconstruction's parts. The model is the normalised Born ratio:
 *
 *   emission / excitation = sum over cells of  source's field * detector's field * amount / predicted
 *
 * where a cell's amount is its yield times its volume, and `predicted` the model's own excitation. That
 * sum's matrix, the Jacobian, is never stored. */
#ifndef MV_FDOT_INVERSE_H
#define MV_FDOT_INVERSE_H

#include "apps/fdot/model.h"

typedef struct mv_measurement {
    i32 source, detector;
    double frame, ratio;
    double fitted;
} mv_measurement;

typedef struct mv_fdot_frame {
    mv_measurement *readings;
    i64 count;
    double *amounts; /* the result, for each cell; starts as zeros */
    double misfits[MV_HISTORY];
    int rounds;
    bool unfinished;
} mv_fdot_frame;

static inline double mv_predicted(const mivox_fdot *model, const mv_measurement *reading) {
    return model->predicted[(i64)reading->source * model->detectors.count + reading->detector];
}

/* fields.c */
typedef struct mv_field_maker {
    mivox_fdot *model;
    mv_light light;
    mv_array voxels, places, grids[MV_COLOURS];
} mv_field_maker;

/* Takes memory from the shard's workspace, which the caller rewinds. */
void mv_field_maker_open(mv_field_maker *maker, mivox_fdot *model, mv_shard *shard);
/* One block of fields of unit power. The sources' blocks come first, and then the detectors'. */
mivox_status mv_make_fields(mv_field_maker *maker, i64 block, mv_array fields);

/* jacobian.c: each shard holds the fields of all sources, and of its share of the detectors. */
enum { MV_MOST_GATHERED = 64 };

/* Solves the fields unless they are there, and sets model->predicted. */
mivox_status mv_jacobian_prepare(mivox_fdot *model);
/* Where a reading's weight goes among mv_weight_count weights. */
i64 mv_weight_place(const mivox_fdot *model, const mv_measurement *reading);
i64 mv_weight_count(const mivox_fdot *model);
/* For each cell, the sum over pairs of weight * source's field * detector's field, or of the fields' squares.
 * `sums` has room for the cells once for each shard, and the result comes first. */
mivox_status mv_jacobian_project(mivox_fdot *model, const f32 *weights, bool squared, f32 *sums);
/* The fields at up to MV_MOST_GATHERED cells, as values[block][cell][lane] with the sources' blocks first.
 * `values` too has room for each shard. */
mivox_status mv_jacobian_gather(mivox_fdot *model, const i32 *cells, int count, f32 *values);
i64 mv_gathered_count(const mivox_fdot *model);

/* sparse.c */
mivox_status mv_solve_sparse(mivox_fdot *model, mv_fdot_frame *frame, double sparsity, mv_arena *scratch);

/* art.c */
/* As mv_jacobian_prepare, and brings the fields to the host. */
mivox_status mv_art_prepare(mivox_fdot *model, mv_arena *scratch);
mivox_status mv_solve_art(mivox_fdot *model, mv_fdot_frame *frame, int sweeps, double relaxation,
                          mv_arena *scratch);

/* targets.c */
typedef struct mv_target {
    double world[3], amount, peak, spread;
} mv_target;

enum { MV_MOST_TARGETS = 64 };

/* The foci of a yield, strongest first. */
mivox_status mv_find_targets(const mv_body *body, const double *amounts, mv_arena *scratch,
                             mv_target targets[MV_MOST_TARGETS], int *count);

#endif
