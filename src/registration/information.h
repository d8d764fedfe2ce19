/* Mutual information between samples of one image and the other image, for many poses at once. A pose takes a
 * sample's place, in millimetres from `centre`, to millimetres in the other image. */
#ifndef MV_REGISTRATION_INFORMATION_H
#define MV_REGISTRATION_INFORMATION_H

#include "registration/algebra.h"
#include "registration/information_shape.h"
#include "registration/pyramid.h"

enum { MV_MOST_POSES = 16 };

/* On the host. Places and slopes are in millimetres. */
typedef struct mv_samples {
    mv_sample_point *points; /* from mv_alloc */
    int count;
    double centre[3];
    double spread[3][3]; /* the covariance of the places */
    double measure;      /* the volume, or area, that they stand for */
} mv_samples;

/* Draws about `wanted` from where the values are not NaN, which is about the share `filled` of them. */
mivox_status mv_draw_samples(mv_scope *scope, const mivox_geometry *geometry, mv_volume values, double filled,
                             int wanted, mv_samples *samples);

typedef struct mv_information {
    mv_scope *scope;
    int count, chunks, stride;
    mv_size size;
    mv_affine to_voxels;
    mv_volume values;
    mv_array samples, poses, seen, histograms, logarithms, results;
} mv_information;

typedef struct mv_score {
    double evidence;       /* the information in nats, times the samples that overlap */
    double overlap;        /* their share */
    double gradient[3][4]; /* of the information, by the pose's numbers */
} mv_score;

typedef struct mv_likeness {
    double either_way; /* how far the two images' edges run alike, from 0 to 1 */
    double same_way;   /* the same, with those that rise in one and fall in the other counting against */
} mv_likeness;

/* It takes its memory from the scope. */
mivox_status mv_information_open(mv_information *self, mv_scope *scope, const mv_samples *samples,
                                 const double centre[3], const mivox_geometry *geometry, mv_volume values);
mivox_status mv_information_score(const mv_information *self, const mv_affine *poses, int count,
                                  mv_score *scores);
/* For the poses just scored. */
mivox_status mv_information_edges(const mv_information *self, const mv_samples *samples,
                                  const mv_affine *poses, int count, mv_likeness *likeness);

/* Rows of x, y and z from `centre`, and of each sample's bin: among `edges`, or for NULL among MV_BINS. */
mv_array mv_upload_samples(mv_scope *scope, const mv_samples *samples, int count, const double centre[3],
                           const mv_bin_edges *edges);

#endif
