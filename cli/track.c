#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

enum { AIRWAY, POSES, SPACE, SIMULATE };

static const flag flags[] = {
    [AIRWAY] = {"airway", "FILE", "a centreline (CSV, .vtk or .vtp), or a mask", false},
    [POSES] = {"poses", "FILE",
               "a CSV table or a PLUS sequence; igtl://HOST:PORT; or - to answer standard input", false},
    [SPACE] = {"space", "lps|ras", "the axes of the centreline and the poses (default lps)", true},
    [SIMULATE] = {"simulate", NULL, "write a simulated procedure instead, in the airway or in a grown one",
                  false},
    {"tool", "NAME", "the tool to follow, where the file has several", true},
    {"reference", "NAME", "a PLUS tool that poses are taken relative to", true},
    {"matrix", "FILE", "4 rows of 4 numbers that take the tracker's space to the CT's", true},
    {"survey", "FILE", "in place of a matrix: a recording of a pass through both lungs", true},
    {"target", "X,Y,Z", "give the route to this point, the next turn and the way left", true},
    {"serve", "[HOST:]PORT", "send the tip to OpenIGTLink clients; only on this machine unless HOST is given",
     true},
    {"timeout", "SECONDS", "end when the server has sent no pose for so long (default: never)", true},
    {"rate", "HZ", "poses a second, for a table without times", true},
    {"ct-phase", "PHASE", "inspiration (default) or expiration", true},
    {"particles", "N", "default 4096", true},
    {"seed", "N", "default 0", true},
    {"seconds", "N", "with --simulate: its length (default 90)", true},
    {"speed", "MM/S", "with --simulate: the tip's greatest speed (default 20)", true},
    {"generations", "N", "with --simulate: how often a grown airway forks (default 6)", true},
    {0},
};

typedef struct line_buffer {
    char *text;
    size_t size;
    int write_error; /* of an answer, which ends the stream */
} line_buffer;

static const char *next_line(void *user) {
    line_buffer *line = user;
    return line->write_error || getline(&line->text, &line->size, stdin) < 0 ? NULL : line->text;
}

static void answer(void *user, const char *line) {
    if (puts(line) < 0 || fflush(stdout) != 0)
        ((line_buffer *)user)->write_error = errno;
}

static mivox_status read_airway(invocation *call, mivox_airway **airway) {
    mivox_options *options;
    TRY(mivox_options_create(&options));
    mivox_status status =
        mivox_options_set(options, "space", call->values[SPACE] ? call->values[SPACE] : "lps");
    if (!status)
        status = mivox_airway_read(call->context, call->values[AIRWAY], options, airway);
    mivox_options_destroy(options);
    return status;
}

static mivox_status track(invocation *call, const mivox_airway *airway) {
    if (call->values[SIMULATE])
        return mivox_track_simulate(call->context, airway, call->words[0], call->options);
    if (strcmp(call->values[POSES], "-") != 0) {
        char *summary;
        const mivox_status status = mivox_track_with_summary(call->context, airway, call->values[POSES],
                                                             call->words[0], call->options, &summary);
        /* An interrupt is how a run with a server ends, and there is a summary only if all was written. */
        const bool has_ended = summary && status == MIVOX_CANCELLED;
        if (summary)
            print_and_free(summary);
        return has_ended ? MIVOX_OK : status;
    }
    TRY(mivox_declare_input("/dev/stdin"));
    line_buffer line = {0};
    (void)signal(SIGPIPE, SIG_IGN); /* the files are still wanted */
    const mivox_status status =
        mivox_track_lines(call->context, airway, next_line, answer, &line, call->words[0], call->options);
    free(line.text);
    return line.write_error
               ? fail(MIVOX_ERROR_FILE, "cannot write to standard output: %s", strerror(line.write_error))
               : status;
}

static mivox_status run(invocation *call) {
    if (call->values[SIMULATE] ? call->values[POSES] != NULL : !call->values[AIRWAY] || !call->values[POSES])
        return fail(MIVOX_ERROR_ARGUMENT,
                    "give --airway and --poses, or else --simulate. Usage: mivox track %s",
                    call->command->usage);
    mivox_airway *airway = NULL;
    if (call->values[AIRWAY])
        TRY(read_airway(call, &airway));
    const mivox_status status = track(call, airway);
    mivox_airway_destroy(airway);
    return status;
}

const command track_command = {
    .name = "track",
    .usage = "OUTDIR --airway FILE --poses FILE",
    .summary = "Follow a bronchoscope's tip through the airway, with breathing taken out",
    .details = "Writes track.csv, branches.csv, registration.txt and report.html.\nIts accuracy is known "
               "only from simulation.",
    .example = "mivox track result --airway airway.nii.gz --poses poses.csv",
    .least_words = 1,
    .most_words = 1,
    .uses_devices = true,
    .writes_files = true,
    .flags = flags,
    .run = run,
};
