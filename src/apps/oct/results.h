/* The results as text and files. */
#ifndef MV_OCT_RESULTS_H
#define MV_OCT_RESULTS_H

#include "apps/oct/measures.h"
#include "core/text.h"

/* Appends a comma, and the number unless it is unknown. */
void mv_oct_cell(mv_text *text, double number, int decimals);

void mv_oct_json(const mivox_oct *oct, const mv_oct_measures *measures, mv_text *text);

/* What a reader of the numbers should know. */
typedef struct mv_oct_cautions {
    int count;
    char texts[5][256];
} mv_oct_cautions;

void mv_oct_list_cautions(const mivox_oct *oct, const mv_oct_measures *measures, mv_oct_cautions *cautions);

mivox_status mv_oct_write_report(const mivox_context *context, const mivox_oct *oct,
                                 const mv_oct_measures *measures, const mv_oct_texture *textures,
                                 const char *title, const char *path);

/* Within a transaction. */
mivox_status mv_oct_write_folder(mivox_context *context, const mivox_oct *oct,
                                 const mv_oct_measures *measures, const char *title, const char *folder);
/* All that it may write, up to a NULL. */
extern const char *const mv_oct_file_names[];

#endif
