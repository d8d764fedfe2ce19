/* Status codes, error messages and the library's version. */
#ifndef MIVOX_BASE_H
#define MIVOX_BASE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define MIVOX_API extern "C" __attribute__((visibility("default")))
#else
#define MIVOX_API __attribute__((visibility("default")))
#endif

#define MIVOX_VERSION "0.2.0"

/* Later releases may add codes: treat every value but MIVOX_OK as a failure. */
typedef enum mivox_status {
    MIVOX_OK = 0,
    MIVOX_ERROR_ARGUMENT = 1,    /* a wrong name, value or combination */
    MIVOX_ERROR_FILE = 2,        /* a file cannot be opened, read or written */
    MIVOX_ERROR_DATA = 3,        /* the content of a file or image is damaged or unsuitable */
    MIVOX_ERROR_UNSUPPORTED = 4, /* valid, but beyond this build or device */
    MIVOX_ERROR_MEMORY = 5,
    MIVOX_ERROR_DEVICE = 6,
    MIVOX_CANCELLED = 7
} mivox_status;

/* Plain text is for people, and its layout may change. JSON only ever gains keys. */
typedef enum mivox_text_format { MIVOX_PLAIN = 0, MIVOX_JSON = 1 } mivox_text_format;

/* Why this thread's latest failed call failed. Valid until the thread calls mivox again. */
MIVOX_API const char *mivox_error_message(void);

/* The version of the library in use, which may be later than MIVOX_VERSION. */
MIVOX_API const char *mivox_version(void);

/* Frees text or bytes that mivox returned through a `char **` or `void **` parameter. */
MIVOX_API void mivox_free(void *memory);

/* The name in `names` that `typed` is most likely a slip for, or NULL. */
MIVOX_API const char *mivox_nearest_name(const char *typed, const char *const *names, size_t count);

#endif
