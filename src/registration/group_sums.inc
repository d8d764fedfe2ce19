/* Adds up `count` numbers from each thread of a group, in a fixed order. `scratch` has that many for each. */
DEVICE void sum_over_group(const f32 *own, int count, LOCAL f32 *scratch, GLOBAL f32 *sums) {
    for (int k = 0; k < count; k++)
        scratch[THREAD_X * count + k] = own[k];
    BARRIER();
    FOR_ALL (k, count) {
        f32 sum = 0;
        for (int thread = 0; thread < THREADS_X; thread++)
            sum += scratch[thread * count + k];
        sums[k] = sum;
    }
}
