/* Finds the name that a mistyped one was meant to be. */
#include "core/spelling.h"

#include <string.h>

#include <mivox/base.h>

#include "core/numbers.h"

enum { LONGEST_NAME = 48 };

static int folded(char letter) {
    if (letter == '_')
        return '-';
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

int mv_edit_distance(const char *a, const char *b) {
    const int a_length = (int)strnlen(a, LONGEST_NAME), b_length = (int)strnlen(b, LONGEST_NAME);
    int cost[LONGEST_NAME + 1][LONGEST_NAME + 1] = {{0}};
    for (int i = 0; i <= a_length; i++)
        for (int j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int64_t best = mv_min(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = mv_min(best, cost[i - 1][j - 1] + (folded(a[i - 1]) != folded(b[j - 1])));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = mv_min(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (int)best;
        }
    return cost[a_length][b_length];
}

const char *mivox_nearest_name(const char *typed, const char *const *names, size_t count) {
    if (!typed || !names)
        return NULL;
    const int typed_length = (int)strnlen(typed, LONGEST_NAME);
    const char *nearest = NULL;
    int least = (typed_length < 3 ? 0 : typed_length < 7 ? 1 : 2) + 1;
    for (size_t i = 0; i < count; i++) {
        const int length = (int)strnlen(names[i], LONGEST_NAME);
        int distance = mv_edit_distance(typed, names[i]);
        const bool starts_alike = strncmp(typed, names[i], (size_t)mv_min(length, typed_length)) == 0;
        if (starts_alike && mv_min(length, typed_length) >= 3 && distance > 1)
            distance = 1;
        if (distance < least) {
            least = distance;
            nearest = names[i];
        }
    }
    return nearest;
}
