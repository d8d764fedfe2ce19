/* The results as text and files. */
#ifndef MV_OCT_RESULTS_H
#define MV_OCT_RESULTS_H

#include "apps/oct/measures.h"
#include "core/text.h"
#include "render/report.h"

/* Appends a comma, and the number unless it is unknown. */
void mv_oct_cell(mv_text *text, double number, int decimals);

void mv_oct_json(const mivox_oct *oct, const mv_oct_measures *measures, mv_text *text);

/* What a reader of the numbers should know. */
typedef struct mv_oct_cautions {
    int count;
    char texts[6][256];
} mv_oct_cautions;

void mv_oct_list_cautions(const mivox_oct *oct, const mv_oct_measures *measures, mv_oct_cautions *cautions);

mivox_status mv_oct_write_report(const mivox_context *context, const mivox_oct *oct,
                                 const mv_oct_measures *measures, const mv_oct_texture *textures,
                                 const u8 *fluid, const char *title, const char *path);

/* The report's B-scans and en-face view, starting at B-scan `shown`. */
void mv_oct_add_viewer(mv_report *report, const mivox_context *context, const mivox_oct *oct, const u8 *fluid,
                       int shown);
extern const char *const mv_oct_fluid_titles[MV_FLUIDS];

enum { MV_OCT_NO_DATA = 0xD5DAE2 }; /* a colour */
/* A blank map in the scan's true proportions, `side` pixels along its longer side. */
mivox_status mv_oct_map_canvas(const mivox_oct *oct, int side, mv_canvas *canvas);

/* Maps have the first B-scan at the top, unless it is known to be the inferior one. */
static inline bool mv_oct_is_flipped(const mivox_oct *oct) {
    return oct->order == MV_INFERIOR_FIRST;
}

/* Within a transaction. */
mivox_status mv_oct_write_folder(mivox_context *context, const mivox_oct *oct,
                                 const mv_oct_measures *measures, const char *title, const char *folder);
/* All that it may write, up to a NULL. */
extern const char *const mv_oct_file_names[];

#endif
