#ifndef MV_CORE_OPTIONS_H
#define MV_CORE_OPTIONS_H

#include <mivox/transform.h>

typedef struct mv_option {
    char *name;
    char *text;
    mivox_image *image;         /* given in place of text, which is then only a label for messages */
    mivox_transform *transform; /* likewise */
} mv_option;

struct mivox_options {
    mv_option *entries;
    int count;
};

/* NULL if the name is not set, or `options` is NULL. */
const mv_option *mv_options_find(const mivox_options *options, const char *name);
/* Sets in `to` everything that `from`, which may be NULL, sets. */
mivox_status mv_options_merge(mivox_options *to, const mivox_options *from);

#endif
