/* What lines.c tells short_lines.cl. */
#ifndef MV_OPS_ARRAYS_SHORT_LINE_H
#define MV_OPS_ARRAYS_SHORT_LINE_H

#define MV_SHORT_REACH 16
#define MV_STRIP_WIDTH 128
#define MV_STRIP_HEIGHT 8

/* A window from `first` to `last` places after its element. */
typedef struct mv_short_line {
    double weights[2 * MV_SHORT_REACH + 1]; /* with the element's own in the middle */
    double value, share;                    /* the constant border, and 1 over the window's size */
    int first, last, reduction, border;
} mv_short_line;

/* An array as rows of `nx`. Columns are `length` long, and step over `rows_apart` rows. */
typedef struct mv_strips {
    int nx, rows_apart, length;
    int across, down; /* how many strips */
    int in_type, between_type, out_type;
} mv_strips;

#endif
