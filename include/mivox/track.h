/* Bronchoscope tracking: takes breathing out of a tracked tip's position. See docs/track.md. */
#ifndef MIVOX_TRACK_H
#define MIVOX_TRACK_H

#include "options.h"

/* A tree of centreline points with radii. It does not change, so threads may share it. */
typedef struct mivox_airway mivox_airway;
typedef struct mivox_tracker mivox_tracker;

/* Reads a centreline, as CSV or VTK polydata, or extracts one from a mask in any image format.
 * The one option is `space`, lps or ras, for a centreline. */
MIVOX_API mivox_status mivox_airway_read(mivox_context *context, const char *path,
                                         const mivox_options *options, mivox_airway **airway);
/* The centreline of the largest object in a mask. Its root is at the top. */
MIVOX_API mivox_status mivox_airway_from_mask(mivox_context *context, mivox_image *mask,
                                              mivox_airway **airway);
/* Writes the centreline as CSV. There are no options yet. */
MIVOX_API mivox_status mivox_airway_write(mivox_context *context, const mivox_airway *airway,
                                          const char *path, const mivox_options *options);
MIVOX_API void mivox_airway_destroy(mivox_airway *airway);

typedef struct mivox_pose {
    size_t struct_size;
    double time;         /* seconds; never less than the pose before */
    double position[3];  /* LPS mm in the CT's space; NaN for a dropout */
    double direction[3]; /* along the bronchoscope, of any length; zeros if unknown */
} mivox_pose;

/* Set struct_size before passing one. */
typedef struct mivox_estimate {
    size_t struct_size;
    double position[3];  /* of the tip in the CT; NaN until a pose has been valid */
    double spread;       /* mm: the root mean square error that the filter expects of itself */
    double breath;       /* about 0 in the CT's own phase, and 1 in the opposite one */
    int32_t branch;      /* 0 is the trachea; -1 with no position */
    int32_t lost;        /* 1 while the poses do not fit the airway */
    double direction[3]; /* of the tip in the CT; the airway's own if the poses have none */
    /* The error of the registration so far, at the carina: in mm, and in radians about each axis. */
    double shift[3], rotation[3];
    /* With a target; else NaN, -1 and "". Lengths are along the airway, in mm. */
    double remaining; /* to the point that is nearest to the target */
    double turn_in;   /* to the next fork: negative to withdraw from a wrong branch, and NaN after the last */
    int32_t next_branch; /* to take there */
    char turn[12];       /* which way that lies in the patient: left, right, up, down, front or back */
} mivox_estimate;

/* Options are particles, seed, ct-phase, and target as X,Y,Z. The context and the airway must outlive the
 * tracker, and the context's device settings must not change meanwhile. */
MIVOX_API mivox_status mivox_tracker_create(mivox_context *context, const mivox_airway *airway,
                                            const mivox_options *options, mivox_tracker **tracker);
MIVOX_API mivox_status mivox_tracker_update(mivox_tracker *tracker, const mivox_pose *pose,
                                            mivox_estimate *estimate);
MIVOX_API void mivox_tracker_destroy(mivox_tracker *tracker);

/* Tracks a file of poses, or those of the OpenIGTLink server igtl://HOST:PORT until the context is cancelled.
 * It writes the files of docs/track.md in `folder`. Options are the tracker's, and tool, reference, matrix,
 * survey, space, rate, serve, timeout and overwrite. */
MIVOX_API mivox_status mivox_track(mivox_context *context, const mivox_airway *airway, const char *poses,
                                   const char *folder, const mivox_options *options);
/* The same, with a few lines on how it went, to be freed with mivox_free. A stream has them after a failure
 * too. */
MIVOX_API mivox_status mivox_track_with_summary(mivox_context *context, const mivox_airway *airway,
                                                const char *poses, const char *folder,
                                                const mivox_options *options, char **summary);

/* Gives the next line of a CSV table, which must last until the next call, or NULL at the end. */
typedef const char *(*mivox_next_line_fn)(void *user);
typedef void (*mivox_answer_fn)(void *user, const char *line);

/* The same for poses as they arrive: each line of track.csv is written, and goes to `answer`, at once. */
MIVOX_API mivox_status mivox_track_lines(mivox_context *context, const mivox_airway *airway,
                                         mivox_next_line_fn next, mivox_answer_fn answer, void *user,
                                         const char *folder, const mivox_options *options);

/* Simulates a procedure, and writes centreline.csv, poses.csv and truth.csv in `folder`. With a NULL
 * airway it grows one. Options are seed, seconds, speed, generations and overwrite. */
MIVOX_API mivox_status mivox_track_simulate(mivox_context *context, const mivox_airway *airway,
                                            const char *folder, const mivox_options *options);

#endif
