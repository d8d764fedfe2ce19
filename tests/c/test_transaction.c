/* Transactions, as an application of the library uses them. */
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include <mivox/io.h>

#include "core/transaction.h"
#include "unit.h"

static mivox_status save(const char *path, const char *content) {
    mv_text text = {0};
    mv_text_printf(&text, "%s", content);
    return mv_text_save(&text, path);
}

static void assert_holds(const char *path, const char *expected) {
    char *content = mv_file_peek(path, 100);
    assert_string_equal(content ? content : "nothing", expected);
    free(content);
}

/* Leaves the transaction open. */
static void write_frames(const char *folder, int count, const char *content) {
    static const char *const names[] = {"table.csv", NULL}, *const possible[] = {"frames/*.txt", NULL};
    char path[MV_PATH_SIZE];
    assert_ok(mivox_transaction_begin(NULL));
    assert_ok(mv_declare_results(folder, &(mv_results){.names = names, .possible = possible}));
    assert_ok(mv_join_path(path, folder, "table.csv"));
    assert_ok(save(path, content));
    for (int i = 0; i < count; i++) {
        mv_format(path, sizeof path, "%s/frames/%d.txt", folder, i);
        assert_ok(save(path, content));
    }
}

TEST(results_may_be_many_and_lie_in_subfolders) {
    write_frames("new/many", 1100, "old"); /* more than may be open at once */
    assert_holds("new/many/table.csv", "nothing");
    assert_ok(mivox_transaction_end(MIVOX_OK));
    assert_ok(mivox_write_bytes("new/many/frames/3.txt", "mine", 4));
    write_frames("new/many", 2, "new");
    assert_ok(mivox_transaction_end(MIVOX_OK));
    assert_holds("new/many/frames/1.txt", "new");
    assert_holds("new/many/frames/2.txt", "nothing");
    assert_holds("new/many/frames/3.txt", "mine");
    write_frames("new/many", 3, "newer");
    assert_fails(save("new/many/frames/3.txt", "newer"), MIVOX_ERROR_FILE, "--overwrite");
    assert_fails(mivox_transaction_end(MIVOX_OK), MIVOX_ERROR_FILE, "nothing was written");
    assert_holds("new/many/table.csv", "new");
}

TEST(a_rename_that_fails_undoes_the_others) {
    static const char *const paths[] = {"blocked", "fresh", "replaced"}; /* placed from the last */
    mv_staging staging = {0};
    assert_ok(mivox_write_bytes("replaced", "old", 3));
    assert_ok(mivox_write_bytes("removed", "old", 3));
    assert_ok(mv_make_folder("blocked"));
    for (int i = 0; i < 3; i++) {
        mv_staged *staged;
        int descriptor;
        assert_ok(mv_staging_open(&staging, paths[i], NULL, &staged, &descriptor));
        close(descriptor);
        staged->wanted = true;
    }
    assert_ok(mv_staging_remove(&staging, "removed"));
    assert_fails(mv_staging_publish(&staging), MIVOX_ERROR_FILE, "blocked");
    mv_staging_clear(&staging);
    assert_holds("replaced", "old");
    assert_holds("removed", "old");
    assert_holds("fresh", "nothing");
}

TEST(only_declared_bytes_wait_for_the_end) {
    assert_fails(mivox_declare_output("late"), MIVOX_ERROR_ARGUMENT, "within a transaction");
    assert_fails(mivox_transaction_end(MIVOX_OK), MIVOX_ERROR_ARGUMENT, "no transaction");
    assert_ok(mivox_transaction_begin(NULL));
    assert_ok(mivox_declare_output("late"));
    assert_ok(mivox_write_bytes("late", "new", 3));
    assert_ok(mivox_write_bytes("log", "new", 3));
    assert_holds("late", "nothing");
    assert_holds("log", "new");
    assert_ok(mivox_declare_input("log"));
    assert_fails(mivox_declare_output("log"), MIVOX_ERROR_FILE, "is an input");
    assert_ok(mivox_transaction_end(MIVOX_OK));
    assert_holds("late", "new");
}

static int remove_entry(const char *path, const struct stat *found, int kind, struct FTW *place) {
    (void)found, (void)kind, (void)place;
    return remove(path);
}

int main(void) {
    char folder[] = "/tmp/mivox-test-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_may_be_many_and_lie_in_subfolders),
        cmocka_unit_test(a_rename_that_fails_undoes_the_others),
        cmocka_unit_test(only_declared_bytes_wait_for_the_end),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0 || failed;
}
