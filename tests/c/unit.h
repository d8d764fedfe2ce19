/* cmocka, with assertions on a mivox_status. */
#ifndef MV_TESTS_UNIT_H
#define MV_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include <mivox/base.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* fail_msg never returns. The abort tells analysers so. */
#define assert_ok(call)                                                                                      \
    do {                                                                                                     \
        if ((call) != MIVOX_OK) {                                                                            \
            fail_msg("%s: %s", #call, mivox_error_message());                                                \
            abort();                                                                                         \
        }                                                                                                    \
    } while (0)

#define assert_fails(call, status, saying)                                                                   \
    do {                                                                                                     \
        assert_int_equal(call, status);                                                                      \
        if (!strstr(mivox_error_message(), saying))                                                          \
            fail_msg("'%s' is not in '%s'", saying, mivox_error_message());                                  \
    } while (0)

#endif
