#include "core/list.h"

#include <string.h>

bool mv_list_grow(void *items, int64_t *capacity, size_t item_size) {
    void *block;
    memcpy((void *)&block, items, sizeof block);
    if (!(block = reallocarray(block, 2 * (size_t)*capacity + 1, item_size)))
        return false;
    memcpy(items, (void *)&block, sizeof block);
    *capacity = 2 * *capacity + 1;
    return true;
}
