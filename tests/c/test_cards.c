#include "device/cards.h"
#include "unit.h"

static bool runs(int capability, int driver) {
    mv_device_info card = {0};
    mv_check_cuda_build(&(mv_cuda_build){12080, (const int[]){80, 90}, 2}, capability, driver, &card);
    return !*card.unusable;
}

TEST(only_ptx_needs_a_driver_as_new_as_the_toolkit) {
    assert_true(runs(86, 12000));
    assert_true(runs(90, 12020));
    assert_false(runs(90, 11080));
    assert_false(runs(75, 13000));
    assert_false(runs(120, 12060));
    assert_true(runs(120, 12080));
}

TEST(a_card_is_paired_by_its_address) {
    const mv_device_info offered[] = {{.model = "H100", .address = "0000:1a:00"},
                                      {.model = "H100", .address = "0000:3b:00"},
                                      {.model = "A100"},
                                      {.model = "A100"}};
    const mv_device_info second = {.name = "cuda:0", .model = "H100", .address = "0000:3b:00"};
    const mv_device_info other = {.model = "A100", .address = "0000:5c:00"};
    assert_int_equal(mv_find_twin(&second, offered, 4), 1);
    assert_int_equal(mv_find_twin(&second, offered, 1), -1);
    assert_int_equal(mv_find_twin(&other, offered, 3), 2);
    assert_int_equal(mv_find_twin(&other, offered, 4), -1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_ptx_needs_a_driver_as_new_as_the_toolkit),
        cmocka_unit_test(a_card_is_paired_by_its_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
