/* Failures: a status, and a message kept for the calling thread. */
#ifndef MV_CORE_ERROR_H
#define MV_CORE_ERROR_H

#include <mivox/base.h>

#define MV_MESSAGE_SIZE 2048
#define MV_PRINTF(format_index) __attribute__((format(printf, format_index, format_index + 1)))

MV_PRINTF(1) void mv_set_message(const char *format, ...);
MV_PRINTF(1) void mv_prefix_message(const char *format, ...);

/* Records the message and gives `status`. A macro, so that analysers see that it is a failure. */
#define mv_fail(status, ...) (mv_set_message(__VA_ARGS__), (mivox_status)(status))
#define mv_fail_memory() mv_fail(MIVOX_ERROR_MEMORY, "out of memory")
/* Puts "prefix: " before the current message, to name the file or step that failed. */
#define mv_fail_within(status, ...) (mv_prefix_message(__VA_ARGS__), (mivox_status)(status))

#define MV_TRY(call)                                                                                         \
    do {                                                                                                     \
        const mivox_status tried_ = (call);                                                                  \
        if (tried_ != MIVOX_OK)                                                                              \
            return tried_;                                                                                   \
    } while (0)

/* Guards a public function against a null argument. */
#define MV_REQUIRE(pointer)                                                                                  \
    do {                                                                                                     \
        if (!(pointer))                                                                                      \
            return mv_fail(MIVOX_ERROR_ARGUMENT, "%s: %s is null", __func__, #pointer);                      \
    } while (0)

#endif
