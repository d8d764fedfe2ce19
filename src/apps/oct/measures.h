/* What is measured from the boundaries. Thicknesses are in micrometres, and NaN where unknown. */
#ifndef MV_OCT_MEASURES_H
#define MV_OCT_MEASURES_H

#include "apps/oct/oct.h"

/* Sector 0 is the central disc of the ETDRS grid, and the whole of a circle. */
enum { MV_SECTORS = 9 };
extern const char *const mv_etdrs_names[MV_SECTORS], *const mv_circle_names[MV_SECTORS];

/* What is averaged over sectors: each layer's thickness, its expected error, and each fluid's height. */
enum { MV_ERRORS = MV_LAYERS, MV_HEIGHTS = MV_ERRORS + MV_LAYERS, MV_QUANTITIES = MV_HEIGHTS + MV_FLUIDS };

/* A hole or the disc, by its widest crossing. */
typedef struct mv_oct_opening {
    i64 columns;      /* 0 if there is none */
    double centre[2]; /* column and B-scan */
    double width, area /* mm2 */, cup_depth;
} mv_oct_opening;

/* Of one kind of fluid in the whole scan. */
typedef struct mv_oct_amount {
    i64 pixels;
    double volume; /* mm3, in a raster */
    double area;   /* or else mm2 in a B-scan */
} mv_oct_amount;

typedef struct mv_oct_measures {
    double fovea[2];  /* column and B-scan of the pit or a hole; NaN if there is neither */
    double centre[2]; /* of the grid: the user's, or the fovea, or the scan's middle */
    double mean[MV_HEIGHTS], at_centre[MV_LAYERS];
    /* The ETDRS sectors by their place in the scan: the centre, then in each ring those toward the last
     * B-scan, the last column, the first B-scan and the first column. */
    double placed[MV_QUANTITIES][MV_SECTORS];
    double placed_volumes[MV_QUANTITIES][MV_SECTORS]; /* mm3 */
    double etdrs[MV_QUANTITIES][MV_SECTORS], volumes[MV_QUANTITIES][MV_SECTORS];
    double circle[MV_HEIGHTS][MV_SECTORS];
    mv_oct_opening hole, disc;
    mv_oct_amount fluid[MV_FLUIDS];
    double quality;     /* the mean score */
    double uncertainty; /* the mean over B-scans, in pixels */
} mv_oct_measures;

void mv_oct_measure(const mivox_oct *oct, mv_oct_measures *measures);
/* In micrometres, at one column. */
double mv_oct_quantity(const mivox_oct *oct, int quantity, i64 bscan, i64 column);
static inline double mv_oct_uncertainty_um(const mivox_oct *oct, const mv_oct_measures *measures) {
    return oct->spacing_assumed ? NAN : measures->uncertainty * oct->um[1];
}
/* In cubic millimetres, within the grid. */
double mv_etdrs_total_volume(const mv_oct_measures *measures, int quantity);
mv_oct_opening mv_oct_measure_opening(const mivox_oct *oct, int gap);
mv_oct_amount mv_oct_measure_fluid(const mivox_oct *oct, int kind);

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
