/* Warnings, errors, the progress bar and Ctrl-C. */
#ifndef MIVOX_CLI_TERMINAL_H
#define MIVOX_CLI_TERMINAL_H

#include <mivox/context.h>

void attach_terminal(mivox_context *context);
/* Clears the progress bar, and lets go of the context. */
void detach_terminal(void);
/* Prints "kind: message" on standard error. */
void print_message(const char *kind, const char *message);
/* The signal that cancelled the work, or 0. */
int interrupting_signal(void);

#endif
