/* Iterated and masked binary morphology. A dilation is the erosion of what is not set. */
#include <stdlib.h>
#include <string.h>

#include "core/list.h"
#include "ops/arrays/arrays.h"

MV_KERNEL_FILE(truths);

enum { CPU_WORDS = 32, STEPS_BETWEEN_LOOKS = 8, WORDS_A_FOLLOWED_BIT = 32 };

typedef struct packing {
    mv_padding pad;
    int size[4];
    int margin; /* words before and after, which border words read */
    size_t bytes;
} packing;

static mv_kernel kernel(mv_scope *scope, const char *name) {
    return mv_kernel_get(scope, &mv_kernels_truths, name, NULL);
}

static mivox_status plan_packing(const mv_elements *in, const mivox_array_window *window, packing *plan) {
    mivox_array_window around = *window;
    for (int axis = 0; axis < 3; axis++)
        around.border[axis] = MIVOX_BORDER_CONSTANT;
    MV_TRY(mv_plan_padding(in, &around, &plan->pad, plan->size));
    int *size = plan->size;
    plan->pad.before[0] = (int)mv_ceil_div(window->before[0], 32);
    size[0] = plan->pad.padded[0] =
        plan->pad.before[0] + (int)mv_ceil_div(in->size[0] + window->size[0] - 1 - window->before[0], 32);
    const int64_t margin =
        ((int64_t)(window->size[2] - 1) * size[1] + window->size[1]) * size[0] + 2 * (int64_t)CPU_WORDS;
    const int64_t words = (int64_t)size[0] * size[1] * size[2] * size[3] + 2 * margin;
    plan->margin = (int)margin;
    plan->bytes = (size_t)words * 4;
    return mv_check_element_count((double)words);
}

/* NULL sets every element. */
static mv_array pack(mv_scope *scope, const packing *plan, const mv_elements *in, u32 flip, u32 outside) {
    const mv_array bits = mv_scope_zeros(scope, plan->bytes);
    const mv_runs runs = mv_plain_runs(scope, plan->size);
    mv_launch(kernel(scope, "pack_truths"), mv_grid_of_runs(scope, runs),
              MV_ARRAY(in ? in->memory : (mv_array){0}), MV_ARRAY(bits), MV_VALUE(plan->pad), MV_VALUE(runs),
              MV_I32(plan->margin), MV_U32(flip), MV_U32(outside), MV_I32(!in));
    return bits;
}

static mv_array list_taps(mv_scope *scope, const packing *plan, const mivox_array_window *window,
                          const u8 *footprint, int *count) {
    const int *size = window->size, *before = window->before;
    int(*taps)[2] = calloc((size_t)size[0] * (size_t)size[1] * (size_t)size[2], sizeof *taps);
    if (!mv_scope_note(scope, taps ? MIVOX_OK : mv_fail_memory()) || !taps) {
        free(taps);
        return (mv_array){0};
    }
    for (int z = 0, i = 0; z < size[2]; z++)
        for (int y = 0; y < size[1]; y++)
            for (int x = 0; x < size[0]; x++, i++) {
                const int bit = x - before[0] + 32 * plan->pad.before[0];
                taps[*count][0] = ((z - before[2]) * plan->size[1] + y - before[1]) * plan->size[0] +
                                  bit / 32 - plan->pad.before[0];
                taps[*count][1] = bit % 32;
                *count += !footprint || footprint[i];
            }
    const mv_array listed = mv_scope_copy(scope, taps, (size_t)mv_max(*count, 1) * sizeof *taps);
    free(taps);
    return listed;
}

/* While few bits change, as along a vessel, the CPU visits only the neighbours of those that just have. That
 * needs a footprint with its centre, so that no bit is set again. `before` is a step behind `bits`. */
static mivox_status follow_front(mv_scope *scope, const packing *plan, u32 *bits, const u32 *before,
                                 const u32 *free_bits, const int (*taps)[2], int count, int64_t last_step,
                                 int64_t *step) {
    const int64_t words = (int64_t)plan->bytes / 4, most = words / WORDS_A_FOLLOWED_BIT;
    MV_LIST(int64_t) front = {0};
    mivox_status status = MIVOX_OK;
    for (int64_t i = 0; i < words && front.count <= most; i++)
        for (u32 cleared = before[i] & ~bits[i]; cleared && !status; cleared &= cleared - 1)
            status = MV_APPEND(front, 32 * i + __builtin_ctz(cleared));
    for (; !status && front.count && front.count <= most && *step < last_step; ++*step) {
        const int64_t old = front.count;
        for (int64_t i = 0; i < old; i++)
            for (int k = 0; k < count && !status; k++) {
                const int64_t place = front.items[i] - 32 * (int64_t)taps[k][0] - taps[k][1];
                const u32 bit = bits[place >> 5] & free_bits[place >> 5] & 1U << (place & 31);
                if (bit) {
                    bits[place >> 5] ^= bit;
                    status = MV_APPEND(front, place);
                }
            }
        front.count -= old;
        memmove(front.items, front.items + old, (size_t)front.count * sizeof *front.items);
        status = status ? status : mv_check_cancelled(scope->context);
    }
    *step = front.count ? *step : last_step;
    MV_DISCARD(front);
    return status;
}

static bool has_centre(const mivox_array_window *window, const u8 *footprint) {
    const int *size = window->size, *before = window->before;
    return !footprint || footprint[(before[2] * size[1] + before[1]) * size[0] + before[0]];
}

mivox_status mv_erode_truths(mv_scope *scope, const mv_elements *in, const mv_elements *out,
                             const mv_elements *mask, const mivox_array_window *window, const u8 *footprint) {
    packing plan;
    MV_TRY(plan_packing(in, window, &plan));
    const u32 flip = window->reduction == MIVOX_MAXIMUM ? ~0U : 0;
    int count = 0;
    const mv_array taps = list_taps(scope, &plan, window, footprint, &count), none = {0};
    const bool is_one_step = window->iterations == 1; /* which may spoil the border */
    const mv_array free_bits = is_one_step && !mask ? none : pack(scope, &plan, mask, 0, 0);
    const bool may_look = window->iterations < 1 || window->iterations >= STEPS_BETWEEN_LOOKS;
    const mv_array changed = may_look ? mv_scope_alloc(scope, sizeof(int)) : none;
    mv_array bits = pack(scope, &plan, in, flip, (window->value != 0 ? ~0U : 0) ^ flip);
    mv_array next = (is_one_step ? mv_scope_alloc : mv_scope_zeros)(scope, plan.bytes);
    const int64_t items =
        mv_ceil_div((int64_t)plan.bytes / 4 - 2 * (int64_t)plan.margin, scope->device ? 1 : CPU_WORDS);
    const int64_t last_step = window->iterations < 1 ? INT64_MAX - 1 : window->iterations;
    for (int64_t step = 1, moved = 1; moved && step <= last_step; step++) {
        const bool looks = step % STEPS_BETWEEN_LOOKS == 0;
        if (looks)
            mv_fill(scope, changed, 0);
        mv_launch(kernel(scope, "erode_truths"), mv_grid_1d(items, 256), MV_ARRAY(bits), MV_ARRAY(next),
                  MV_ARRAY(free_bits), MV_I32(plan.margin), MV_I32(items), MV_ARRAY(taps), MV_I32(count),
                  MV_ARRAY(looks ? changed : none));
        const mv_array spent = bits;
        bits = next;
        next = spent;
        int flag = 1;
        if (looks)
            mv_get(scope, &flag, changed, 0, sizeof flag);
        moved = flag;
        MV_TRY(mv_scope_status(scope));
        MV_TRY(mv_check_cancelled(scope->context));
        if (looks && moved && !scope->device && has_centre(window, footprint))
            MV_TRY(follow_front(scope, &plan, bits.host, next.host, free_bits.host, taps.host, count,
                                last_step, &step));
    }
    const mv_runs runs = mv_plain_runs(
        scope, (const int[]){(int)mv_ceil_div(out->size[0], 8), out->size[1], out->size[2], out->size[3]});
    mv_launch(kernel(scope, "unpack_truths"), mv_grid_of_runs(scope, runs), MV_ARRAY(bits),
              MV_ARRAY(out->memory), MV_VALUE(plan.pad), MV_VALUE(runs), MV_I32(plan.margin), MV_U32(flip));
    return mv_scope_status(scope);
}

void mv_flag_truths(mv_scope *scope, const mv_elements *in, const mv_elements *out) {
    mv_launch(kernel(scope, "flag_truths"), mv_grid_1d(mv_element_count(in), 256), MV_ARRAY(in->memory),
              MV_I32(in->type), MV_ARRAY(out->memory), MV_I32(mv_element_count(in)));
}
