/* Row operations for one kind of voxel: NAME is its name, KEY its key type, and TO_KEYS and TO_VOXELS
 * any mapping besides the flip. */
#define KEYS MV_JOIN(v, KEY)
#define LEAST MV_JOIN(mv_min_, KEY)
#define LANES ((int64_t)MV_LANES(KEY))

MV_INLINE void MV_JOIN(gather_at_, NAME)(const row_step *step, const int64_t *at, int abreast, size_t part) {
    const KEYS flip = (KEYS){0} + (KEY)step->flip;
    KEYS least[ABREAST];
    for (int i = 0; i < abreast; i++)
        least[i] = (KEYS){0} + (KEY)HIGHEST;
    if (step->earlier)
        for (int64_t offset = -step->widening; offset <= step->widening; offset += step->stride)
            for (int i = 0; i < abreast; i++)
                least[i] = LEAST(least[i], MV_AT(KEYS, (const KEY *)step->earlier + at[i] + offset));
    for (int64_t row = 0; row < step->row_count; row++) {
        const KEY *voxels = step->rows[row];
        for (int i = 0; i < abreast; i++)
            least[i] =
                LEAST(least[i],
                      TO_KEYS(part ? (KEYS)mv_load_part(voxels, part) : MV_AT(KEYS, voxels + at[i])) ^ flip);
    }
    KEY *out = step->out;
    const bool is_last = step->is_last;
    for (int i = 0; i < abreast; i++) {
        const KEYS result = is_last ? (KEYS)TO_VOXELS(least[i] ^ flip) : (KEYS)least[i];
        if (part)
            memcpy(out, &result, part);
        else
            MV_AT(KEYS, out + at[i]) = result;
    }
}

/* The last vectors overlap those before them. */
static void MV_JOIN(gather_, NAME)(const row_step *step) {
    const row_step own = *step;
    if (own.count < LANES) {
        MV_JOIN(gather_at_, NAME)(&own, &(int64_t){0}, 1, (size_t)own.count * sizeof(KEY));
        return;
    }
    int64_t x = 0;
    for (; x + ABREAST / 2 * LANES < own.count; x += ABREAST * LANES) {
        int64_t at[ABREAST];
        for (int i = 0; i < ABREAST; i++)
            at[i] = mv_min(x + i * LANES, own.count - LANES);
        MV_JOIN(gather_at_, NAME)(&own, at, ABREAST, 0);
    }
    if (x < own.count)
        MV_JOIN(gather_at_, NAME)(&own, (int64_t[]){mv_min(x, own.count - LANES), own.count - LANES}, 2, 0);
}

#undef KEYS
#undef LEAST
#undef LANES
#undef NAME
#undef KEY
#undef HIGHEST
