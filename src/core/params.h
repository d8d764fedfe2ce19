/* Typed parameters. Operators, readers and applications each declare a table of them, ended by {0},
 * and get checked values back in the same order. */
#ifndef MV_CORE_PARAMS_H
#define MV_CORE_PARAMS_H

#include <stdbool.h>

#include <mivox/transform.h>

enum { MV_MAX_PARAMS = 32 };

typedef enum mv_param_kind {
    MV_PARAM_NUMBER,
    MV_PARAM_INTEGER,
    MV_PARAM_FLAG,    /* 1, 0, true, false, yes or no */
    MV_PARAM_BYTES,   /* 4096, 64M, 1.5G */
    MV_PARAM_LEVEL,   /* a number, or a percentile such as 99% */
    MV_PARAM_LENGTHS, /* 2, 1.5mm, 2x2x0, 11x3.9x230um */
    MV_PARAM_CHOICE,
    MV_PARAM_TEXT,
    /* The rest name files. */
    MV_PARAM_IMAGE,     /* a file name, or an image in memory */
    MV_PARAM_KERNEL,    /* the same, or a text file of weights */
    MV_PARAM_OPERAND,   /* an image or a number */
    MV_PARAM_FILE,      /* the name of a text file, whose content is wanted */
    MV_PARAM_TRANSFORM, /* as mivox_transform_read takes it, or in memory; a field also as an image */
    MV_PARAM_TABLE,     /* a table of labels: see label_table.h */
} mv_param_kind;

typedef struct mv_param {
    const char *name;
    mv_param_kind kind;
    const char *help;
    const char *fallback; /* the default, written as a user would */
    bool required;
    double low, high;           /* the allowed range; both 0 for any value */
    const char *const *choices; /* ended by NULL */
} mv_param;

typedef struct mv_lengths {
    double along[3]; /* x, y, z. One value serves all three; with two, z is 0 */
    int count;       /* how many were written */
    bool physical;   /* millimetres if a unit was written, else as written */
} mv_lengths;

typedef struct mv_value {
    bool given;   /* by the user */
    bool present; /* given, or a default */
    bool percent;
    double number;
    int64_t integer; /* also a flag, a byte count or the index of a choice */
    mv_lengths lengths;
    const char *text;           /* as written; borrowed from the options or the table */
    mivox_image *image;         /* borrowed; for a file name, filled in by whoever loads files */
    const char *content;        /* likewise, of an MV_PARAM_FILE */
    mivox_transform *transform; /* likewise. `image` then holds the vectors of its first warp */
} mv_value;

/* Fills one value for each parameter. Refuses unknown names, wrong values and missing ones. */
mivox_status mv_params_parse(const mv_param *params, const mivox_options *options, mv_value *values);

mivox_status mv_param_find(const mv_param *params, const char *name, int *index);
mivox_status mv_param_parse(const mv_param *param, const char *text, mv_value *value);

/* Takes the next item off a list such as 1/5, which Python parts by commas. False after the last. */
bool mv_next_item(const char **list, char item[static 256]);

/* Fails with "unknown WHAT 'typed'", the nearest of `names`, or else all of them. */
mivox_status mv_fail_unknown(const char *what, const char *typed, const char *const *names, size_t count);

#endif
