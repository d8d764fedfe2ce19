/* Several calls as one run, whose files appear together or not at all, and which never replaces a file that
 * it read. docs/files.md has the rules. A call that writes outside a transaction is one by itself.
 *
 * A transaction belongs to the thread that began it. They nest, and only the outermost commits. Batches and
 * live tracks put their files in place as they go. */
#ifndef MIVOX_TRANSACTION_H
#define MIVOX_TRANSACTION_H

#include "options.h"

/* The one option is `overwrite`, which then holds for every call within. */
MIVOX_API mivox_status mivox_transaction_begin(const mivox_options *options);
/* Puts the files in place if `status` is MIVOX_OK and no write failed, and else drops them. Gives the final
 * status. Call it once for each begin that succeeded. */
MIVOX_API mivox_status mivox_transaction_end(mivox_status status);

/* Protects a file that the program reads by itself. What mivox reads is protected anyway. */
MIVOX_API mivox_status mivox_declare_input(const char *path);
/* Refuses, before the work, a file that could not be written: an input, another output, or a protected file.
 */
MIVOX_API mivox_status mivox_declare_output(const char *path);
/* The same for mivox_write with these options, and for the second file of a format that has two. `input` may
 * be NULL, or the image that the result is made from: if that is `path` itself, it may be replaced. */
MIVOX_API mivox_status mivox_declare_image(mivox_context *context, const char *path,
                                           const mivox_options *options, const char *input);

#endif
