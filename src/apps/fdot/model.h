/* The state behind mivox_fdot, and the parts that work on it. */
#ifndef MV_FDOT_MODEL_H
#define MV_FDOT_MODEL_H

#include <mivox/fdot.h>

#include "apps/fdot/light/light.h"
#include "core/params.h"
#include "core/sources.h"
#include "core/text.h"
#include "io/text/table.h"

enum {
    MV_FDOT_CYLINDER,
    MV_FDOT_SLAB,
    MV_FDOT_LABELS,
    MV_FDOT_TISSUES,
    MV_FDOT_MUA,
    MV_FDOT_MUSP,
    MV_FDOT_EMISSION_MUA,
    MV_FDOT_EMISSION_MUSP,
    MV_FDOT_INDEX,
    MV_FDOT_ROBIN,
    MV_FDOT_VOXEL,
    MV_FDOT_SOURCES,
    MV_FDOT_DETECTORS,
    MV_FDOT_SPACE,
    MV_FDOT_STAGE,
    MV_FDOT_STAGE_STEP,
    MV_FDOT_STAGE_AXIS,
    MV_FDOT_STAGE_CENTRE,
    MV_FDOT_METHOD,
    MV_FDOT_TOLERANCE,
    MV_FDOT_ITERATIONS,
    MV_FDOT_PARAM_COUNT
};

typedef struct mv_point_id {
    double id;
    i32 point;
} mv_point_id;

typedef struct mv_fdot_points {
    mv_arena arena;
    i32 count;
    double *ids;
    mv_point_id *sorted;
    double (*places)[3];
    mv_stencil *stencils[MV_COLOURS];
    bool generated; /* and so saved with the results */
} mv_fdot_points;

/* In LPS. Frame k has its source towards `across` turned by k steps about `up`. */
typedef struct mv_turntable {
    double centre[3], up[3], across[2][3];
    double step; /* radians; 0 to divide a whole turn among the sources */
} mv_turntable;

/* One device, and the fields that it holds. */
typedef struct mv_shard {
    mv_workspace workspace;
    mv_light_record record;
    mv_array *fields; /* the blocks of sources and then of detectors; NULL until they are solved */
    mv_array projection, weights, gathered, listed, units;
} mv_shard;

typedef struct mv_fdot_result {
    const char *name, *columns; /* no columns for an image */
    mivox_image *image;         /* NULL for an empty table */
} mv_fdot_result;

/* A row of the table of targets. */
typedef struct mv_target_row {
    double number, world[3], amount, peak, spread, frame, amount_sd, position_sd, pmol;
} mv_target_row;
#define MV_TARGET_COLUMNS                                                                                    \
    "target,x_mm,y_mm,z_mm,amount_mm2,peak_per_mm,spread_mm,frame,amount_sd_mm2,position_sd_mm,amount_pmol"

enum { MV_MOST_RESULTS = 10, MV_MOST_WARNINGS = 12, MV_MOST_BACKGROUNDS = 15 };
/* The kinds of stray light. Each tissue has a background. */
enum { MV_LEAKAGE, MV_DARK, MV_BACKGROUND, MV_MOST_STRAYS = MV_BACKGROUND + MV_MOST_BACKGROUNDS };

/* What the latest call found. */
typedef struct mv_findings {
    const char *task, *solver;
    mv_fdot_result results[MV_MOST_RESULTS];
    int result_count;
    int frames, rounds;
    double misfits[MV_HISTORY];   /* of the first frame, in percent, after each round */
    double misfit;                /* of the worst frame, in percent */
    double stray[MV_MOST_STRAYS]; /* the mean of the frames */
    double calibration;           /* the yield of 1 uM, or 0 */
    double fields_ms, first_frame_ms, later_frames_ms;
} mv_findings;

struct mivox_fdot {
    mivox_context *context;
    mv_body body;
    mv_light_settings settings;
    mv_turntable stage;
    bool ras;
    mv_fdot_points sources, detectors;
    mv_shard shards[MV_MAX_DEVICES];
    int shard_count;
    double grid_ms;

    /* Kept from one reconstruction to the next. */
    mv_arena kept;
    double *predicted; /* the excitation's fluence, [source][detector] */
    f32 *rows;         /* for ART: each field by itself, sources first */
    i32 *support;      /* the cells that the latest sparse solution used */
    i32 support_count;
    f32 *backgrounds; /* what a unit of yield in each tissue gives, as mv_jacobian_overlap does */
    int background_labels[MV_MOST_BACKGROUNDS], background_count;
    double decay_factor; /* how many times as fast the light fades as with the optics that were given */

    mv_sources model_files, task_files; /* what was read, and so is never replaced by a result */
    mv_findings findings;
    char warnings[MV_MOST_WARNINGS][320];
    int warning_count, lasting_warnings; /* those about the model come first */
};

/* model.c */
/* Warns, and keeps the text for the report. */
MV_PRINTF(2) void mv_fdot_warn(mivox_fdot *model, const char *format, ...);
typedef mivox_status (*mv_fdot_task_fn)(mivox_fdot *model, const mv_value *values, mv_arena *scratch);
/* What the public calls share: options, scratch memory, and no results after a failure. */
mivox_status mv_fdot_run(mivox_fdot *model, const char *name, const mv_param *params,
                         const mivox_options *options, mv_fdot_task_fn task);
/* Fails if any of the options from `first` to `last` is given: they have no effect without `needed`. */
mivox_status mv_fdot_refuse(const mv_param *listed, const mv_value *values, int first, int last,
                            const char *needed);
/* The image that an option gives or names, as a new reference. */
mivox_status mv_fdot_load(mivox_context *context, const mv_value *value, mivox_image **image);
/* Reads exactly `count` numbers parted by commas from the start of `text`. Gives their end, or NULL. */
const char *mv_fdot_numbers(const char *text, int count, double *numbers);

/* optics.c */
mivox_status mv_fdot_set_decay(mivox_fdot *model, double factor);

/* medium.c */
mivox_status mv_fdot_build_body(mivox_fdot *model, const mv_value *values);
/* labels.c */
mivox_status mv_fdot_fill_labels(mivox_fdot *model, const mv_value *values, const double side[3]);

/* tables.c: numbers from a CSV file or an image. Absent columns are NaN. */
typedef struct mv_sheet {
    const char *name, *row_word;
    i64 rows;
    int columns;
    double *values;
    i64 *lines;
    bool states_units; /* in some heading, or by being an image */
} mv_sheet;

mivox_status mv_sheet_read(const mv_value *value, const char *name, const mv_column *columns, mv_arena *arena,
                           mv_sheet *sheet);
/* Fails with MIVOX_ERROR_DATA, naming the row. */
MV_PRINTF(3) mivox_status mv_sheet_fail(const mv_sheet *sheet, i64 row, const char *format, ...);

/* results.c */
mivox_status mv_fdot_add_table(mivox_fdot *model, const char *name, const char *columns, i64 rows,
                               double **values);
mivox_status mv_fdot_add_image(mivox_fdot *model, const char *name, const mivox_geometry *geometry,
                               f32 **voxels);
/* An image on the body's grid. */
mivox_status mv_fdot_add_volumes(mivox_fdot *model, const char *name, i64 volumes, f32 **voxels);
mivox_status mv_fdot_add_points(mivox_fdot *model);
/* NULL if there is none. */
const mv_fdot_result *mv_fdot_find(const mivox_fdot *model, const char *name);
/* NULL if there is no such table, or it is empty. */
const double *mv_fdot_table(const mivox_fdot *model, const char *name, i64 *rows);
mivox_status mv_fdot_need_findings(const mivox_fdot *model);
void mv_fdot_drop_findings(mivox_fdot *model);
/* describe.c */
mv_optics mv_fdot_mean_optics(const mivox_fdot *model); /* of the excitation */
void mv_fdot_json(const mivox_fdot *model, mv_text *text);
/* report.c */
mivox_status mv_fdot_report(const mivox_fdot *model, const char *title, const char *path);

/* points.c */
mivox_status mv_fdot_place_points(mivox_fdot *model, const mv_value *values);
mivox_status mv_fdot_need_detectors(const mivox_fdot *model);
/* Starts a generated set, numbered from 0, with room for `count`. */
mivox_status mv_points_start(mv_fdot_points *points, i64 count);
/* Adds a place on the surface. False if it is not in reach of the grid. */
bool mv_points_add(const mv_body *body, mv_fdot_points *points, const double place[3], bool source);
/* The point with that id, or -1. */
i32 mv_points_find(const mv_fdot_points *points, double id);

/* stage.c */

mivox_status mv_turntable_set(mivox_fdot *model, const mv_value *values);
mivox_status mv_turntable_place_sources(mivox_fdot *model, i64 count);
mivox_status mv_turntable_place_detectors(mivox_fdot *model);
/* The direction from the axis towards `angle`, in LPS. */
void mv_turntable_direction(const mv_turntable *stage, double angle, double direction[3]);
double mv_turntable_angle(const mivox_fdot *model, i64 frame);
/* Where a ray towards the axis meets the body, coming from `angle`, `right` and `up` of the centre.
 * Gives the cosine between the ray and the wall's normal, or 0 if it misses. */
double mv_turntable_hit(const mivox_fdot *model, double angle, double right, double up, double place[3]);

/* shards.c */
typedef mivox_status (*mv_shard_fn)(mivox_fdot *model, mv_shard *shard, void *shared);
/* Chooses the devices for solving that many fields, unless the present ones hold some. */
mivox_status mv_fdot_choose_devices(mivox_fdot *model, i64 fields);
/* Runs a job on every shard at once, and again on the CPU for one whose device fails. */
mivox_status mv_run_on_shards(mivox_fdot *model, mv_shard_fn job, void *shared);
/* Fails if so many blocks, with the grid and the solver's own, would overfill the host. */
mivox_status mv_shard_check_room(const mivox_fdot *model, const mv_shard *shard, i64 kept_blocks);
/* Blocks are dealt to the ranks in turn, and to each rank's shards in turn. */
bool mv_shard_owns(const mivox_fdot *model, const mv_shard *shard, i64 block);
/* Solves a block of points, in units of MV_POWER. */
mivox_status mv_shard_solve(mivox_fdot *model, mv_light *light, const mv_fdot_points *points, int colour,
                            i64 block, mv_array fields);
void mv_fdot_drop_fields(mivox_fdot *model);
void mv_fdot_release_devices(mivox_fdot *model);
/* The light solves of this process, taken together. */
mv_light_record mv_fdot_record(const mivox_fdot *model);
/* Fails if a field has not converged. */
mivox_status mv_fdot_check_settled(mivox_fdot *model);
void mv_team_sum_floats(const mivox_context *context, f32 *values, i64 count);

static inline i64 mv_blocks_of(const mv_fdot_points *points) {
    return mv_ceil_div(points->count, MV_BLOCK);
}

static inline int mv_block_width(const mv_fdot_points *points, i64 block) {
    return (int)mv_min(MV_BLOCK, points->count - block * MV_BLOCK);
}

#endif
