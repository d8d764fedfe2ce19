/* A hidden file that lists what mivox wrote, so that a later run can tell its own files from the user's.
 *
 *   mivox-record 2
 *   fact TEXT                    whatever the writer wants to keep, in order
 *   file CRC32 SIZE TIME NAME    a result, with its modification time in nanoseconds
 *   was CRC32 SIZE TIME NAME     what that replaced, which is still there if the run was stopped just then
 *
 * Texts and names have \n and \\ for a line break and a backslash. */
#ifndef MV_CORE_RECORD_H
#define MV_CORE_RECORD_H

#include "core/files.h"
#include "core/list.h"

enum { MV_MOST_FACTS = 12 };

typedef struct mv_fingerprint {
    uint32_t crc;
    int64_t size, modified;
} mv_fingerprint;

typedef struct mv_recorded {
    char *name; /* within the folder of results */
    mv_fingerprint print;
    bool superseded;
    int64_t confirmed; /* the status time that the file had when it was found to match */
} mv_recorded;

/* Start from {0}. */
typedef struct mv_record {
    bool found;
    char *facts[MV_MOST_FACTS];
    MV_LIST(mv_recorded) files;
} mv_record;

#define MV_EACH_RECORDED(file, record)                                                                       \
    for (mv_recorded *file = (record)->files.items;                                                          \
         file && file < (record)->files.items + (record)->files.count; file++)

/* A record that is absent or damaged vouches for nothing. */
void mv_record_load(const char *path, mv_record *record);
/* The same for its text, which is changed. */
void mv_record_parse(char *text, mv_record *record);
void mv_record_clear(mv_record *record);
mivox_status mv_record_set_fact(mv_record *record, int index, const char *text);

/* The entry that the file `name` in `folder` still matches, or NULL. The content decides, so a copied folder
 * is recognised. If `quick`, a file of the recorded size and time is not read. */
mv_recorded *mv_record_match(mv_record *record, const char *folder, const char *name, bool quick);
/* Lists a file as it is now. One that cannot be read is left out. */
void mv_record_adopt(mv_record *record, const char *folder, const char *name);
bool mv_fingerprint_file(const char *path, mv_fingerprint *print);

/* The text of a record: its first lines, and then one for each file, whose length only the name changes. */
void mv_record_spell_facts(const mv_record *record, mv_text *text);
void mv_record_spell_file(const char *name, mv_fingerprint print, bool superseded, mv_text *text);

#endif
