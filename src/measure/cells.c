/* The cells that the tables share. */
#include <math.h>

#include "measure/measure.h"

void mv_number_cell(mv_text *csv, double number) {
    if (isnan(number))
        mv_text_printf(csv, ",");
    else
        mv_text_printf(csv, ",%.10g", number + 0.0);
}

void mv_input_cell(mv_text *csv, const mv_value *input) {
    if (!input->given)
        return;
    mv_text_printf(csv, ",");
    mv_text_csv(csv, input->text);
}

/* A 2D image has a thickness only if something gave it one. */
double mv_voxel_ml(const mivox_geometry *geometry) {
    const mv_affine affine = mv_geometry_affine(geometry);
    const bool has_volume =
        geometry->spacing_known && (geometry->dimensions > 2 || geometry->spacing[2] != 1);
    return has_volume ? fabs(mv_affine_determinant(&affine)) / 1000 : NAN;
}
