/* 2 to the power of an exponent that is not positive, in a kernel's REAL. */
DEVICE REAL decay(REAL exponent) {
#if BYTES(REAL) == 8
    return exp2(exponent);
#elif NVIDIA_SM
    f32 power; /* one instruction, where exp2f takes four to keep denormal results */
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(exponent));
    return power;
#else
    return exp2(exponent);
#endif
}
