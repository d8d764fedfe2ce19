/* Tracks a whole recording or stream, and writes the results. */
#include <stdlib.h>
#include <string.h>

#include "apps/track/history.h"
#include "apps/track/igtl/igtl.h"
#include "apps/track/tracker.h"
#include "core/files.h"
#include "core/transaction.h"
#include "io/formats.h"

#define HEADER "time,x,y,z,branch,spread_mm,dx,dy,dz"
#define GUIDED_HEADER HEADER ",remaining_mm,turn_in_mm,turn,next_branch"
enum {
    ROW_SIZE = 320,
    FIRST_ADVICE_AT = 40,
    MOST_WARNINGS = 10,
    BYTES_A_POSE = 70,
    WRITE_EVERY_BYTES = 1 << 16
};

static const mv_param params[] = {
    MV_TRACKER_PARAMS,
    MV_POSES_PARAMS,
    {"serve", MV_PARAM_TEXT, .help = "the port at which OpenIGTLink clients get the tip"},
    {"timeout", MV_PARAM_NUMBER, "the seconds without a server's pose that end the run", .low = 0.01,
     .high = INFINITY},
    MV_OVERWRITE_PARAM,
    {0}};
enum { POSES = MV_TRACKER_PARAM_COUNT, SERVE = POSES + MV_POSES_PARAM_COUNT, TIMEOUT, OVERWRITE };

typedef struct run {
    mivox_context *context;
    const mivox_airway *airway;
    const char *folder;
    mivox_answer_fn answer;
    void *user;
    char **summary;
    mv_igtl_server *server;
    double expected_poses; /* 0 for a stream */

    mv_value values[MV_COUNT(params)];
    mv_pose_reader reader;
    mivox_tracker *tracker;
    mv_output output;
    mv_text rows;
    bool lost, advised, advised_on_clock, live;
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

static const char *header_of(const run *self) {
    return self->values[MV_TRACKER_TARGET].given ? GUIDED_HEADER : HEADER;
}

static void write_row(const run *self, double time, const mivox_estimate *estimate,
                      char row[static ROW_SIZE]) {
    const double *tip = estimate->position, *way = estimate->direction;
    const size_t length =
        (size_t)(isnan(*tip)
                     ? mv_format(row, ROW_SIZE, "%.15g,,,,,,,,", time)
                     : mv_format(row, ROW_SIZE, "%.15g,%.3f,%.3f,%.3f,%d,%.3f,%.4f,%.4f,%.4f", time, tip[0],
                                 tip[1], tip[2], estimate->branch, estimate->spread, way[0], way[1], way[2]));
    if (!self->values[MV_TRACKER_TARGET].given)
        return;
    if (isnan(*tip))
        mv_format(row + length, ROW_SIZE - length, ",,,,");
    else if (isnan(estimate->turn_in))
        mv_format(row + length, ROW_SIZE - length, ",%.1f,,,", estimate->remaining);
    else
        mv_format(row + length, ROW_SIZE - length, ",%.1f,%.1f,%s,%d", estimate->remaining, estimate->turn_in,
                  estimate->turn, estimate->next_branch);
}

static mivox_status take_pose(void *shared, const mivox_pose *pose, int64_t line) {
    run *self = shared;
    mivox_estimate estimate = {.struct_size = sizeof estimate};
    char row[ROW_SIZE];
    MV_TRY(mivox_tracker_update(self->tracker, pose, &estimate));
    write_row(self, pose->time, &estimate, row);
    mv_text_printf(&self->rows, "%s\n", row);
    mv_history_add(&self->history, pose, &estimate);
    if (self->expected_poses == 0)
        MV_TRY(keep_up(self));
    if (self->answer)
        self->answer(self->user, row);
    if (self->server && !isnan(*estimate.position))
        mv_igtl_send(self->server, pose->time, &estimate, self->values[POSES + MV_POSES_SPACE].integer);
    if (self->expected_poses == 0 && self->history.poses == FIRST_ADVICE_AT)
        advise(self);
    if (!self->advised_on_clock && self->history.poses >= FIRST_ADVICE_AT &&
        mv_clock_advice(&self->history)) {
        self->advised_on_clock = true;
        mv_warn(self->context, "%s", mv_clock_advice(&self->history));
    }
    if (estimate.lost != self->lost && self->warnings++ < MOST_WARNINGS)
        mv_warn(self->context, "%s %lld: %s at %.10g s", mv_is_igtl(self->reader.name) ? "pose" : "line",
                (long long)line, estimate.lost ? "the filter is lost" : "the filter has found the tip again",
                pose->time);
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
    self->reader =
        (mv_pose_reader){.name = name, .values = self->values + POSES, .take = take_pose, .shared = self};
    MV_TRY(mv_pose_reader_start(&self->reader));
    if (self->values[TIMEOUT].given && !mv_is_igtl(name))
        return mv_fail(MIVOX_ERROR_ARGUMENT, "timeout is for the poses of a server, igtl://HOST:PORT");
    if (self->values[POSES + MV_POSES_SURVEY].given)
        MV_TRY(mv_register_survey(self->context, self->airway,
                                  self->values[MV_TRACKER_CT_PHASE].integer ? -1 : 1, &self->reader));
    if (self->values[SERVE].given)
        MV_TRY(mv_igtl_listen(self->values[SERVE].text, &self->server));
    MV_TRY(mv_tracker_create(self->context, self->airway, self->values,
                             self->values[POSES + MV_POSES_SPACE].integer,
                             self->expected_poses > 0 ? self->expected_poses : 1e4, &self->tracker));
    MV_TRY(mivox_airway_write(self->context, self->airway, path_of(self, "branches.csv", path), NULL));
    if (mv_tracker_guide(self->tracker))
        MV_TRY(mv_guide_write(mv_tracker_guide(self->tracker), path_of(self, "route.csv", path)));
    mv_text_printf(&self->rows, "%s\n", header_of(self));
    return mv_output_open(&self->output, path_of(self, "track.csv", path));
}

/* As --matrix takes it, with the same --space. */
static mivox_status write_registration(const run *self, const char *path) {
    const double sign = self->values[POSES + MV_POSES_SPACE].integer ? -1 : 1;
    const mv_affine matrix = mv_affine_chain(self->reader.to_ct, mv_tracker_correction(self->tracker),
                                             (mv_affine){{{sign, 0, 0, 0}, {0, sign, 0, 0}, {0, 0, 1, 0}}});
    mv_text text = {0};
    for (int i = 0; i < 12; i++)
        mv_text_printf(&text, "%.9g%s", matrix.m[i / 4][i % 4] + 0.0, i % 4 < 3 ? " " : "\n");
    mv_text_printf(&text, "0 0 0 1\n");
    return mv_text_save(&text, path);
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
    MV_TRY(write_registration(self, path_of(self, "registration.txt", path)));
    if (self->summary)
        MV_TRY(mv_history_describe(&self->history, self->summary));
    return mv_write_track_report(&self->history, self->airway, mv_tracker_guide(self->tracker),
                                 mv_tracker_doubt(self->tracker), slash ? slash + 1 : name,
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
    if (written && self->summary) {
        free(*self->summary);
        *self->summary = NULL;
    }
    mv_igtl_close(self->server);
    mivox_tracker_destroy(self->tracker);
    mv_text_discard(&self->rows);
    free(self);
    return status ? mv_fail(status, "%s", message) : written;
}

/* Unless it fails, it must be followed by `finish`. `poses` is NULL for a stream. */
static mivox_status begin(mivox_context *context, const mivox_airway *airway, const char *poses,
                          const char *folder, const mivox_options *options, run **begun) {
    static const char *const names[] = {"track.csv", "branches.csv", "registration.txt", "report.html", NULL};
    static const char *const possible[] = {"route.csv", NULL};
    static const mv_results results = {names, possible, .first = "track.csv", .marked = "report.html",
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
    return mivox_track_with_summary(context, airway, poses, folder, options, NULL);
}

mivox_status mivox_track_with_summary(mivox_context *context, const mivox_airway *airway, const char *poses,
                                      const char *folder, const mivox_options *options, char **summary) {
    if (summary)
        *summary = NULL;
    MV_REQUIRE(context);
    MV_REQUIRE(airway);
    MV_REQUIRE(poses);
    MV_REQUIRE(folder);
    run *self;
    MV_TRY(begin(context, airway, mv_is_igtl(poses) ? NULL : poses, folder, options, &self));
    self->summary = summary;
    if (mv_is_igtl(poses)) {
        const mivox_status status = start(self, poses);
        const double timeout = self->values[TIMEOUT].given ? self->values[TIMEOUT].number : INFINITY;
        return finish(self, status ? status : mv_igtl_follow(context, &self->reader, timeout));
    }
    char *content = NULL;
    size_t size = 0;
    mivox_status status = mv_file_load(poses, MV_LARGEST_RECORDING, &content, &size);
    self->expected_poses = 1 + (double)size / BYTES_A_POSE;
    if (!status)
        status = start(self, poses);
    if (!status)
        status = mv_parse_poses(&self->reader, content, size);
    free(content);
    return finish(self, status);
}

static mivox_status follow_lines(run *self, mv_table *table, mivox_next_line_fn next) {
    self->answer(self->user, header_of(self));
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
