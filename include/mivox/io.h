/* Reading and writing image files. docs/formats.md lists the formats and their options. */
#ifndef MIVOX_IO_H
#define MIVOX_IO_H

#include "options.h"

/* Reads a file or folder, recognised by its content. */
MIVOX_API mivox_status mivox_read(mivox_context *context, const char *path, const mivox_options *options,
                                  mivox_image **image);

/* Lists the DICOM series in a folder, as `mivox series` does. Free the text with mivox_free. */
MIVOX_API mivox_status mivox_list_series(mivox_context *context, const char *folder, mivox_text_format format,
                                         char **text);
/* Writes each series to a file in `out`, named by its number. The read option `series` may list several, with
 * commas. The options are `format`, `compression` and `overwrite`. A series that is refused gets a warning,
 * and fails the call once the others are in place. */
MIVOX_API mivox_status mivox_convert_series(mivox_context *context, const char *folder, const char *out,
                                            const mivox_options *read_options, const mivox_options *options);

/* Writes the format that the path's ending names. A failure leaves an existing file as it was. The options
 * are `compression`, and `overwrite` for a stranger that has the name of the format's second file. */
MIVOX_API mivox_status mivox_write(mivox_context *context, mivox_image *image, const char *path,
                                   const mivox_options *options);

/* Fails at once if mivox_write would refuse this ending or folder: call it before long work. */
MIVOX_API mivox_status mivox_check_output(const char *path);

/* Writes bytes to a file, whole or not at all. It joins a transaction only if the path was declared there, so
 * a log or a cache is written at once. */
MIVOX_API mivox_status mivox_write_bytes(const char *path, const void *bytes, size_t count);

/* Names an image's labels from a table: a CSV with the columns label and name, FreeSurfer's or ITK-SNAP's. */
MIVOX_API mivox_status mivox_read_label_names(mivox_image *image, const char *path);

#endif
