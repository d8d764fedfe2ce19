/* What surveys.c tells surveys.cl. */
#ifndef MV_OPS_ARRAYS_SURVEY_H
#define MV_OPS_ARRAYS_SURVEY_H

/* The numbers of mivox/arrays.h. */
enum { MV_SUMS, MV_SPREADS, MV_MOMENTS, MV_EXTREMES, MV_BOXES };
enum { MV_SURVEY_COLUMNS = 7, MV_SURVEY_ROWS = 32 };

typedef struct mv_survey {
    int nx, ny, elements;
    int pitch; /* between a thread's elements */
    int in_type, label_type, labels;
    int copies; /* of the table, a power of two */
} mv_survey;

#endif
