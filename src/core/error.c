#include "core/error.h"

#include <stdlib.h>
#include <string.h>

#include "core/text.h"

static _Thread_local char message[MV_MESSAGE_SIZE];

void mv_set_message(const char *format, ...) {
    char fresh[MV_MESSAGE_SIZE]; /* an argument may point into the current message */
    va_list arguments;
    va_start(arguments, format);
    mv_vformat(fresh, sizeof fresh, format, arguments);
    va_end(arguments);
    memcpy(message, fresh, strlen(fresh) + 1);
}

void mv_prefix_message(const char *format, ...) {
    char prefix[MV_MESSAGE_SIZE / 2];
    va_list arguments;
    va_start(arguments, format);
    mv_vformat(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    mv_set_message("%s: %s", prefix, message);
}

const char *mivox_error_message(void) {
    return message;
}

const char *mivox_version(void) {
    return MIVOX_VERSION;
}

void mivox_free(void *memory) {
    free(memory);
}
