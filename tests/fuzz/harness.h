/* What the fuzz targets share: a context, and a scratch folder for the input. */
#ifndef MV_TESTS_FUZZ_HARNESS_H
#define MV_TESTS_FUZZ_HARNESS_H

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <mivox/mivox.h>

#include "io/formats.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static mivox_context *context;
static char folder[MV_PATH_SIZE];

static void remove_folder(void) {
    rmdir(folder);
}

static void ignore_warning(void *user, const char *message) {
    (void)user, (void)message;
}

__attribute__((constructor)) static void set_up(void) {
    mv_format(folder, sizeof folder, "%s/mivox-fuzz-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    if (!mkdtemp(folder) || atexit(remove_folder) || mivox_context_create(&context) ||
        mivox_context_set(context, "threads", "1"))
        abort();
    mivox_context_on_warning(context, ignore_warning, NULL);
}

static inline void save_input(char path[static MV_PATH_SIZE], int number, const uint8_t *bytes, size_t size) {
    mv_format(path, MV_PATH_SIZE, "%s/%d", folder, number);
    FILE *file = fopen(path, "wbe");
    if (!file || (fwrite(bytes, 1, size, file) != size) | fclose(file))
        abort();
}

#endif
