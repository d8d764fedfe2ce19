/* Runs a fuzz target without libFuzzer, so with any compiler's objects: on each file of a folder, and on
 * damaged copies that are the same in every run. If it dies, the input is in FINDING.
 *
 *   fuzz_TARGET FOLDER COPIES FINDING */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/files.h"
#include "core/numbers.h"
#include "core/types.h"

enum { LARGEST_SEED = 1 << 16, HEADER_BYTES = 512 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static size_t below(size_t limit) {
    static unsigned short state[3] = {1, 2, 3};
    return (size_t)nrand48(state) % limit;
}

/* Gives the new size. Half of the damage goes to the start, where the headers are. */
static size_t damage(u8 *bytes, size_t size) {
    static const char *const words[] = {
        "\xFF\xFF\xFF\xFF", "\xFF\xFF\xFF\x7F", "\x80", "99999999", "-1", "\n", "\"", "<"};
    const size_t at = below(size > HEADER_BYTES && below(2) ? HEADER_BYTES : size), left = size - at;
    const size_t length = (size_t)mv_min(1 + (i64)below(8), (i64)left);
    const char *word = words[below(MV_COUNT(words))];
    switch (below(8)) {
    case 0:
        return at + 1;
    case 1:
        memmove(bytes + at + 1, bytes + at + length, left - length);
        return size + 1 - length;
    case 2:
        memmove(bytes + at, bytes + below(size - length + 1), length);
        return size;
    case 3:
        memset(bytes + at, 0, length);
        return size;
    case 4:
        memcpy(bytes + at, word, strnlen(word, left));
        return size;
    default:
        bytes[at] ^= (u8)(1 << below(8));
        return size;
    }
}

static void try_seed(const char *seed, size_t size, long copies, int finding) {
    static u8 work[LARGEST_SEED];
    for (long copy = 0; copy <= copies; copy++) {
        size_t length = size;
        memcpy(work, seed, size);
        for (size_t changes = copy ? 1 + below(3) : 0; changes > 0; changes--)
            length = damage(work, length);
        u8 *exact = malloc(length); /* so that a sanitizer sees reads past the end */
        if (!exact || pwrite(finding, work, length, 0) != (ssize_t)length ||
            ftruncate(finding, (off_t)length))
            abort();
        LLVMFuzzerTestOneInput(memcpy(exact, work, length), length);
        free(exact);
    }
}

int main(int count, char **words) {
    struct dirent **entries;
    const int finding = count == 4 ? open(words[3], O_WRONLY | O_CREAT | O_CLOEXEC, 0666) : -1;
    const int found = finding < 0 ? -1 : scandir(words[1], &entries, NULL, alphasort);
    int seeds = 0;
    for (int i = 0; i < found; i++) {
        char path[MV_PATH_SIZE], *seed;
        size_t size;
        mv_format(path, sizeof path, "%s/%s", words[1], entries[i]->d_name);
        free(entries[i]);
        if (!mv_is_file(path) || mv_file_load(path, LARGEST_SEED, &seed, &size))
            continue;
        if (size)
            try_seed(seed, size, strtol(words[2], NULL, 10), finding);
        free(seed);
        seeds++;
    }
    if (found >= 0)
        free((void *)entries);
    (void)printf("%s: %d seeds\n", mv_base_name(words[0]), seeds);
    return !seeds || unlink(words[3]);
}
