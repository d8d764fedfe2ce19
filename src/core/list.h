/* Growing arrays of any type.
 *
 *   MV_LIST(double) weights = {0};
 *   MV_TRY(MV_APPEND(weights, 0.5));
 *   MV_DISCARD(weights);
 */
#ifndef MV_CORE_LIST_H
#define MV_CORE_LIST_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "core/error.h"

#define MV_LIST(type)                                                                                        \
    struct {                                                                                                 \
        type *items;                                                                                         \
        int64_t count, capacity;                                                                             \
    }

/* For one that its owner keeps far below 2^31 items. */
#define MV_SHORT_LIST(type)                                                                                  \
    struct {                                                                                                 \
        type *items;                                                                                         \
        int count;                                                                                           \
        int64_t capacity;                                                                                    \
    }

/* Gives a status. The items may move, and `list` is evaluated several times. */
#define MV_APPEND(list, ...)                                                                                 \
    ((list).count == (list).capacity &&                                                                      \
             !mv_list_grow((void *)&(list).items, &(list).capacity, sizeof *(list).items)                    \
         ? mv_fail_memory()                                                                                  \
         : ((list).items[(list).count] = (__VA_ARGS__), (list).count++, MIVOX_OK))

/* Leaves the list empty. */
#define MV_DISCARD(list) (free((void *)(list).items), (list).items = NULL, (list).count = (list).capacity = 0)

/* For MV_APPEND. `items` is the address of the list's pointer. */
bool mv_list_grow(void *items, int64_t *capacity, size_t item_size);

#endif
