/* Reading a tracker's poses, from a table or a PLUS sequence file, into the CT's space. */
#ifndef MV_TRACK_POSES_H
#define MV_TRACK_POSES_H

#include "apps/track/airway/airway.h"
#include "core/geometry.h"
#include "core/params.h"
#include "io/text/table.h"

#define MV_LARGEST_RECORDING (4096 * MV_MIB)

/* Entries of a table of parameters. */
enum {
    MV_POSES_SPACE,
    MV_POSES_TOOL,
    MV_POSES_REFERENCE,
    MV_POSES_MATRIX,
    MV_POSES_RATE,
    MV_POSES_SURVEY,
    MV_POSES_PARAM_COUNT
};
/* clang-format off */
#define MV_POSES_PARAMS \
    MV_SPACE_PARAM, \
    {"tool", MV_PARAM_TEXT, .help = "the tool to follow"}, \
    {"reference", MV_PARAM_TEXT, .help = "the tool that poses are taken relative to"}, \
    {"matrix", MV_PARAM_TEXT, .help = "a file with the matrix from the tracker to the CT"}, \
    {"rate", MV_PARAM_NUMBER, "poses a second, for a table without times", .low = 1e-3, .high = 1e6}, \
    {"survey", MV_PARAM_TEXT, .help = "a recording through the airways, in place of a matrix"}
/* clang-format on */

/* Takes each pose in turn. `line` is where it stands in its file. */
typedef mivox_status (*mv_pose_fn)(void *shared, const mivox_pose *pose, int64_t line);

typedef struct mv_pose_reader {
    const char *name;
    const mv_value *values; /* of MV_POSES_PARAMS */
    mv_pose_fn take;
    void *shared;
    /* Set by mv_pose_reader_start. */
    mv_affine to_ct;
    bool has_tools;
    double last_time;
    int64_t count;
} mv_pose_reader;

/* Loads the matrix, if there is one. */
mivox_status mv_pose_reader_start(mv_pose_reader *reader);
/* A whole file of either kind, which ends with a zero byte. */
mivox_status mv_parse_poses(mv_pose_reader *reader, const char *content, size_t size);
/* A table with no lines yet, and taking the rows that it has gained. */
mivox_status mv_start_pose_table(mv_pose_reader *reader, mv_table **table);
mivox_status mv_take_pose_rows(mv_pose_reader *reader, const mv_table *table);

/* For the two readers: passes on a tool's place in the tracker's space, or a dropout for NULL.
 * A given rate replaces the time. */
mivox_status mv_pass_on_pose(mv_pose_reader *reader, double time, const mv_affine *tool, int64_t line);
mivox_status mv_parse_sequence(mv_pose_reader *reader, const char *content);
/* An mv_headings_fn that leaves one tool's headings, under plain names. */
mivox_status mv_choose_tool(void *reader, const char **headings, int count);

/* survey.c: sets the reader's matrix to that which lays the survey's poses in the airway. */
mivox_status mv_register_survey(const mivox_context *context, const mivox_airway *airway, double breath_sign,
                                mv_pose_reader *reader);

/* The z axis of a quaternion that is about of unit length, or else zeros. */
void mv_tool_point_along(mv_affine *tool, double w, double x, double y, double z);

#endif
