#include "core/staging.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#define START ".mivox-"
#define ACCESS_LIST "system.posix_acl_access"
enum { LARGE_FOLDER_BYTES = 1 << 16 };

static void remove_if_abandoned(int folder, const char *name) {
    char first[MV_PATH_SIZE];
    mv_format(first, sizeof first, "%.*s-0.part", (int)(strrchr(name, '-') - name), name);
    const int lock = openat(folder, first, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (lock < 0 ? errno == ENOENT : flock(lock, LOCK_SH | LOCK_NB) == 0)
        unlinkat(folder, name, 0);
    if (lock >= 0)
        close(lock);
}

void mv_remove_leftovers(const char *folder) {
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (strncmp(entry->d_name, START, strlen(START)) == 0 && mv_ends_with(entry->d_name, ".part"))
            remove_if_abandoned(dirfd(entries), entry->d_name);
    closedir(entries);
}

/* A loop that fills a large folder must not list it for each file. */
static void sweep_beside(const char *target) {
    static _Thread_local struct stat last;
    char folder[MV_PATH_SIZE];
    struct stat found;
    if (stat(mv_folder_of(folder, target), &found) != 0)
        return;
    if (found.st_size < LARGE_FOLDER_BYTES || !mv_same_file(&found, &last))
        mv_remove_leftovers(folder);
    last = found;
}

mivox_status mv_staging_make_parent(mv_staging *staging, const char *path) {
    char *folder = strndup(path, (size_t)(mv_base_name(path) - path));
    if (!folder)
        return mv_fail_memory();
    for (size_t length = strlen(folder); length > 1 && folder[length - 1] == '/';)
        folder[--length] = '\0';
    const bool absent = *folder && !mv_is_folder(folder);
    mivox_status status = absent ? mv_staging_make_parent(staging, folder) : MIVOX_OK;
    const bool made = absent && !status && mkdir(folder, 0777) == 0;
    if (absent && !status && !made && errno != EEXIST)
        status = mv_fail_on("make the folder", folder);
    if (!made || MV_APPEND(staging->made_folders, folder))
        free(folder);
    return status;
}

static char *name_temporary(const char *target, uint64_t token, unsigned number) {
    char *name;
    return asprintf(&name, "%.*s" START "%016" PRIx64 "-%u.part", (int)(mv_base_name(target) - target),
                    target, token, number) < 0
               ? NULL
               : name;
}

/* The token of the temporaries that are in the target's folder already, or 0. */
static uint64_t token_beside(const mv_staging *staging, const char *target) {
    const long length = mv_base_name(target) - target;
    for (const mv_staged *other = staging->latest; other; other = other->earlier)
        if (other->token && mv_base_name(other->target) - other->target == length &&
            strncmp(other->target, target, (size_t)length) == 0)
            return other->token;
    return 0;
}

static mivox_status add(mv_staging *staging, const char *target, mv_staged **staged) {
    char *copy = strdup(target);
    *staged = copy ? malloc(sizeof **staged) : NULL;
    if (!*staged) {
        free(copy);
        return mv_fail_memory();
    }
    **staged = (mv_staged){.earlier = staging->latest, .target = copy, .lock = -1};
    staging->latest = *staged;
    return MIVOX_OK;
}

static mivox_status create(mv_staged *staged, uint64_t token, unsigned number, mode_t mode, int *descriptor) {
    free(staged->temporary);
    staged->temporary = name_temporary(staged->target, token, number);
    if (!staged->temporary)
        return mv_fail_memory();
    *descriptor = open(staged->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (*descriptor < 0)
        return mv_fail_on("write", staged->target);
    staged->token = token;
    return MIVOX_OK;
}

/* Another run may take the file for a leftover in the moment before it is locked. */
static mivox_status create_locked(mv_staged *staged, mode_t mode, int *descriptor) {
    for (;; close(*descriptor)) {
        uint64_t token;
        struct stat found;
        if (getentropy(&token, sizeof token) != 0)
            return mv_fail_on("write", staged->target);
        MV_TRY(create(staged, token | 1, 0, mode, descriptor));
        flock(*descriptor, LOCK_EX);
        if (fstat(*descriptor, &found) != 0 || found.st_nlink > 0)
            break;
    }
    staged->lock = fcntl(*descriptor, F_DUPFD_CLOEXEC, 0);
    return MIVOX_OK;
}

static void copy_permissions(int descriptor, const char *path, const struct stat *from) {
    char list[4096];
    const bool same_group = fchown(descriptor, from->st_uid, from->st_gid) == 0 ||
                            fchown(descriptor, (uid_t)-1, from->st_gid) == 0;
    const ssize_t length = getxattr(path, ACCESS_LIST, list, sizeof list);
    if (length > 0)
        fsetxattr(descriptor, ACCESS_LIST, list, (size_t)length, 0);
    else
        fremovexattr(descriptor, ACCESS_LIST); /* which the folder may have passed on */
    /* Another group gets no more than everyone had. */
    fchmod(descriptor, from->st_mode & (same_group ? 0777 : 0707 | (from->st_mode & 07) << 3));
}

mivox_status mv_staging_open(mv_staging *staging, const char *target, const struct stat *replaced,
                             mv_staged **staged, int *descriptor) {
    const uint64_t token = token_beside(staging, target);
    const mode_t mode = replaced ? 0600 : 0666;
    *descriptor = -1;
    if (!token && !staging->swept)
        sweep_beside(target);
    MV_TRY(add(staging, target, staged));
    const mivox_status status = token ? create(*staged, token, ++staging->serial, mode, descriptor)
                                      : create_locked(*staged, mode, descriptor);
    if (status)
        *descriptor = -1;
    else if (replaced)
        copy_permissions(*descriptor, target, replaced);
    return status;
}

mivox_status mv_staging_remove(mv_staging *staging, const char *path) {
    mv_staged *staged;
    MV_TRY(add(staging, path, &staged));
    staged->wanted = true;
    return MIVOX_OK;
}

/* Gives the file that could not be placed, or NULL. It also runs between vfork and _exit. */
static mv_staged *place_all(const mv_staging *staging) {
    for (mv_staged *file = staging->latest; file; file = file->earlier) {
        if (!file->wanted || file->placed)
            continue;
        if (file->temporary ? rename(file->temporary, file->target) != 0
                            : unlink(file->target) != 0 && errno != ENOENT)
            return file;
        file->placed = true;
    }
    return NULL;
}

/* No system call renames several files. A child in a session of its own finishes them even if this process is
 * killed meanwhile. What it leaves undone, the caller tries again. */
__attribute__((noinline)) static void place_in_child(const mv_staging *staging) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    const pid_t child = vfork();
    if (child == 0) {
        setsid();
        place_all(staging);
        _exit(0);
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    if (child > 0)
        waitpid(child, NULL, 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void back_up(mv_staging *staging, mv_staged *file) {
    file->backup = name_temporary(file->target, token_beside(staging, file->target), ++staging->serial);
    file->existed = !file->backup || link(file->target, file->backup) == 0 || errno != ENOENT;
}

static void put_back(const mv_staging *staging) {
    for (const mv_staged *file = staging->latest; file; file = file->earlier)
        if (file->placed && file->backup)
            (void)(file->existed ? rename(file->backup, file->target) : unlink(file->target));
}

mivox_status mv_staging_publish(mv_staging *staging) {
    int count = 0;
    for (const mv_staged *file = staging->latest; file; file = file->earlier)
        count += file->wanted && !file->is_record;
    if (count > 1) {
        for (mv_staged *file = staging->latest; file; file = file->earlier) {
            if (file->wanted && file->temporary && access(file->temporary, F_OK) != 0)
                return mv_fail_on("write", file->target);
            if (file->wanted)
                back_up(staging, file);
        }
        place_in_child(staging);
        /* Where vfork is a plain fork, the child's marks are lost. */
        for (mv_staged *file = staging->latest; file; file = file->earlier)
            file->placed |=
                file->wanted && access(file->temporary ? file->temporary : file->target, F_OK) != 0;
    }
    const mv_staged *failed = place_all(staging);
    if (!failed)
        return MIVOX_OK;
    const mivox_status status = mv_fail_on(failed->temporary ? "write" : "remove", failed->target);
    put_back(staging);
    return status;
}

void mv_staging_clear(mv_staging *staging) {
    for (mv_staged *file; (file = staging->latest); free(file)) {
        staging->latest = file->earlier;
        if (file->backup)
            unlink(file->backup);
        if (file->token && !file->placed)
            unlink(file->temporary);
        if (file->lock >= 0)
            close(file->lock);
        free(file->target);
        free(file->temporary);
        free(file->backup);
    }
    for (int64_t i = staging->made_folders.count - 1; i >= 0; i--) {
        rmdir(staging->made_folders.items[i]);
        free(staging->made_folders.items[i]);
    }
    MV_DISCARD(staging->made_folders);
}
