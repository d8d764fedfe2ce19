/* Named parameters. Calls take these in place of long argument lists, so that they can gain
 * parameters without breaking callers. Passing NULL for options means all defaults. */
#ifndef MIVOX_OPTIONS_H
#define MIVOX_OPTIONS_H

#include "image.h"

typedef struct mivox_options mivox_options;

MIVOX_API mivox_status mivox_options_create(mivox_options **options);
MIVOX_API void mivox_options_destroy(mivox_options *options);

/* Values are written as on the command line. Setting a name again replaces its value.
 * The call that receives the options checks their names and values. */
MIVOX_API mivox_status mivox_options_set(mivox_options *options, const char *name, const char *value);
/* Gives an image in memory where a file name would go. The options keep a reference. */
MIVOX_API mivox_status mivox_options_set_image(mivox_options *options, const char *name, mivox_image *image);

#endif
