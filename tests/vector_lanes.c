/* Compares each operation of core/vector.h that names an instruction with its meaning, lane by lane.
 * It links no library, so that scripts/test-arm can run it without any for Arm. */
#include <stdio.h>
#include <stdlib.h>

#include "core/vector.h"

/* Random bits, which as f32 include NaN, with zeros of both signs and infinities among them. */
static vu32 drawn(void) {
    static const u32 specials[] = {0, 0x80000000, 0x7F800000, 0xFF800000, 0x7FC00000};
    static unsigned short state[3] = {1, 2, 3};
    vu32 bits = {0};
    for (int i = 0; i < MV_LANES(u32); i++)
        bits[i] = nrand48(state) % 4 ? (u32)jrand48(state) : specials[nrand48(state) % 5];
    return bits;
}

static int faults;

static void expect(const char *name, vu32 found, vu32 expected) {
    for (int i = 0; i < MV_LANES(u32); i++)
        if (found[i] != expected[i] && faults++ < 10)
            printf("%s: word %d is %08x, not %08x\n", name, i, found[i], expected[i]);
}

#define CHECK_ORDER(T)                                                                                       \
    do {                                                                                                     \
        const v##T a = (v##T)drawn(), b = (v##T)drawn();                                                     \
        v##T least = b, most = b;                                                                            \
        for (int i = 0; i < MV_LANES(T); i++) {                                                              \
            least[i] = a[i] < b[i] ? a[i] : b[i];                                                            \
            most[i] = a[i] > b[i] ? a[i] : b[i];                                                             \
        }                                                                                                    \
        expect("mv_min_" #T, (vu32)mv_min_##T(a, b), (vu32)least);                                           \
        expect("mv_max_" #T, (vu32)mv_max_##T(a, b), (vu32)most);                                            \
    } while (0)

/* Of small whole numbers, whose product is the same whether or not it is fused. */
static void check_fma(void) {
    const vi32 a = (vi32)drawn() % 1000, b = (vi32)drawn() % 1000, c = (vi32)drawn() % 1000;
    const vf32 found = mv_fma_f32(__builtin_convertvector(a, vf32), __builtin_convertvector(b, vf32),
                                  __builtin_convertvector(c, vf32));
    expect("mv_fma_f32", (vu32) __builtin_convertvector(found, vi32), (vu32)(a * b + c));
}

int main(void) {
    for (int trial = 0; trial < 10000; trial++) {
        CHECK_ORDER(u8);
        CHECK_ORDER(i16);
        CHECK_ORDER(u16);
        CHECK_ORDER(i32);
        CHECK_ORDER(i64);
        CHECK_ORDER(f32);
        check_fma();
    }
    printf("%d lanes differ\n", faults);
    return faults > 0;
}
