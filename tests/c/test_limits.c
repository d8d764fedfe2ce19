/* The limits of control groups, in trees such as Docker and Slurm make, and those of the process. */
#include "unit.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/resource.h>

#include <mivox/context.h>

#include "core/cgroup.h"
#include "core/files.h"
#include "core/memory.h"
#include "core/numbers.h"
#include "core/system.h"

#define GIB ((int64_t)1 << 30)
#define V2_MOUNT "30 25 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk) {
    (void)about, (void)kind, (void)walk;
    return remove(path);
}

/* `files` has a path and its text by turns, up to a NULL. */
static mv_cgroup_limits limits_of(int64_t swap, const char *const *files) {
    char root[] = "/tmp/mivox-groups-XXXXXX", path[MV_PATH_SIZE];
    assert_non_null(mkdtemp(root));
    for (; *files; files += 2) {
        mv_format(path, sizeof path, "%s/%.*s", root, (int)(mv_base_name(*files) - *files), *files);
        assert_ok(mv_make_folder(path));
        mv_format(path, sizeof path, "%s/%s", root, *files);
        FILE *file = fopen(path, "w");
        assert_true(file && fputs(files[1], file) >= 0 && fclose(file) == 0);
    }
    const mv_cgroup_limits limits = mv_cgroup_read(root, swap);
    assert_int_equal(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    return limits;
}

static void expect(mv_cgroup_limits limits, int64_t cores, int64_t memory, int64_t headroom) {
    assert_int_equal(limits.cores, cores);
    assert_int_equal(limits.memory, memory);
    assert_int_equal(limits.headroom, headroom);
}

/* clang-format off */
TEST(a_container_under_v2) {
    expect(limits_of(8 * GIB, (const char *[]){
        "proc/self/mountinfo", V2_MOUNT,
        "proc/self/cgroup", "0::/\n",
        "cg/cpu.max", "250000 100000\n",
        "cg/memory.max", "4294967296\n",
        "cg/memory.swap.max", "1073741824\n",
        "cg/memory.stat", "anon 1073741824\nfile 3000000000\nshmem 1073741824\nanon_thp 7\n",
        NULL}), 3, 5 * GIB, 3 * GIB);
}

TEST(a_job_limits_the_groups_below_it) {
    expect(limits_of(0, (const char *[]){
        "proc/self/mountinfo", V2_MOUNT,
        "proc/self/cgroup", "0::/slurm/job_7/step_0/task_0\n",
        "cg/slurm/cpu.max", "400000 100000\n",
        "cg/slurm/job_7/memory.max", "4294967296\n",
        "cg/slurm/job_7/memory.stat", "anon 3221225472\n", /* mostly another step's */
        "cg/slurm/job_7/step_0/memory.max", "2147483648\n",
        "cg/slurm/job_7/step_0/task_0/memory.max", "max\n",
        "cg/slurm/job_7/step_0/task_0/cpu.max", "max 100000\n",
        "cg/slurm/job_8/memory.max", "4096\n",
        NULL}), 4, 2 * GIB, GIB);
}

TEST(a_container_under_v1_has_its_group_at_the_mount_point) {
    expect(limits_of(8 * GIB, (const char *[]){
        "proc/self/mountinfo", "40 30 0:30 /docker/ab /v1/set ro - cgroup cgroup rw,cpuset\n"
                               "41 30 0:31 /docker/ab /v1/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
                               "42 30 0:32 /docker/ab /v1/memory ro - cgroup cgroup rw,memory\n" V2_MOUNT,
        "proc/self/cgroup", "5:cpuset:/other\n4:memory:/docker/ab/inner\n3:cpu,cpuacct:/docker/ab\n0::/\n",
        "v1/cpu,cpuacct/cpu.cfs_quota_us", "25000\n",
        "v1/cpu,cpuacct/cpu.cfs_period_us", "50000\n",
        "v1/memory/memory.limit_in_bytes", "9223372036854771712\n",
        "v1/memory/inner/memory.limit_in_bytes", "2147483648\n",
        "v1/memory/inner/memory.memsw.limit_in_bytes", "3221225472\n",
        "v1/memory/inner/memory.stat", "rss 5\ntotal_rss 1073741824\ntotal_rss_huge 9\n",
        NULL}), 1, 3 * GIB, 2 * GIB);
}

TEST(no_limit_and_no_groups_are_alike) {
    expect(limits_of(GIB, (const char *[]){NULL}), MV_UNLIMITED, MV_UNLIMITED, MV_UNLIMITED);
    expect(limits_of(0, (const char *[]){
        "proc/self/mountinfo", "41 30 0:31 / /cpu rw - cgroup cgroup rw,cpu\n",
        "proc/self/cgroup", "1:cpu:/\n",
        "cpu/cpu.cfs_quota_us", "-1\n",
        "cpu/cpu.cfs_period_us", "100000\n",
        NULL}), MV_UNLIMITED, MV_UNLIMITED, MV_UNLIMITED);
}
/* clang-format on */

TEST(spare_blocks_keep_within_a_limit_and_give_way) {
#if defined(__SANITIZE_ADDRESS__) || defined(MV_SANITIZE) || defined(MV_EMULATED)
    skip(); /* a sanitizer maps terabytes, and qemu ignores the limit */
#endif
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_DATA, &before), 0);
    assert_int_equal(setrlimit(RLIMIT_DATA, &(struct rlimit){512 * MV_MIB, before.rlim_max}), 0);
    assert_int_equal(mv_memory_limit(), 512 * MV_MIB);
    const size_t at_first = mv_memory_headroom();
    void *blocks[8];
    for (size_t i = 0; i < MV_COUNT(blocks); i++)
        assert_non_null(blocks[i] = mv_alloc(50 * MV_MIB));
    assert_null(mv_alloc(200 * MV_MIB));
    assert_non_null(strstr(mivox_error_message(), "512 MiB"));
    for (size_t i = 0; i < MV_COUNT(blocks); i++)
        mv_free(blocks[i]);
    assert_in_range(at_first - mv_memory_headroom(), 50 * MV_MIB, 64 * MV_MIB);
    assert_non_null(blocks[0] = mv_alloc(at_first - 8 * MV_MIB));
    mv_free(blocks[0]);
    mv_free(mv_alloc(50 * MV_MIB));
    mivox_release_memory();
    assert_true(mv_memory_headroom() + MV_MIB > at_first);
    assert_int_equal(setrlimit(RLIMIT_DATA, &before), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_container_under_v2),
        cmocka_unit_test(a_job_limits_the_groups_below_it),
        cmocka_unit_test(a_container_under_v1_has_its_group_at_the_mount_point),
        cmocka_unit_test(no_limit_and_no_groups_are_alike),
        cmocka_unit_test(spare_blocks_keep_within_a_limit_and_give_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
