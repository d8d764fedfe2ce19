/* Lines through points with radii, as VTK's two file formats hold them. */
#ifndef MV_TRACK_POLYDATA_H
#define MV_TRACK_POLYDATA_H

#include "apps/track/airway/airway.h"
#include "core/types.h"

typedef MV_LIST(double) mv_numbers;

/* Line n has the points that `indices` names from ends[n - 1], or 0, up to ends[n]. */
typedef struct mv_polydata {
    mv_numbers points, radii, indices, ends;
    mv_numbers space; /* the letters of 3D Slicer's array SPACE */
} mv_polydata;

/* How a file stores numbers. */
typedef struct mv_number_format {
    char kind; /* f, i or u */
    int size;
    bool big_endian;
} mv_number_format;

/* Here and below, the content ends with a zero byte. */
bool mv_is_vtk(const char *content, size_t size);
/* Adds the nodes of either format. Sets `is_ras` only if the file names its space. */
mivox_status mv_airway_parse_vtk(const char *content, size_t size, mivox_airway *airway, bool *is_ras);

mivox_status mv_parse_legacy_vtk(const char *content, size_t size, mv_polydata *data);
mivox_status mv_parse_xml_vtk(const char *content, size_t size, mv_polydata *data);

bool mv_names_radius(const char *name);
/* Each replaces what `numbers` held. */
mivox_status mv_decode_numbers(const u8 *bytes, i64 count, mv_number_format format, mv_numbers *numbers);
/* Reads `count` of them, or with -1 as many as there are, and moves `text` on. */
mivox_status mv_scan_numbers(const char **text, i64 count, mv_numbers *numbers);

#endif
