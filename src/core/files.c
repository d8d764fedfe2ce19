#include "core/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <mivox/io.h>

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

bool mv_identify_file(const char *path, mv_file_identity *identity) {
    struct stat found = {0};
    const bool exists = stat(path, &found) == 0;
    *identity = (mv_file_identity){found.st_dev, found.st_ino};
    return exists;
}

int mv_compare_identities(const void *a, const void *b) {
    return memcmp(a, b, sizeof(mv_file_identity));
}

static mivox_status fail_on(const char *action, const char *path) {
    return mv_fail(MIVOX_ERROR_FILE, "cannot %s %s: %s", action, path, strerror(errno));
}

static mivox_status open_temporary(mv_output *output, const struct stat *replaced) {
    static atomic_uint serial;
    const int folder_length = (int)(mv_base_name(output->path) - output->path);
    do {
        mv_text name = {0};
        mv_text_printf(&name, "%.*s.mivox-%d-%u.part", folder_length, output->path, getpid(), serial++);
        free(output->temporary);
        output->temporary = NULL;
        MV_TRY(mv_text_finish(&name, &output->temporary));
        output->descriptor = open(output->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (output->descriptor < 0 && errno == EEXIST);
    if (output->descriptor < 0)
        return fail_on("write", output->path);
    if (replaced)
        fchmod(output->descriptor, replaced->st_mode & 0777); /* a private file stays private */
    return MIVOX_OK;
}

mivox_status mv_output_open(mv_output *output, const char *path) {
    struct stat existing;
    const bool exists = stat(path, &existing) == 0, direct = exists && !S_ISREG(existing.st_mode);
    /* Resolve links, so that the file which a link names is replaced and the link stays. */
    char *resolved = exists && !direct ? realpath(path, NULL) : NULL;
    *output = (mv_output){.descriptor = -1, .path = resolved ? resolved : strdup(path)};
    if (!output->path)
        return mv_fail_memory();
    mivox_status status;
    if (direct) {
        output->descriptor = open(path, O_WRONLY | O_CLOEXEC);
        status = output->descriptor < 0 ? fail_on("write", path) : MIVOX_OK;
    } else if (exists && access(path, W_OK) != 0) {
        status = fail_on("write", path);
    } else {
        status = open_temporary(output, exists ? &existing : NULL);
    }
    return status ? mv_output_close(output, status) : MIVOX_OK;
}

mivox_status mv_output_write(mv_output *output, const void *bytes, size_t count) {
    for (const char *rest = bytes; count > 0;) {
        const ssize_t written = write(output->descriptor, rest, count);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return fail_on("write", output->path);
        rest += written;
        count -= (size_t)written;
    }
    return MIVOX_OK;
}

mivox_status mv_output_patch(mv_output *output, int64_t offset, const void *bytes, size_t count) {
    const bool whole = pwrite(output->descriptor, bytes, count, offset) == (ssize_t)count;
    return whole ? MIVOX_OK : fail_on("write", output->path);
}

mivox_status mv_output_close(mv_output *output, mivox_status status) {
    const bool opened = output->descriptor >= 0;
    if (opened && close(output->descriptor) != 0 && !status)
        status = fail_on("write", output->path);
    if (opened && output->temporary) {
        if (!status && rename(output->temporary, output->path) != 0)
            status = fail_on("write", output->path);
        if (status)
            unlink(output->temporary);
    }
    free(output->path);
    free(output->temporary);
    *output = (mv_output){.descriptor = -1};
    return status;
}

void mv_remove_abandoned_outputs(const char *folder) {
    static const char start[] = ".mivox-";
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (strncmp(entry->d_name, start, strlen(start)) != 0 || !mv_ends_with(entry->d_name, ".part"))
            continue;
        const long process = strtol(entry->d_name + strlen(start), NULL, 10);
        if (process > 0 && kill((pid_t)process, 0) != 0 && errno == ESRCH)
            unlinkat(dirfd(entries), entry->d_name, 0);
    }
    closedir(entries);
}

mivox_status mivox_write_bytes(const char *path, const void *bytes, size_t count) {
    MV_REQUIRE(path);
    if (count)
        MV_REQUIRE(bytes);
    mv_output output;
    MV_TRY(mv_output_open(&output, path));
    return mv_output_close(&output, mv_output_write(&output, bytes, count));
}

mivox_status mv_text_save(mv_text *text, const char *path) {
    const mivox_status status =
        text->failed ? mv_fail_memory() : mivox_write_bytes(path, text->data, text->length);
    mv_text_discard(text);
    return status;
}

mivox_status mv_file_load(const char *path, size_t limit, char **content, size_t *size) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_on("read", path);
    mv_text text = {0};
    mivox_status status = MIVOX_OK;
    char piece[65536], amount[24];
    for (ssize_t got; !status && !text.failed && (got = read(descriptor, piece, sizeof piece)) != 0;) {
        if (got < 0)
            status = errno == EINTR ? MIVOX_OK : fail_on("read", path);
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
    return fail_on("make the folder", path);
}

mivox_status mv_spare_input(const char *input, const char *folder, const char *const *names) {
    mv_file_identity read, written;
    for (; input && *names && mv_identify_file(input, &read); names++) {
        char path[MV_PATH_SIZE];
        mv_format(path, sizeof path, "%s/%s", folder, *names);
        if (mv_identify_file(path, &written) && mv_compare_identities(&read, &written) == 0)
            return mv_fail(MIVOX_ERROR_FILE,
                           "%s is an input, and a result would replace it: choose another folder", path);
    }
    return MIVOX_OK;
}
