/* What is measured from the boundaries. Thicknesses are in micrometres, and NaN where unknown. */
#ifndef MV_OCT_MEASURES_H
#define MV_OCT_MEASURES_H

#include "apps/oct/oct.h"

/* Sector 0 is the central disc of the ETDRS grid, and the whole of a circle. */
enum { MV_SECTORS = 9 };
extern const char *const mv_etdrs_names[MV_SECTORS], *const mv_circle_names[MV_SECTORS];

typedef struct mv_oct_measures {
    double fovea[2];  /* column and B-scan; NaN if there is no pit */
    double centre[2]; /* of the grid: the user's, or the fovea, or the scan's middle */
    double mean[MV_LAYERS], at_centre[MV_LAYERS];
    /* The ETDRS sectors by their place in the scan: the centre, then in each ring those toward the last
     * B-scan, the last column, the first B-scan and the first column. */
    double placed[MV_LAYERS][MV_SECTORS];
    double etdrs[MV_LAYERS][MV_SECTORS];
    double circle[MV_LAYERS][MV_SECTORS];
    double quality; /* the mean score */
} mv_oct_measures;

void mv_oct_measure(const mivox_oct *oct, mv_oct_measures *measures);
/* In cubic millimetres. */
double mv_etdrs_volume(const mv_oct_measures *measures, int layer, int sector);
double mv_etdrs_total_volume(const mv_oct_measures *measures, int layer);

/* Of a layer's grey levels, as displayed. */
typedef struct mv_oct_texture {
    double mean, deviation;
    double relative;              /* the mean, over the pigment epithelium's */
    double contrast, homogeneity; /* between neighbouring A-scans, in 32 levels */
    double entropy;               /* bits */
} mv_oct_texture;

mivox_status mv_oct_measure_textures(const mivox_context *context, const mivox_oct *oct, const u8 *labels,
                                     mv_oct_texture textures[MV_LAYERS]);

#endif
