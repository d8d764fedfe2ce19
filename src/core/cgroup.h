/* What the process's control groups allow, in v1, v2 or a mixture. Slurm limits a job and runs the
 * process some groups below it, so every group up to the mount point counts. */
#ifndef MV_CORE_CGROUP_H
#define MV_CORE_CGROUP_H

#include <stdint.h>

#define MV_UNLIMITED (INT64_MAX / 4)

typedef struct mv_cgroup_limits {
    int64_t cores;    /* the CPU quota, rounded up */
    int64_t memory;   /* bytes, with the swap that the groups may use */
    int64_t headroom; /* the same, less what their processes hold; the file cache gives way */
} mv_cgroup_limits;

/* Reads /proc/self and the groups' files under the folder `root`, which is "" outside tests.
 * `swap` is the machine's, in bytes. What is not limited, or cannot be read, is MV_UNLIMITED. */
mv_cgroup_limits mv_cgroup_read(const char *root, int64_t swap);

/* The number after `key` at the start of a line of a kernel's file; "" matches the first line. */
int64_t mv_kernel_number(const char *folder, const char *name, const char *key, int64_t otherwise);

#endif
