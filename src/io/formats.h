/* What a file format is. A new one is one file that defines mv_NAME_format, and a line in formats.def. */
#ifndef MV_IO_FORMATS_H
#define MV_IO_FORMATS_H

#include "core/files.h"
#include "core/image.h"
#include "core/params.h"
#include "io/input.h"

/* The options of mivox_read, in the order of their table in read.c. */
enum {
    MV_READ_SPACING,
    MV_READ_AS,
    MV_READ_GREY,
    MV_READ_SERIES,
    MV_READ_LIKE,
    MV_READ_PARTNER,
    MV_READ_RESAMPLE_SLICES,
    MV_READ_OUTSIDE_DATA,
    MV_READ_SIZE,
    MV_READ_TYPE,
    MV_READ_OFFSET,
    MV_READ_ENDIAN,
    MV_READ_OPTION_COUNT
};

enum { MV_HEAD_SIZE = 1024 };

/* The open file that a reader is given. The caller puts its name before a failure's message. */
typedef struct mv_reading {
    mivox_context *context;
    const mv_value *options;
    mv_input input;
    bool gzipped;
    int head_size;
    u8 head[MV_HEAD_SIZE + 1]; /* the first bytes, inflated if `gzipped`, then zeros */
} mv_reading;

static inline bool mv_wants_labels(const mv_reading *reading) {
    return reading->options[MV_READ_AS].given && reading->options[MV_READ_AS].integer;
}

static inline bool mv_wants_values(const mv_reading *reading) {
    return reading->options[MV_READ_AS].given && !reading->options[MV_READ_AS].integer;
}

typedef struct mv_writing {
    mivox_context *context;
    const char *path;
    const char *ending;       /* as the format's table spells it */
    const mivox_image *image; /* for its meaning, labels and properties */
    mivox_type type;
    const mivox_geometry *geometry;
    const u8 *voxels;
    u8 *copy; /* from mv_alloc, if the writer has put its own in place of `voxels`; the caller frees it */
    i64 bytes;
    int compression;   /* 0 to 9, or -1 for the format's habit */
    mv_output output;  /* opened on `path`, and closed by the caller */
    mv_output partner; /* a second file that the writer may open, also closed by the caller */
} mv_writing;

typedef struct mv_file_format {
    const char *name;
    const char *endings[6]; /* lower case; `write` makes the first `written_endings` of them */
    int written_endings;
    bool may_be_gzipped;
    bool is_picture; /* a folder of these is a stack of slices */
    bool (*recognise)(const mv_reading *reading);
    mivox_status (*read)(const mv_reading *reading, mivox_image **image);
    mivox_status (*write)(mv_writing *writing);
} mv_file_format;

#define X(name) extern const mv_file_format mv_##name##_format;
#include "io/formats.def"
#undef X

/* Ended by NULL, in the order in which they are tried. */
extern const mv_file_format *const mv_formats[];

/* The length of the known ending, such as .nii.gz, that `path` has; 0 for none. */
size_t mv_format_ending_length(const char *path);
/* The format with the longest ending that `path` has, and that ending's index; or NULL. */
const mv_file_format *mv_format_of_name(const char *path, int *ending);

/* Refuses what mivox_read would refuse of these options, whatever the file. */
mivox_status mv_check_read_options(const mivox_options *options);

mivox_status mv_parse_read_options(const mivox_options *options,
                                   mv_value values[static MV_READ_OPTION_COUNT]);
/* Applies the options that hold for every format to what a reader gave. `*image` may be replaced. */
mivox_status mv_finish_reading(mivox_context *context, const char *path, const mv_value *values,
                               mivox_image **image);
/* Reads a mask, labels or an operand, which will go through mv_image_on_grid. */
mivox_status mv_read_partner(mivox_context *context, const char *path, mivox_image **image);
/* Fails, naming the format and a converter, if the file is in a known format that mivox does not read. */
mivox_status mv_refuse_foreign(const mv_reading *reading);

/* Notes as sources the files that mivox_read would use, without reading voxels. It fails if a header is wrong
 * or names missing data. Give it a context without callbacks. */
mivox_status mv_survey(mivox_context *context, const char *path, const mivox_options *options);
/* Whether `path` is a sound image, of which the file `partner` is a part. */
bool mv_image_has_part(const mivox_context *context, const char *path, const char *partner);
/* The second file that mivox_write makes for this name, or "". `compression` is as in mv_writing. */
mivox_status mv_partner_path(char partner[static MV_PATH_SIZE], const char *path, int compression);

/* Opens a file and reads its head. Close `reading->input` afterwards. */
mivox_status mv_reading_open(mv_reading *reading, mivox_context *context, const mv_value *options,
                             const char *path);
/* The format that the content shows, or NULL. */
const mv_file_format *mv_format_of_content(const mv_reading *reading);

/* `path` with its last `dropped` characters replaced by `ending`, in upper case if they were. */
mivox_status mv_sibling_path(char sibling[static MV_PATH_SIZE], const char *path, size_t dropped,
                             const char *ending);

#endif
