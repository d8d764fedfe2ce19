/* What an image's numbers stand for. Readers set it, steps carry it along, and writers save what their format
 * can hold. The modality, and the other facts about a scan, are its properties (image.h). */
#ifndef MIVOX_MEANING_H
#define MIVOX_MEANING_H

#include "image.h"

typedef enum mivox_holds {
    MIVOX_HOLDS_UNSTATED = 0, /* neither the file nor a step has said */
    MIVOX_HOLDS_VALUES = 1,
    MIVOX_HOLDS_MASK = 2,
    MIVOX_HOLDS_LABELS = 3
} mivox_holds;

/* What runs along the fourth axis. */
typedef enum mivox_series {
    MIVOX_SERIES_TIME = 0,
    MIVOX_SERIES_LIST = 1, /* of a kind that is none of those below */
    MIVOX_SERIES_ECHOES = 2,
    MIVOX_SERIES_CHANNELS = 3,
    MIVOX_SERIES_DIFFUSION = 4,
    MIVOX_SERIES_SEGMENTS = 5 /* layers of labels that overlap; each label lies in one layer */
} mivox_series;

/* What the geometry's millimetres are measured from. */
typedef enum mivox_space {
    MIVOX_SPACE_SCANNER = 0,
    MIVOX_SPACE_ALIGNED = 1, /* to another image */
    MIVOX_SPACE_TALAIRACH = 2,
    MIVOX_SPACE_MNI = 3,
    MIVOX_SPACE_TEMPLATE = 4, /* any other */
    MIVOX_SPACE_UNKNOWN = 5   /* the origin and the directions are mere defaults */
} mivox_space;

/* Start from MIVOX_MEANING_INIT, or from a copy of an image's with your own struct_size. */
typedef struct mivox_meaning {
    size_t struct_size;
    /* The numbers in a voxel: 3 for a displacement. Each has volumes of its own, one component after the
     * other, so the series is size[3] / components long. */
    int32_t components;
    int32_t holds;  /* a mivox_holds */
    int32_t series; /* a mivox_series */
    int32_t space;  /* a mivox_space */
} mivox_meaning;

/* clang-format off */
#define MIVOX_MEANING_INIT {sizeof(mivox_meaning), 1, MIVOX_HOLDS_UNSTATED, MIVOX_SERIES_TIME, MIVOX_SPACE_SCANNER}
/* clang-format on */

MIVOX_API const mivox_meaning *mivox_image_meaning(const mivox_image *image);
MIVOX_API mivox_status mivox_image_set_meaning(mivox_image *image, const mivox_meaning *meaning);

typedef struct mivox_label {
    int64_t value;
    const char *name; /* UTF-8, and empty if it has only a colour */
    int32_t colour;   /* 0xRRGGBB, or -1 for none */
} mivox_label;

/* Each named label in turn, from 0 and by rising value, and then NULL. Valid until a label is set. */
MIVOX_API const mivox_label *mivox_image_label(const mivox_image *image, size_t index);
/* Names a label, in place of any earlier name. An image that did not hold a mask then holds labels. */
MIVOX_API mivox_status mivox_image_set_label(mivox_image *image, int64_t value, const char *name,
                                             int32_t colour);

/* Gives an image the meaning, labels and properties of another. Unless `same_values`, it gets only those that
 * hold whatever the voxels are, such as the modality and the space. */
MIVOX_API mivox_status mivox_image_inherit(mivox_image *image, const mivox_image *from, int same_values);

#endif
