#include "terminal.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { BAR_WIDTH = 30, QUIET_START_MS = 400, REDRAW_MS = 100, GRACE_MS = 800 };

static mivox_context *_Atomic attached;
static atomic_int caught_signal;
static bool bar_shown;
static long next_draw_ms;

static long now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void clear_bar(void) {
    if (bar_shown)
        (void)fputs("\r\033[K", stderr);
    bar_shown = false;
}

void print_message(const char *kind, const char *message) {
    clear_bar();
    (void)fprintf(stderr, "%s: %s\n", kind, message);
}

static void show_warning(void *user, const char *message) {
    (void)user;
    print_message("warning", message);
}

static int show_progress(void *user, const char *task, double fraction) {
    (void)user;
    if (now_ms() < next_draw_ms)
        return 0;
    next_draw_ms = now_ms() + REDRAW_MS;
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < fraction * BAR_WIDTH ? '#' : '-';
    (void)fprintf(stderr, "\r[%s] %3.0f%% %.40s\033[K", bar, 100 * fraction, task);
    bar_shown = true;
    return 0;
}

/* Some work cannot be called back, such as a driver's compiler or a read from a stalled server. Results
 * survive this as they do a kill. */
static void leave_now(int alarm) {
    (void)alarm;
    static const char message[] = "error: cancelled, without waiting for the work to end\n";
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(128 + caught_signal);
}

static void cancel_on_signal(int number) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = leave_now}, NULL);
    caught_signal = number;
    mivox_context_cancel(attached);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 1000L * GRACE_MS}, NULL);
    (void)close(STDIN_FILENO); /* a read that is about to start would wait for ever */
}

void attach_terminal(mivox_context *context) {
    attached = context;
    next_draw_ms = now_ms() + QUIET_START_MS;
    mivox_context_on_warning(context, show_warning, NULL);
    if (isatty(STDERR_FILENO))
        mivox_context_on_progress(context, show_progress, NULL);
    /* The first signal stops the work tidily, and a second one kills. */
    const struct sigaction cancel = {.sa_handler = cancel_on_signal, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGINT, &cancel, NULL);
    sigaction(SIGTERM, &cancel, NULL);
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) /* which nohup sets */
        sigaction(SIGHUP, &cancel, NULL);
    (void)signal(SIGXFSZ, SIG_IGN); /* so that a file size limit is an ordinary write error */
}

void detach_terminal(void) {
    clear_bar();
    attached = NULL;
}

int interrupting_signal(void) {
    return caught_signal;
}
