// variants: MEASURES=0|1|2|3|4
/* Measures of each label. A thread walks down a column, and hands in what it has when it meets a third label.
 * Threads take turns with the copies of the table, so that a large region's do not all wait for one cell.
 *
 * A cell is a sum, or the greatest of some keys; a least is the greatest of their complements. So zeros are
 * an empty table. */
#include "ops/arrays/elements.h"
#include "ops/arrays/survey.h"

#define COLUMNS MV_SURVEY_COLUMNS
#define AT_ONCE 8
#define JOINED_AT_ONCE 32
#define TOP ((u64)1 << 63)
#define EACH(i, count)                                                                                       \
    UNROLL                                                                                                   \
    for (int i = 0; i < (count); i++)

#if CUDA
#define add_to(cell, value) atomicAdd((f64 *)(cell), value)
#define raise_to atomicMax
#else
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
DEVICE void add_to(GLOBAL u64 *cell, f64 value) {
    for (u64 seen = 0, now; (now = atom_cmpxchg(cell, seen, f64_bits(f64_from_bits(seen) + value))) != seen;)
        seen = now;
}

DEVICE void raise_to(GLOBAL u64 *cell, u64 key) {
    for (u64 seen = 0, now; key > seen && (now = atom_cmpxchg(cell, seen, key)) != seen;)
        seen = now;
}
#endif

/* NaN ranks above infinity. */
DEVICE u64 key_of(f64 value) {
    const u64 bits = value != value ? 0x7FF8000000000000 : f64_bits(value + 0.0);
    return bits & TOP ? ~bits : bits | TOP;
}

DEVICE f64 value_of(u64 key) {
    return f64_from_bits(key & TOP ? key ^ TOP : ~key);
}

DEVICE bool is_sum(int column) {
    return column == 0 || MEASURES <= MV_MOMENTS;
}

/* `known` is the label's row after the first pass, in the second. A zero adds nothing to a cell. */
DEVICE void note(u64 *own, const mv_survey *how, GLOBAL const f64 *known, u32 index, f64 value) {
#define ADD(column, term) own[column] = f64_bits(f64_from_bits(own[column]) + (term))
#define RAISE(column, key) own[column] = max(own[column], (u64)(key))
    const u32 row = index / (u32)how->nx, z = row / (u32)how->ny;
    const u32 place[3] = {index - row * (u32)how->nx, row - z * (u32)how->ny, z};
    if (known && MEASURES == MV_SPREADS) {
        const f64 gap = value - known[1] / known[0];
        ADD(2, gap * gap);
    } else if (known && MEASURES == MV_EXTREMES) {
        RAISE(3, key_of(value) == key_of(known[1]) ? ~(u64)index : 0);
        RAISE(4, key_of(value) == key_of(known[2]) ? index : 0);
        RAISE(5, key_of(value) == key_of(known[2]) ? ~(u64)index : 0);
    } else {
        ADD(0, 1);
        if (MEASURES <= MV_MOMENTS)
            ADD(1, value);
        EACH(axis, 3) if (MEASURES == MV_MOMENTS) ADD(2 + axis, value * place[axis]);
        EACH(axis, 3)
        if (MEASURES == MV_BOXES)
            RAISE(1 + axis, ~(u64)place[axis]), RAISE(4 + axis, place[axis]);
        if (MEASURES == MV_EXTREMES)
            RAISE(1, ~key_of(value)), RAISE(2, key_of(value));
    }
}

DEVICE void hand_in(u64 *own, GLOBAL u64 *row) {
    EACH(column, COLUMNS) {
        if (own[column] && is_sum(column))
            add_to(row + column, f64_from_bits(own[column]));
        else if (own[column])
            raise_to(row + column, own[column]);
        own[column] = 0;
    }
}

DEVICE void survey_column(GLOBAL const u8 *RESTRICT in, GLOBAL const u8 *RESTRICT labels, GLOBAL u64 *cells,
                          GLOBAL const f64 *RESTRICT table, const mv_survey *how, u32 first) {
    const u32 end = how->elements, pitch = how->pitch;
    u64 own[COLUMNS] = {0}, other[COLUMNS] = {0};
    int current = 0, former = 0;
    NO_UNROLL
    for (int done = 0; done < MV_SURVEY_ROWS && first < end; done += AT_ONCE, first += AT_ONCE * pitch) {
        f64 values[AT_ONCE];
        int names[AT_ONCE];
#define LOAD(array, i) mv_element(array, KNOWN, min(first + (i)*pitch, end - 1))
        MV_WITH_ANY_TYPE(how->label_type, EACH(i, AT_ONCE) names[i] = mv_cut_32(LOAD(labels, i)))
        MV_WITH_ANY_TYPE(how->in_type, EACH(i, AT_ONCE) values[i] = LOAD(in, i))
        EACH(i, AT_ONCE) if (first + i * pitch < end && (u32)names[i] < (u32)how->labels) {
            if (names[i] != current) {
                if (names[i] != former)
                    hand_in(other, cells + (i64)former * COLUMNS);
                EACH(column, COLUMNS) {
                    const u64 kept = own[column];
                    own[column] = other[column];
                    other[column] = kept;
                }
                former = current;
                current = names[i];
            }
            note(own, how, table ? table + (i64)current * COLUMNS : table, first + i * pitch, values[i]);
        }
    }
    hand_in(own, cells + (i64)current * COLUMNS);
    hand_in(other, cells + (i64)former * COLUMNS);
}

/* `table` is null in the first pass. */
KERNEL(survey, 256)
(GLOBAL const u8 *RESTRICT in, GLOBAL const u8 *RESTRICT labels, GLOBAL u64 *cells,
 GLOBAL const f64 *RESTRICT table, const mv_survey how) {
    const u32 item = (u32)ITEM, band = item / (u32)how.pitch;
    const u32 first = item + band * (MV_SURVEY_ROWS - 1) * (u32)how.pitch;
    cells += (i64)((item + band) & (u32)(how.copies - 1)) * how.labels * COLUMNS;
    survey_column(in, labels, cells, table, &how, first);
}

KERNEL(join_surveys, 256)(GLOBAL const u64 *RESTRICT cells, GLOBAL f64 *RESTRICT table, const mv_survey how) {
    const i64 each = (i64)how.labels * COLUMNS;
    FOR_ITEMS (item, each) {
        const int column = (int)(item % COLUMNS);
        f64 sum = 0;
        u64 key = 0;
        for (int first = 0; first < how.copies; first += JOINED_AT_ONCE) {
            u64 some[JOINED_AT_ONCE];
            EACH(i, JOINED_AT_ONCE) some[i] = first + i < how.copies ? cells[(first + i) * each + item] : 0;
            EACH(i, JOINED_AT_ONCE) sum += f64_from_bits(some[i]), key = max(key, some[i]);
        }
        const bool is_least = MEASURES == MV_BOXES ? column <= 3 : column % 2,
                   holds_value = MEASURES == MV_EXTREMES && column <= 2;
        const u64 found = is_least ? ~key : key;
        table[item] = is_sum(column) ? sum : !key ? 0 : holds_value ? value_of(found) : (f64)found;
    }
}
