/* For kernels that turn rows of bits into 4-byte voxels, with a thread for each word, in groups of 256. */
typedef struct ALIGNED(16) word_notes {
    u32 bits, first, second; /* the kernel's own */
    u32 place;               /* of the word's first voxel */
} word_notes;

/* A thread sets its word's `notes` with the statement `take_notes`, given the `word` and its `column` in the
 * row. Then 32 threads share 32 words, so that stores are consecutive whatever the row's length, and set each
 * voxel to `expression`, given the `notes` and its `bit`. */
#define FOR_BIT_ROW_VOXELS(T, out, words, pitch, nx, take_notes, expression)                                 \
    SHARED word_notes all_notes[256];                                                                        \
    SHARED int counts[256];                                                                                  \
    const u32 word = (u32)min(ITEM, (i64)(words)-1), row = word / (pitch);                                   \
    const int column = (int)(word - row * (pitch)), bit = THREAD_X % 32;                                     \
    word_notes notes;                                                                                        \
    take_notes;                                                                                              \
    notes.place = row * (nx) + 32 * column;                                                                  \
    all_notes[THREAD_X] = notes;                                                                             \
    counts[THREAD_X] = ITEM < (words) ? (nx)-32 * column : 0;                                                \
    BARRIER();                                                                                               \
    for (int first = THREAD_X - bit; first < THREAD_X - bit + 32; first += 8) {                              \
        T values[8];                                                                                         \
        u32 places[8];                                                                                       \
        UNROLL                                                                                               \
        for (int i = 0; i < 8; i++) {                                                                        \
            notes = all_notes[first + i];                                                                    \
            values[i] = (expression);                                                                        \
            places[i] = notes.place + bit;                                                                   \
        }                                                                                                    \
        UNROLL                                                                                               \
        for (int i = 0; i < 8; i++)                                                                          \
            if (bit < counts[first + i])                                                                     \
                (out)[places[i]] = values[i];                                                                \
    }
