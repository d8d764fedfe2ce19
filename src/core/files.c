#include "core/files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/sources.h"

const char *mv_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool mv_is_folder(const char *path) {
    struct stat found;
    return stat(path, &found) == 0 && S_ISDIR(found.st_mode);
}

bool mv_is_file(const char *path) {
    struct stat found;
    return stat(path, &found) == 0 && S_ISREG(found.st_mode);
}

mivox_status mv_join_path(char path[static MV_PATH_SIZE], const char *folder, const char *name) {
    if (mv_format(path, MV_PATH_SIZE, "%s/%s", folder, name) < MV_PATH_SIZE)
        return MIVOX_OK;
    return mv_fail(MIVOX_ERROR_FILE, "the name %.200s... is too long", folder);
}

const char *mv_folder_of(char folder[static MV_PATH_SIZE], const char *path) {
    mv_format(folder, MV_PATH_SIZE, "%.*s.", (int)(mv_base_name(path) - path), path);
    return folder;
}

bool mv_same_place(const char *a, const char *b) {
    char folder[MV_PATH_SIZE];
    struct stat one, other;
    return strcmp(mv_base_name(a), mv_base_name(b)) == 0 && stat(mv_folder_of(folder, a), &one) == 0 &&
           stat(mv_folder_of(folder, b), &other) == 0 && mv_same_file(&one, &other);
}

mivox_status mv_file_load(const char *path, size_t limit, char **content, size_t *size) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return mv_fail_on("read", path);
    mv_text text = {0};
    mivox_status status = mv_note_source(path, NULL);
    char piece[65536], amount[24];
    for (ssize_t got; !status && !text.failed && (got = read(descriptor, piece, sizeof piece)) != 0;) {
        if (got < 0)
            status = errno == EINTR ? MIVOX_OK : mv_fail_on("read", path);
        else if ((size_t)got > limit - text.length)
            status = mv_fail(MIVOX_ERROR_DATA, "%s is larger than the limit of %s", path,
                             mv_format_bytes(amount, (double)limit));
        else
            mv_text_append(&text, piece, (size_t)got);
    }
    close(descriptor);
    *size = text.length;
    if (!status)
        return mv_text_finish(&text, content);
    mv_text_discard(&text);
    return status;
}

char *mv_file_peek(const char *path, size_t limit) {
    char *content = NULL;
    size_t size;
    mv_sources *sources = mv_sources_use(NULL);
    const bool loaded = mv_is_file(path) && !mv_file_load(path, limit, &content, &size);
    mv_sources_use(sources);
    return loaded ? content : NULL;
}

mivox_status mv_make_folder(const char *path) {
    char *partial = strdup(path);
    if (!partial)
        return mv_fail_memory();
    for (char *slash = strchr(partial + (*partial == '/'), '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(partial, 0777); /* a real failure shows at the last level */
        *slash = '/';
    }
    free(partial);
    if (mkdir(path, 0777) == 0 || (errno == EEXIST && mv_is_folder(path)))
        return MIVOX_OK;
    return mv_fail_on("make the folder", path);
}
