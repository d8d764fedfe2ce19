/* Row operations for one kind of voxel: NAME is its name, KEY its key type, and TO_KEYS and TO_VOXELS
 * any mapping besides the flip. */
#define NAMED(name) MV_JOIN(name##_, NAME)
#define KEYS MV_JOIN(v, KEY)
#define LEAST MV_JOIN(mv_min_, KEY)

/* `part` is the bytes of a row shorter than a vector, or 0. */
MV_INLINE KEYS NAMED(load)(const char *from, size_t part) {
    return part ? (KEYS)mv_load_part(from, part) : MV_AT(KEYS, from);
}

MV_INLINE void NAMED(store)(char *to, KEYS vector, size_t part) {
    if (part)
        memcpy(to, &vector, part);
    else
        MV_AT(KEYS, to) = vector;
}

MV_INLINE void NAMED(deepen_at)(const shape *self, char *layers, const char *const *centre, int64_t at,
                                int abreast, size_t part) {
    const KEYS flip = (KEYS){0} + (KEY)self->flip;
    KEYS least[ABREAST];
    MV_UNROLL
    for (int64_t i = 0; i < abreast; i++)
        least[i] = TO_KEYS(NAMED(load)(*centre + at + i * MV_VECTOR_BYTES, part)) ^ flip;
    for (int64_t layer = 0, dz = 1; layer < self->layer_count; layer++, layers += self->layer_bytes) {
        for (; dz <= self->depths[layer]; dz++) {
            const char *before = centre[-dz] + at, *after = centre[dz] + at;
            MV_UNROLL
            for (int64_t i = 0; i < abreast; i++)
                least[i] =
                    LEAST(least[i], LEAST(TO_KEYS(NAMED(load)(before + i * MV_VECTOR_BYTES, part)) ^ flip,
                                          TO_KEYS(NAMED(load)(after + i * MV_VECTOR_BYTES, part)) ^ flip));
        }
        MV_UNROLL
        for (int64_t i = 0; i < abreast; i++)
            NAMED(store)(layers + i * MV_VECTOR_BYTES, least[i], part);
    }
}

/* Makes one row of each layer, from the row that is `at` bytes into each plane. */
static void NAMED(deepen)(const shape *given, char *layers, const char *const *centre, int64_t at) {
    const shape self = *given;
    ALONG_ROW(self.row_bytes, x, abreast, part,
              NAMED(deepen_at)(&self, layers + x, centre, at + x, abreast, part));
}

/* Stores the least of the sources at `at`: as voxels with `flip`, and as keys without. */
MV_INLINE void NAMED(gather_at)(char *out, sources from, int64_t at, int abreast, size_t part,
                                const KEYS *flip) {
    KEYS least[ABREAST];
    MV_UNROLL
    for (int64_t i = 0; i < abreast; i++)
        least[i] = MV_AT(KEYS, from.runs[0] + at + i * MV_VECTOR_BYTES);
    for (int64_t run = 1; run < from.count; run++) {
        const char *keys = from.runs[run] + at;
        MV_UNROLL
        for (int64_t i = 0; i < abreast; i++)
            least[i] = LEAST(least[i], MV_AT(KEYS, keys + i * MV_VECTOR_BYTES));
    }
    MV_UNROLL
    for (int64_t i = 0; i < abreast; i++)
        NAMED(store)
    (out + i * MV_VECTOR_BYTES, flip ? (KEYS)TO_VOXELS(least[i] ^ *flip) : (KEYS)least[i], part);
}

/* In whole steps. */
static void NAMED(gather_keys)(char *keys, sources from, int64_t bytes) {
    for (int64_t x = 0; x < bytes; x += STEP_BYTES)
        NAMED(gather_at)(keys + x, from, x, ABREAST, 0, NULL);
}

static void NAMED(gather_row)(const shape *self, char *voxels, sources from, int64_t at) {
    const KEYS flip = (KEYS){0} + (KEY)self->flip;
    const int64_t bytes = self->row_bytes;
    ALONG_ROW(bytes, x, abreast, part, NAMED(gather_at)(voxels + x, from, at + x, abreast, part, &flip));
}

static void NAMED(fill)(const shape *self, char *keys, int64_t bytes, const uint64_t *voxel) {
    const KEY key = voxel ? (KEY)(TO_KEYS((KEYS){0} + (KEY)*voxel)[0] ^ self->flip) : HIGHEST;
    for (int64_t i = 0; i < bytes / (int64_t)sizeof key; i++)
        ((KEY *)keys)[i] = key;
}

static const row_functions NAMED(rows) = {NAMED(deepen), NAMED(gather_keys), NAMED(gather_row), NAMED(fill)};

#undef NAMED
#undef KEYS
#undef LEAST
#undef NAME
#undef KEY
#undef HIGHEST
