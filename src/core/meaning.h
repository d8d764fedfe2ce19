/* Layouts, which describe an image before it has voxels, and what it inherits from the image that it is made
 * of. */
#ifndef MV_CORE_MEANING_H
#define MV_CORE_MEANING_H

#include <stdbool.h>

#include <mivox/meaning.h>

/* In the order of their enums, and ended by NULL. */
extern const char *const mv_holds_names[], *const mv_series_names[], *const mv_space_names[];

/* What steps can change about an image. A property is dropped with what it depends on: see meaning.c. */
enum {
    MV_CHANGED_VALUES = 1, /* some voxels have values that none had */
    MV_CHANGED_SCALE = 2,  /* they are in another unit */
    MV_CHANGED_GRID = 4,   /* the size, or where the voxels lie */
    MV_CHANGED_AXES = 8,   /* where x, y and z point */
    MV_CHANGED_SERIES = 16 /* which volumes there are */
};

enum { MV_MAX_TERMS = 8 };

typedef struct mv_layout {
    mivox_type type;
    mivox_geometry geometry;
    mivox_meaning meaning;
    const mivox_image *source; /* whose labels and properties it inherits, or NULL */
    const mivox_image *placed; /* likewise for the properties of its space */
    const mivox_image *names;  /* whose labels it has in place of the source's, or NULL */
    unsigned changed;          /* since `source` */
    /* While `holds` is unstated: it holds labels if the content of each of these does. */
    const mivox_image *terms[MV_MAX_TERMS];
} mv_layout;

/* Of voxels about which nothing else is known. */
mv_layout mv_bare_layout(mivox_type type, const mivox_geometry *geometry);
/* It borrows the image. */
mv_layout mv_layout_of(const mivox_image *image);
/* Adds to `changed` what the geometry shows, and keeps the components true of it. */
void mv_layout_follow_geometry(mv_layout *layout, const mivox_geometry *before);

/* For a sum or product with `term`, or with a whole number for NULL. Labels alone give labels again. */
void mv_layout_add_term(mv_layout *layout, const mivox_image *term);

/* A property that still holds, or NULL. */
const char *mv_layout_property(const mv_layout *layout, const char *name);
/* Gives an image the layout's meaning, and the labels and properties that still hold. */
mivox_status mv_image_inherit(mivox_image *image, const mv_layout *layout);

/* The image that has its labels' names, or NULL. */
const mivox_image *mv_layout_names(const mv_layout *layout);
/* NULL if the label has neither a name nor a colour. */
const mivox_label *mv_find_label(const mivox_image *image, int64_t value);

static inline int64_t mv_series_length(const mv_layout *layout) {
    return layout->geometry.size[3] / layout->meaning.components;
}

size_t mv_plane_bytes(const mv_layout *layout);
size_t mv_layout_bytes(const mv_layout *layout);

#endif
