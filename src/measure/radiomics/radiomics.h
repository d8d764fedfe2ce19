/* PyRadiomics' features of each region. They are found on the CPU, a region to a thread: most of the work is
 * on small matrices in double precision. */
#ifndef MV_MEASURE_RADIOMICS_H
#define MV_MEASURE_RADIOMICS_H

#include "engine/volume.h"
#include "measure/sums.h"

enum {
#define X(class, name) MV_##class##_##name,
#include "measure/radiomics/features.def"
#undef X
    MV_RADIOMICS_COUNT
};
enum { MV_MOST_GREY_LEVELS = 4096 };

extern const char *const mv_radiomics_names[MV_RADIOMICS_COUNT];

typedef struct mv_radiomics_job {
    mv_volume values;      /* on the host */
    const u32 *numbers;    /* each voxel's region from 1, or NULL for one region of all */
    const int64_t *labels; /* of the regions, or NULL */
    const mv_sums *sums;   /* for their boxes */
    int64_t count;
    const mivox_geometry *geometry;
    double bin_width;
    int levels; /* or 0 to go by the width */
} mv_radiomics_job;

/* A feature that a region does not define is NaN. */
mivox_status mv_radiomics(mivox_context *context, const mv_radiomics_job *job,
                          double (*features)[MV_RADIOMICS_COUNT]);

#endif
