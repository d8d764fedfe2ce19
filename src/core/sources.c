#include "core/sources.h"

#include <search.h>
#include <stddef.h>
#include <stdlib.h>

#include "core/hash.h"
#include "core/numbers.h"

static _Thread_local mv_sources *current;

static int compare(const void *a, const void *b) {
    return memcmp(a, b, offsetof(mv_source, earlier));
}

static mv_source source_of(const struct stat *file) {
    return (mv_source){file->st_dev, file->st_ino, mv_nanoseconds(file->st_mtim), NULL};
}

mv_sources *mv_sources_use(mv_sources *sources) {
    mv_sources *before = current;
    current = sources;
    return before;
}

bool mv_sources_hold(const mv_sources *sources, const struct stat *file) {
    const mv_source wanted = source_of(file);
    for (; sources; sources = sources->outer)
        if (tfind(&wanted, &sources->tree, compare))
            return true;
    return false;
}

void mv_sources_clear(mv_sources *sources) {
    tdestroy(sources->tree, free);
    *sources = (mv_sources){0};
}

static mivox_status add(mv_source source) {
    if (tfind(&source, &current->tree, compare))
        return MIVOX_OK;
    mv_source *copy = malloc(sizeof *copy);
    if (copy)
        *copy = source;
    if (!copy || !tsearch(copy, &current->tree, compare)) {
        free(copy);
        return mv_fail_memory();
    }
    copy->earlier = current->latest;
    current->latest = copy;
    return MIVOX_OK;
}

mivox_status mv_note_source(const char *path, const struct stat *file) {
    struct stat found;
    if (!current || (!file && stat(path, &found) != 0))
        return MIVOX_OK;
    file = file ? file : &found;
    if (!S_ISREG(file->st_mode))
        return MIVOX_OK;
    /* A copy may bring its own modification time, but never its status time. */
    const int64_t facts[] = {file->st_size, mv_nanoseconds(file->st_mtim), mv_nanoseconds(file->st_ctim)};
    current->stamp += mv_hash_numbers(MV_HASH_START, facts, MV_COUNT(facts));
    current->count++;
    current->bytes += file->st_size;
    current->newest = mv_max(current->newest, facts[1]);
    MV_TRY(add(source_of(file)));
    return current->vet ? current->vet() : MIVOX_OK;
}

mivox_status mv_note_sources(const mv_sources *sources) {
    if (!current)
        return MIVOX_OK;
    for (const mv_source *source = sources->latest; source; source = source->earlier)
        MV_TRY(add(*source));
    return current->vet ? current->vet() : MIVOX_OK;
}

mivox_status mv_sources_return(mv_sources *before, mivox_status status) {
    const mv_sources *own = mv_sources_use(before);
    return status ? status : mv_note_sources(own);
}
