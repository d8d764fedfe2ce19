/* The median of a small window by sorting networks, for the CPU's vectors and a GPU's words alike.
 *
 * A window is DEPTH slices along the axis that is walked: rows of SIDE values if FLAT, and otherwise
 * squares of SIDE by SIDE. Each slice is sorted once. Two neighbouring outputs share all slices but
 * one, so those are merged once for both, and the compiler drops every comparison that cannot affect
 * the ranks that may still be the median.
 *
 * The includer defines those three macros, networks.h, the type WORD with word_min and word_max,
 * FUNCTION, EACH (the pragma that unrolls a loop), and NAMED to make names unique. */
#if FLAT && SIDE == 3
#define SLICE 3
#define MERGE_SLICES MERGE_3_3
#elif FLAT && SIDE == 5
#define SLICE 5
#define MERGE_SLICES MERGE_5_5
#define MERGE_PAIRS MERGE_10_10
#elif FLAT && SIDE == 7
#define SLICE 7
#define MERGE_SLICES MERGE_7_7
#define MERGE_PAIRS MERGE_14_14
#elif SIDE == 3
#define SLICE 9
#define MERGE_SLICES MERGE_9_9
#else
#define SLICE 25
#define MERGE_SLICES MERGE_25_25
#define MERGE_PAIRS MERGE_50_50
#endif
#define PAIRS (DEPTH / 2)

#define ORDER(v, i, j)                                                                                       \
    {                                                                                                        \
        const WORD lesser = word_min((v)[i], (v)[j]);                                                        \
        (v)[j] = word_max((v)[i], (v)[j]);                                                                   \
        (v)[i] = lesser;                                                                                     \
    }
/* The same, in networks whose every output is used. */
#ifdef word_other
#define ORDER_BOTH(v, i, j)                                                                                  \
    {                                                                                                        \
        const WORD lesser = word_min((v)[i], (v)[j]);                                                        \
        (v)[j] = word_other((v)[i], (v)[j], lesser);                                                         \
        (v)[i] = lesser;                                                                                     \
    }
#else
#define ORDER_BOTH ORDER
#endif
#define COPY(to, from, count) EACH for (int n = 0; n < (count); n++)(to)[n] = (from)[n]

FUNCTION void NAMED(sort_row)(WORD *v) {
#if SIDE == 3
    /* Two steps in a row are one instruction on recent GPUs, and so are three XORs. */
    const WORD least = word_min(word_min(v[0], v[1]), v[2]), most = word_max(word_max(v[2], v[1]), v[0]);
    v[1] = v[0] ^ v[1] ^ v[2] ^ least ^ most;
    v[0] = least;
    v[2] = most;
#elif SIDE == 5
    SORT_5(ORDER_BOTH, v)
#else
    SORT_7(ORDER_BOTH, v)
#endif
}

#if !FLAT
/* Sorts the square that the first SIDE sorted rows make, and the one that the last SIDE make. */
FUNCTION void NAMED(sort_squares)(WORD squares[2][SLICE], WORD rows[SIDE + 1][SIDE]) {
    WORD *v = squares[0];
    EACH for (int row = 1; row < SIDE; row++) COPY(v + SIDE * (row - 1), rows[row], SIDE);
#if SIDE == 3
    MERGE_3_3(ORDER_BOTH, v)
#else
    MERGE_5_5(ORDER_BOTH, v)
    MERGE_5_5(ORDER_BOTH, v + 10)
    MERGE_10_10(ORDER_BOTH, v)
#endif
    COPY(squares[1], v, SLICE - SIDE);
    EACH for (int which = 0; which < 2; which++) {
        COPY(squares[which] + SLICE - SIDE, rows[which ? SIDE : 0], SIDE);
#if SIDE == 3
        MERGE_6_3(ORDER_BOTH, squares[which])
#else
        MERGE_20_5(ORDER_BOTH, squares[which])
#endif
    }
}
#endif

typedef struct NAMED(median_walk) {
    WORD slices[DEPTH - 1][SLICE]; /* the latest, oldest first */
    WORD pairs[PAIRS][2 * SLICE];  /* merged */
    WORD middle[SLICE + 1];        /* the ranks of the shared slices that can be the median */
} NAMED(median_walk);

FUNCTION WORD NAMED(select)(const WORD *middle, const WORD *slice) {
    WORD median = middle[SLICE];
    EACH for (int i = 0; i < SLICE; i++) median = word_min(median, word_max(middle[i], slice[SLICE - 1 - i]));
    return median;
}

/* Slices arrive in twos. After this first one, `first_median` has the median of the last DEPTH. */
FUNCTION void NAMED(take_first)(NAMED(median_walk) * walk, const WORD *slice) {
    EACH for (int pair = 1; pair < PAIRS; pair++) COPY(walk->pairs[pair - 1], walk->pairs[pair], 2 * SLICE);
    WORD *v = walk->pairs[PAIRS - 1];
    COPY(v, walk->slices[DEPTH - 2], SLICE);
    COPY(v + SLICE, slice, SLICE);
    MERGE_SLICES(ORDER, v)
}

FUNCTION WORD NAMED(first_median)(NAMED(median_walk) * walk) {
    WORD v[2 * PAIRS * SLICE];
    EACH for (int pair = 0; pair < PAIRS; pair++) COPY(v + 2 * pair * SLICE, walk->pairs[pair], 2 * SLICE);
#if PAIRS >= 2
    MERGE_PAIRS(ORDER, v)
#endif
#if PAIRS == 3
    MERGE_28_14(ORDER, v)
#endif
    COPY(walk->middle, v + DEPTH * SLICE / 2 - SLICE, SLICE + 1);
    return NAMED(select)(walk->middle, walk->slices[0]);
}

/* Gives the median of the last DEPTH slices. */
FUNCTION WORD NAMED(take_second)(NAMED(median_walk) * walk, const WORD *first, const WORD *second) {
    EACH for (int i = 2; i < DEPTH - 1; i++) COPY(walk->slices[i - 2], walk->slices[i], SLICE);
    COPY(walk->slices[DEPTH - 3], first, SLICE);
    COPY(walk->slices[DEPTH - 2], second, SLICE);
    return NAMED(select)(walk->middle, second);
}

#undef MERGE_SLICES
#undef MERGE_PAIRS
#undef PAIRS
#undef ORDER
#undef ORDER_BOTH
#undef COPY
