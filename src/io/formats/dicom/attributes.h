/* The attributes that the parser picks out of a data set, and where each goes. */
#ifndef MV_IO_DICOM_ATTRIBUTES_H
#define MV_IO_DICOM_ATTRIBUTES_H

#include "io/formats/dicom/dataset.h"

typedef enum mv_dicom_kind {
    MV_AS_TEXT,
    MV_AS_DECIMAL,
    MV_AS_US,
    MV_AS_UL,
    MV_AS_FL,
    MV_AS_FD,
    MV_AS_MOMENT,  /* a date and a time in one */
    MV_AS_WORD,    /* a text that is only compared, as its hash */
    MV_AS_TYPE,    /* an image type: its hash, and its complex part */
    MV_AS_PART,    /* only the latter */
    MV_AS_INDICES, /* any number of UL */
    MV_AS_SPAN,
    MV_AS_KEPT,     /* its bytes go in the file's entries */
    MV_AS_SEARCHED, /* a sequence whose first item describes the frame */
    MV_AS_FRAMES,   /* one with an item for each frame */
    MV_AS_LISTED    /* one whose items all go in the file's entries */
} mv_dicom_kind;

typedef struct mv_dicom_attribute {
    u32 tag;
    mv_dicom_kind kind;
    enum { MV_AT_TOP, MV_OF_FILE, MV_OF_FRAME } scope; /* the last two count in searched sequences too */
    size_t offset, size;
} mv_dicom_attribute;

/* NULL if it is not wanted. */
const mv_dicom_attribute *mv_dicom_attribute_of(u32 tag);
/* The block that the table has a private creator's attributes in, wherever a file put them; or 0. */
u8 mv_dicom_block_of(u16 group, const char *creator);

#endif
