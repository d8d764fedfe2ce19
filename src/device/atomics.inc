/* Memory that a plain kernel's threads share while they run. All of it is for u32. */
#if CUDA
#define peek(pointer) (*(volatile const u32 *)(pointer))
#define poke(pointer, value) (*(volatile u32 *)(pointer) = (value))
#elif defined(MV_KERNEL_CODE)
#define peek(pointer) (*(volatile GLOBAL const u32 *)(pointer))
#define poke(pointer, value) (*(volatile GLOBAL u32 *)(pointer) = (value))
#else
#define peek(pointer) __atomic_load_n(pointer, __ATOMIC_RELAXED)
#define poke(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELAXED)

DEVICE u32 atomic_cmpxchg(u32 *place, u32 expected, u32 value) {
    __atomic_compare_exchange_n(place, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return expected;
}

DEVICE u32 atomic_min(u32 *place, u32 value) {
    u32 seen = peek(place);
    while (value < seen &&
           !__atomic_compare_exchange_n(place, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        ;
    return seen;
}

DEVICE u32 atomic_max(u32 *place, u32 value) {
    u32 seen = peek(place);
    while (value > seen &&
           !__atomic_compare_exchange_n(place, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        ;
    return seen;
}
#endif

/* These look first, since most threads would change nothing. */
DEVICE void lower_to(GLOBAL u32 *place, u32 value) {
    if (value < peek(place))
        atomic_min(place, value);
}

DEVICE void raise_to(GLOBAL u32 *place, u32 value) {
    if (value > peek(place))
        atomic_max(place, value);
}

DEVICE int lowest_bit(u32 bits) {
#ifdef MV_KERNEL_CODE
    return (int)popcount(~bits & (bits - 1));
#else
    return __builtin_ctz(bits);
#endif
}
