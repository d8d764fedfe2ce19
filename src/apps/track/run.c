/* Tracks a whole recording or stream, and writes the results. */
#include <stdlib.h>
#include <string.h>

#include "apps/track/history.h"
#include "apps/track/poses.h"
#include "apps/track/tracker.h"
#include "core/files.h"
#include "core/transaction.h"
#include "io/formats.h"

#define HEADER "time,x,y,z,branch,spread_mm"
#define LARGEST_FILE (4096 * MV_MIB)
enum { FIRST_ADVICE_AT = 40, MOST_WARNINGS = 10, BYTES_A_POSE = 70, WRITE_EVERY_BYTES = 1 << 16 };

static const mv_param params[] = {MV_TRACKER_PARAMS, MV_POSES_PARAMS, MV_OVERWRITE_PARAM, {0}};
enum { OVERWRITE = MV_COUNT(params) - 2 };

typedef struct run {
    mivox_context *context;
    const mivox_airway *airway;
    const char *folder;
    mivox_answer_fn answer;
    void *user;
    double expected_poses; /* 0 for a stream */

    mv_value values[MV_COUNT(params)];
    mv_pose_reader reader;
    mivox_tracker *tracker;
    mv_output output;
    mv_text rows;
    bool lost, advised, live;
    int warnings;
    mv_history history;
} run;

static const char *path_of(const run *self, const char *name, char path[MV_PATH_SIZE]) {
    mv_format(path, MV_PATH_SIZE, "%s/%s", self->folder, name);
    return path;
}

static void advise(run *self) {
    const char *advice = self->advised ? NULL : mv_registration_advice(&self->history, self->airway);
    if (advice)
        mv_warn(self->context, "most poses are far from the airway; %s", advice);
    self->advised |= advice != NULL;
}

static mivox_status write_rows(run *self) {
    MV_TRY(self->rows.failed ? mv_fail_memory()
                             : mv_output_write(&self->output, self->rows.data, self->rows.length));
    self->rows.length = 0;
    return MIVOX_OK;
}

/* A stream cannot be read again. From its first estimate on, each row is in track.csv before it is answered.
 */
static mivox_status keep_up(run *self) {
    MV_TRY(write_rows(self));
    if (self->live || !self->history.estimates)
        return MIVOX_OK;
    self->live = true;
    return mv_output_go_live(&self->output);
}

static mivox_status take_pose(void *shared, const mivox_pose *pose, int64_t line) {
    run *self = shared;
    mivox_estimate estimate = {.struct_size = sizeof estimate};
    char row[256];
    MV_TRY(mivox_tracker_update(self->tracker, pose, &estimate));
    const double *tip = estimate.position;
    if (isnan(*tip))
        mv_format(row, sizeof row, "%.15g,,,,,", pose->time);
    else
        mv_format(row, sizeof row, "%.15g,%.3f,%.3f,%.3f,%d,%.3f", pose->time, tip[0], tip[1], tip[2],
                  estimate.branch, estimate.spread);
    mv_text_printf(&self->rows, "%s\n", row);
    mv_history_add(&self->history, pose, &estimate);
    if (self->answer) {
        MV_TRY(keep_up(self));
        self->answer(self->user, row);
    }
    if (self->answer && self->history.poses == FIRST_ADVICE_AT)
        advise(self);
    if (estimate.lost != self->lost && self->warnings++ < MOST_WARNINGS)
        mv_warn(self->context, "line %lld: %s at %.10g s", (long long)line,
                estimate.lost ? "the filter is lost" : "the filter has found the tip again", pose->time);
    self->lost = estimate.lost;
    if (self->rows.length > WRITE_EVERY_BYTES)
        MV_TRY(write_rows(self));
    if (self->expected_poses == 0)
        return MIVOX_OK;
    return mv_progress(self->context, "tracking",
                       fmin((double)self->history.poses / self->expected_poses, 1));
}

static mivox_status start(run *self, const char *name) {
    char path[MV_PATH_SIZE];
    self->reader = (mv_pose_reader){
        .name = name, .values = self->values + MV_TRACKER_PARAM_COUNT, .take = take_pose, .shared = self};
    MV_TRY(mv_pose_reader_start(&self->reader));
    MV_TRY(mv_tracker_create(self->context, self->airway, self->values,
                             self->expected_poses > 0 ? self->expected_poses : 1e4, &self->tracker));
    MV_TRY(mivox_airway_write(self->context, self->airway, path_of(self, "branches.csv", path), NULL));
    mv_text_printf(&self->rows, HEADER "\n");
    return mv_output_open(&self->output, path_of(self, "track.csv", path));
}

static mivox_status write_results(run *self) {
    char path[MV_PATH_SIZE];
    const char *name = self->reader.name, *slash = strrchr(name, '/');
    if (self->history.dropouts == self->history.poses)
        return mv_fail(MIVOX_ERROR_DATA, "%s: there is no valid pose", name);
    const char *slip = self->live ? NULL : mv_likely_slip(&self->history, self->airway);
    if (slip)
        return mv_fail(MIVOX_ERROR_DATA, "%s: most poses are far from the airway; %s", name, slip);
    advise(self);
    MV_TRY(write_rows(self));
    return mv_write_track_report(&self->history, self->airway, slash ? slash + 1 : name,
                                 mv_tracker_device(self->tracker), path_of(self, "report.html", path));
}

/* What was tracked of a stream is kept even if it ends in a failure. */
static mivox_status finish(run *self, mivox_status status) {
    char message[MV_MESSAGE_SIZE];
    mv_format(message, sizeof message, "%s", mivox_error_message());
    mivox_status written =
        mv_output_close(&self->output, !status || self->live ? write_results(self) : status);
    if (!written && self->live)
        written = mv_commit(mv_transaction_current());
    written = mivox_transaction_end(written);
    mivox_tracker_destroy(self->tracker);
    mv_text_discard(&self->rows);
    free(self);
    return status ? mv_fail(status, "%s", message) : written;
}

/* Unless it fails, it must be followed by `finish`. `poses` is NULL for a stream. */
static mivox_status begin(mivox_context *context, const mivox_airway *airway, const char *poses,
                          const char *folder, const mivox_options *options, run **begun) {
    static const char *const names[] = {"track.csv", "branches.csv", "report.html", NULL};
    static const mv_results results = {names, .first = "track.csv", .marked = "report.html",
                                       .mark = "<h1>Bronchoscope tracking<"};
    run *self = *begun = calloc(1, sizeof *self);
    if (!self)
        return mv_fail_memory();
    self->context = context;
    self->airway = airway;
    self->folder = folder;
    self->output.descriptor = -1;
    mivox_status status = mv_params_parse(params, options, self->values);
    if (!status)
        status = mv_transaction_begin(self->values[OVERWRITE].integer);
    if (status) {
        free(self);
        return status;
    }
    status = mv_note_sources(&airway->sources);
    if (!status && poses)
        status = mv_note_source(poses, NULL);
    if (!status)
        status = mv_declare_results(folder, &results);
    if (status)
        finish(self, status);
    return status;
}

mivox_status mivox_track(mivox_context *context, const mivox_airway *airway, const char *poses,
                         const char *folder, const mivox_options *options) {
    MV_REQUIRE(context);
    MV_REQUIRE(airway);
    MV_REQUIRE(poses);
    MV_REQUIRE(folder);
    run *self;
    MV_TRY(begin(context, airway, poses, folder, options, &self));
    char *content = NULL;
    size_t size = 0;
    mivox_status status = mv_file_load(poses, LARGEST_FILE, &content, &size);
    self->expected_poses = 1 + (double)size / BYTES_A_POSE;
    if (!status)
        status = start(self, poses);
    if (!status)
        status = mv_parse_poses(&self->reader, content, size);
    free(content);
    return finish(self, status);
}

static mivox_status follow_lines(run *self, mv_table *table, mivox_next_line_fn next) {
    self->answer(self->user, HEADER);
    mv_table_keep_empty_rows(table); /* whoever sends one waits for an answer */
    for (const char *line; (line = next(self->user));) {
        MV_TRY(mv_table_feed(table, line));
        MV_TRY(mv_take_pose_rows(&self->reader, table));
    }
    MV_TRY(mv_check_cancelled(self->context));
    return mv_table_end(table);
}

mivox_status mivox_track_lines(mivox_context *context, const mivox_airway *airway, mivox_next_line_fn next,
                               mivox_answer_fn answer, void *user, const char *folder,
                               const mivox_options *options) {
    MV_REQUIRE(context);
    MV_REQUIRE(airway);
    MV_REQUIRE(next);
    MV_REQUIRE(answer);
    MV_REQUIRE(folder);
    run *self;
    MV_TRY(begin(context, airway, NULL, folder, options, &self));
    self->answer = answer;
    self->user = user;
    mv_table *table = NULL;
    mivox_status status = start(self, "the stream");
    if (!status)
        status = mv_start_pose_table(&self->reader, &table);
    if (!status)
        status = follow_lines(self, table, next);
    mv_table_destroy(table);
    return finish(self, status);
}
