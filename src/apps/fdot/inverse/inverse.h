/* The reconstruction's parts. The model is the normalised Born ratio:
 *
 *   emission / excitation = sum over cells of  source's field * detector's field * amount / predicted
 *
 * where a cell's amount is its yield times its volume, and `predicted` the model's own excitation. That
 * sum's matrix, the Jacobian, is never stored. Stray light adds to it: the excitation's leakage through the
 * filter, a dark level in the emission, and a uniform yield in each tissue. */
#ifndef MV_FDOT_INVERSE_H
#define MV_FDOT_INVERSE_H

#include "apps/fdot/model.h"

/* No detector sees light this dim, and the squares of its inverse would overflow. */
#define MV_LEAST_PREDICTED 1e-15
/* A model's errors are alike in neighbouring readings, so all of them count as no more than this many. */
#define MV_INDEPENDENT_READINGS 100.0

typedef struct mv_measurement {
    i32 source, detector;
    double frame, ratio, excitation;
    double control; /* the ratio with no fluorophore, or 0 */
    double drift;   /* what a change of its source's power has added */
    double fitted;
    bool is_wild; /* so far from the fit that it is left out */
} mv_measurement;

typedef struct mv_target {
    double world[3], amount, peak, spread, amount_sd, position_sd;
} mv_target;

enum { MV_MOST_TARGETS = 64 };

typedef struct mv_fdot_frame {
    mv_measurement *readings;
    i64 count;
    double largest; /* ratio */
    double dimmest; /* excitation, roughly. The dark level counts in units of it */
    bool has_dark;  /* it can be told from the leakage only if the excitation varies */
    bool has_control, trusts_optics;
    int stray_count; /* of the kinds that are fitted: 0, or all */

    /* The result. */
    double *amounts; /* for each cell; starts as zeros */
    double stray[MV_MOST_STRAYS];
    mv_target targets[MV_MOST_TARGETS];
    int target_count;
    double misfits[MV_HISTORY];
    double *drifts; /* for each source, the share of its ratios that comes from a change in its power */
    int rounds;
    bool unfinished;
    bool has_unseen; /* some target's place is not known */
} mv_fdot_frame;

/* Above this share of the largest ratio, noise is taken as relative. */
#define MV_NOISE_FLOOR 0.05

static inline double mv_reading_weight(const mv_fdot_frame *frame, const mv_measurement *reading) {
    return reading->is_wild ? 0
                            : MV_NOISE_FLOOR * frame->largest /
                                  (fmax(reading->ratio, 0) + MV_NOISE_FLOOR * frame->largest);
}

static inline double mv_predicted(const mivox_fdot *model, const mv_measurement *reading) {
    return model->predicted[(i64)reading->source * model->detectors.count + reading->detector];
}

/* fields.c */
/* The light's mean rate of decay in the box around the sources and detectors. */
double mv_mean_decay(const mivox_fdot *model, int colour);
/* One block of fields of unit power. The sources' blocks come first, and then the detectors'. */
mivox_status mv_make_fields(mivox_fdot *model, mv_light *light, i64 block, mv_array fields);

/* jacobian.c: each shard holds the fields of all sources, and of its share of the detectors. */
enum { MV_MOST_GATHERED = 64 };

mivox_status mv_shard_need_fields(mivox_fdot *model, mv_shard *shard);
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

/* Lists of cells with a weight each. */
typedef struct mv_cell_groups {
    i32 *cells, *ends, length;
    f32 *weights;
    int count; /* of those that are closed */
} mv_cell_groups;

mivox_status mv_cell_groups_start(mv_cell_groups *groups, i64 most_cells, int most_groups, mv_arena *scratch);

static inline void mv_cell_groups_add(mv_cell_groups *groups, i32 cell, double weight) {
    groups->cells[groups->length] = cell;
    groups->weights[groups->length++] = (f32)weight;
}

static inline void mv_cell_groups_close(mv_cell_groups *groups) {
    groups->ends[groups->count++] = groups->length;
}

/* For each group and pair, the sum over its cells of weight * source's field * detector's field, into zeroed
 * sums[group][mv_weight_place]. */
mivox_status mv_jacobian_overlap(mivox_fdot *model, const mv_cell_groups *groups, f32 *sums,
                                 mv_arena *scratch);

/* background.c */
/* Sets model->backgrounds, once the fields are solved. */
mivox_status mv_background_prepare(mivox_fdot *model, mv_arena *scratch);
/* What a unit of one kind of stray light adds to a ratio. */
double mv_stray_ratio(const mivox_fdot *model, const mv_fdot_frame *frame, int kind,
                      const mv_measurement *reading);

/* A control may have had more of any kind, and a dark level may have been taken off too well. */
static inline bool mv_stray_may_be_negative(const mv_fdot_frame *frame, int kind) {
    return frame->has_control || kind == MV_DARK;
}

/* optics.c: refuses an excitation that this medium cannot give. */
mivox_status mv_refine_optics(mivox_fdot *model, const mv_measurement *readings, i64 count, bool may_change,
                              mv_arena *scratch);

/* significance.c: finds the frame's targets, and sets its amounts, stray light and fitted ratios to what
 * stands out from the noise. */
mivox_status mv_keep_significant(mivox_fdot *model, mv_fdot_frame *frame, mv_arena *scratch);

/* wild.c: marks the readings that lie far from their fitted ratios, and counts the new ones. */
mivox_status mv_mark_wild(mv_fdot_frame *frame, mv_arena *scratch, i64 *marked);

/* sparse.c: sets the amounts and the fitted ratios. */
mivox_status mv_solve_sparse(mivox_fdot *model, mv_fdot_frame *frame, double sparsity, mv_arena *scratch);

/* art.c */
/* Brings the solved fields to the host. */
mivox_status mv_art_prepare(mivox_fdot *model, mv_arena *scratch);
/* Replaces the amounts, and takes the stray light as it is. */
mivox_status mv_solve_art(mivox_fdot *model, mv_fdot_frame *frame, int sweeps, double relaxation,
                          mv_arena *scratch);

/* targets.c */
/* The foci of the frame's yield. `owners` gets each cell's, or MV_MOST_TARGETS for none. */
mivox_status mv_find_targets(const mv_body *body, mv_fdot_frame *frame, u8 *owners, mv_arena *scratch);
/* The strongest first. */
void mv_sort_targets(mv_fdot_frame *frame);

#endif
