#include "core/cgroup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/files.h"
#include "core/numbers.h"

typedef struct reading {
    int64_t swap, cores;
    /* v1 limits memory and the sum of memory and swap; v2 limits each apart. */
    int64_t memory, memory_left, sum, sum_left;
} reading;

static FILE *open_in(const char *folder, const char *name) {
    char path[MV_PATH_SIZE];
    return mv_format(path, sizeof path, "%s/%s", folder, name) < MV_PATH_SIZE ? fopen(path, "re") : NULL;
}

/* Finds the line that starts with `key`, and gives what follows the key. */
static const char *find_line(const char *folder, const char *name, const char *key, char line[static 128]) {
    FILE *file = open_in(folder, name);
    if (!file)
        return "";
    const char *rest = "";
    while (!*rest && fgets(line, 128, file))
        if (strncmp(line, key, strlen(key)) == 0)
            rest = line + strlen(key);
    (void)fclose(file);
    return rest;
}

int64_t mv_kernel_number(const char *folder, const char *name, const char *key, int64_t otherwise) {
    char line[128], *end;
    const char *text = find_line(folder, name, key, line);
    const int64_t number = strtoll(text, &end, 10);
    return end == text || number < 0 ? otherwise : mv_min(number, MV_UNLIMITED);
}

static int64_t limit_in(const char *group, const char *name) {
    return mv_kernel_number(group, name, "", MV_UNLIMITED);
}

static void read_quota(reading *all, const char *group, bool v2) {
    const int64_t quota = limit_in(group, v2 ? "cpu.max" : "cpu.cfs_quota_us");
    if (quota == MV_UNLIMITED)
        return;
    char line[128];
    const char *text = v2 ? strchr(find_line(group, "cpu.max", "", line), ' ')
                          : find_line(group, "cpu.cfs_period_us", "", line);
    const int64_t period = text ? strtoll(text, NULL, 10) : 0;
    if (quota > 0 && period > 0)
        all->cores = mv_min(all->cores, mv_ceil_div(quota, period));
}

static void read_memory(reading *all, const char *group, bool v2) {
    if (v2 && all->swap)
        all->swap = mv_min(all->swap, limit_in(group, "memory.swap.max"));
    const int64_t limit = limit_in(group, v2 ? "memory.max" : "memory.limit_in_bytes");
    if (limit == MV_UNLIMITED)
        return;
    const int64_t held = mv_kernel_number(group, "memory.stat", v2 ? "anon " : "total_rss ", 0) +
                         mv_kernel_number(group, "memory.stat", v2 ? "shmem " : "total_shmem ", 0);
    all->memory = mv_min(all->memory, limit);
    all->memory_left = mv_min(all->memory_left, limit - held);
    if (!v2) {
        const int64_t sum = limit_in(group, "memory.memsw.limit_in_bytes");
        all->sum = mv_min(all->sum, sum);
        all->sum_left = mv_min(all->sum_left, sum - held);
    }
}

static bool listed(const char *list, const char *word) {
    const size_t length = strlen(word);
    for (const char *at = list; (at = strstr(at, word)); at += length)
        if ((at == list || at[-1] == ',') && (at[length] == ',' || !at[length]))
            return true;
    return false;
}

/* The path of the process's group under `controller`, which is "" for v2. */
static bool find_own_group(const char *root, const char *controller, char path[static MV_PATH_SIZE]) {
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file)
        return false;
    bool found = false;
    for (char line[MV_PATH_SIZE]; !found && fgets(line, sizeof line, file);) {
        char *rest = line;
        (void)strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        found = rest && (*controller ? listed(controllers, controller) : !*controllers);
        if (found)
            mv_format(path, MV_PATH_SIZE, "%s", strsep(&rest, "\n"));
    }
    (void)fclose(file);
    return found;
}

/* `top` is the group that appears at `mount_point`: a container sees only its own. */
static void read_hierarchy(reading *all, const char *root, const char *top, const char *mount_point,
                           const char *controller) {
    char own[MV_PATH_SIZE], group[MV_PATH_SIZE];
    if (!find_own_group(root, controller, own))
        return;
    const size_t hidden = strcmp(top, "/") ? strlen(top) : 0;
    if (strncmp(own, top, hidden) != 0 || (own[hidden] != '/' && own[hidden]) || strstr(own, "/.."))
        return;
    mv_format(group, sizeof group, "%s%s%s", root, mount_point, strcmp(own, "/") ? own + hidden : "");
    const bool v2 = !*controller;
    for (char *end = strchr(group, '\0'); end && (size_t)(end - group) >= strlen(root) + strlen(mount_point);
         end = strrchr(group, '/')) {
        *end = '\0';
        if (v2 || strcmp(controller, "cpu") == 0)
            read_quota(all, group, v2);
        if (v2 || strcmp(controller, "memory") == 0)
            read_memory(all, group, v2);
    }
}

/* A line of mountinfo: ID PARENT DEVICE TOP MOUNT_POINT OPTIONS... - TYPE SOURCE CONTROLLERS */
static void read_mount(reading *all, const char *root, const char *line) {
    char top[1024], mount_point[1024], type[16], controllers[256];
    const char *tail = strstr(line, " - cgroup");
    if (!tail || sscanf(line, "%*s %*s %*s %1023s %1023s", top, mount_point) != 2 ||
        sscanf(tail, " - %15s %*s %255s", type, controllers) != 2)
        return;
    if (strcmp(type, "cgroup2") == 0)
        read_hierarchy(all, root, top, mount_point, "");
    if (listed(controllers, "cpu"))
        read_hierarchy(all, root, top, mount_point, "cpu");
    if (listed(controllers, "memory"))
        read_hierarchy(all, root, top, mount_point, "memory");
}

mv_cgroup_limits mv_cgroup_read(const char *root, int64_t swap) {
    reading all = {swap, MV_UNLIMITED, MV_UNLIMITED, MV_UNLIMITED, MV_UNLIMITED, MV_UNLIMITED};
    FILE *mounts = open_in(root, "proc/self/mountinfo");
    if (mounts) {
        for (char line[MV_PATH_SIZE]; fgets(line, sizeof line, mounts);)
            read_mount(&all, root, line);
        (void)fclose(mounts);
    }
    return (mv_cgroup_limits){.cores = all.cores,
                              .memory = mv_min(all.memory + all.swap, all.sum),
                              .headroom = mv_clamp(all.memory_left + all.swap, 0, mv_max(all.sum_left, 0))};
}
