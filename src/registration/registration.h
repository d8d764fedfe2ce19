/* The state behind mivox_registration, and the parts that work on it. */
#ifndef MV_REGISTRATION_H
#define MV_REGISTRATION_H

#include <mivox/registration.h>

#include "core/params.h"
#include "core/text.h"
#include "registration/deformable.h"
#include "registration/linear.h"

typedef enum mv_model { MV_RIGID, MV_AFFINE, MV_DEFORMABLE } mv_model;
extern const char *const mv_model_names[];

enum {
    MV_REGISTER_MODEL,
    MV_REGISTER_FIXED_MASK,
    MV_REGISTER_MOVING_MASK,
    MV_REGISTER_INITIAL,
    MV_REGISTER_SMOOTHNESS,
    MV_REGISTER_LEAST_AGREEMENT,
    MV_REGISTER_ATLAS,
    MV_REGISTER_PARAM_COUNT
};
extern const mv_param mv_register_params[MV_REGISTER_PARAM_COUNT + 1];

struct mivox_registration {
    mivox_image *images[2];
    mivox_image *atlas; /* in the fixed image's space, or NULL */
    mv_model model;
    int dimensions; /* of the transform: 2 for two pictures in one plane */
    mv_linear_fit fit;
    mv_affine linear; /* from fixed to moving points, in LPS millimetres */
    double centre[3]; /* of the fixed image */
    char device[16];
    double ms;

    /* Of a deformable one. The figures are over the voxels with content. */
    mivox_image *warp, *inverse_warp, *jacobian;
    double folded_share, log_jacobian_sd, inverse_error_mm;
};

/* Makes the three images and their figures. */
mivox_status mv_finish_fields(mv_scope *scope, const mv_scan scans[2], const mv_level natives[2],
                              const mv_field *field, mivox_registration *registration);

/* Replaces `*image` by one of floats on the grid of `like`, with no voxels yet. */
mivox_status mv_new_result_like(const mivox_image *like, int components, mivox_image **image);

/* The moving image on the grid of `like`. `transform` may be NULL, and so may `order` for the default. */
mivox_status mv_move_image(mivox_context *context, mivox_image *moving, mivox_image *like,
                           mivox_transform *transform, const char *order, mivox_image **moved);

/* Begins a transaction with the options of a call that saves, and gives their title or NULL. */
mivox_status mv_begin_saving(const mivox_options *options, const char **title);

/* How far the linear part moves the fixed image's centre, in millimetres. */
double mv_shift_mm(const mivox_registration *registration);

extern const char *const mv_registration_files[];
mivox_status mv_write_registration(mivox_context *context, const mivox_registration *registration,
                                   const char *folder, const char *title);
mivox_status mv_write_registration_report(mivox_context *context, const mivox_registration *registration,
                                          mivox_image *moved, const char *title, const char *path);

#endif
