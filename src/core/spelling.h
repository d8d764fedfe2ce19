#ifndef MV_CORE_SPELLING_H
#define MV_CORE_SPELLING_H

/* Edits from one name to the other, where swapping two neighbours is one. Only the first 48 letters count. */
int mv_edit_distance(const char *a, const char *b);

#endif
