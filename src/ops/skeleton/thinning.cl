/* Thinning on rows of bits, with a layer of empty words around them. As in Lee's algorithm, the border voxels
 * towards one side are marked, and then each is removed if that still keeps the topology. Rows of one
 * parity never touch, so the removals of each of the four run at once: at even x, and then at odd. */
#include "device/atomics.inc"
#include "ops/common/is_set.inc"

/* Bit 9 z + 3 y + x of a neighbourhood. */
#define CENTRE (1U << 13)
#define FACES 0x0415410U
#define FACES_AND_EDGES 0x2EBDEBAU
#define LOW_X 0x1249249U
#define LOW_Y 0x01C0E07U

DEVICE u32 spread_x(u32 bits) {
    return (bits & ~(LOW_X << 2)) << 1 | (bits & ~LOW_X) >> 1;
}

DEVICE u32 spread_y(u32 bits) {
    return (bits & ~(LOW_Y << 6)) << 3 | (bits & ~LOW_Y) >> 3;
}

/* Whether the object around a voxel is one piece, and the background at its faces another. */
DEVICE bool is_simple(u32 object) {
    const u32 background = ~object & FACES_AND_EDGES, faces = background & FACES;
    u32 piece = object & (0 - object), before = 0;
    while (piece != before && piece != object) {
        before = piece;
        piece |= spread_x(piece);
        piece |= spread_y(piece);
        piece = (piece | piece << 9 | piece >> 9) & object;
    }
    if (piece != object || !object)
        return false;
    for (piece = faces & (0 - faces), before = 0; piece != before && (faces & ~piece);) {
        before = piece;
        piece = (piece | spread_x(piece) | spread_y(piece) | piece << 9 | piece >> 9) & background;
    }
    return faces && !(faces & ~piece);
}

/* The 35 voxels from the one before a word's, in each of the nine rows around it. */
DEVICE void read_rows(GLOBAL const u32 *bits, u32 word, int pitch, int plane, u64 *rows) {
    UNROLL
    for (int i = 0; i < 9; i++) {
        GLOBAL const u32 *own = bits + word + (i64)(i / 3 - 1) * plane + (i64)(i % 3 - 1) * pitch;
        rows[i] = peek(own - 1) >> 31 | (u64)peek(own) << 1 | (u64)peek(own + 1) << 33;
    }
}

DEVICE u32 neighbours_of(const u64 *rows, int bit) {
    u32 all = 0;
    UNROLL
    for (int i = 0; i < 9; i++)
        all |= ((u32)(rows[i] >> bit) & 7) << 3 * i;
    return all & ~CENTRE;
}

/* Packs the mask, and lists the words that are not empty by the parity of their rows: `lists` has four
 * counts, and then `room` entries for each. */
PLAIN_KERNEL(pack_mask, 256)
(GLOBAL const u8 *RESTRICT in, int type, GLOBAL u32 *RESTRICT bits, GLOBAL u32 *lists, u32 room, int nx,
 int ny, i64 words) {
    FOR_ITEMS (item, words) {
        const u32 columns = ((u32)nx + 31) / 32, row = (u32)item / columns, column = (u32)item % columns,
                  y = row % (u32)ny, z = row / (u32)ny;
        const i64 first = (i64)row * nx + 32 * (i64)column;
        const int length = min(nx - 32 * (int)column, 32);
        u32 own = 0;
        if (type == TYPE_u8 && length == 32)
            for (int i = 0; i < 32; i++)
                own |= (u32)(in[first + i] != 0) << i;
        else
            for (int i = 0; i < length; i++)
                own |= (u32)is_set(in, type, first + i) << i;
        if (!own)
            continue;
        const u32 word = ((z + 1) * ((u32)ny + 2) + y + 1) * (columns + 1) + column + 1,
                  parity = y % 2 + z % 2 * 2;
        bits[word] = own;
        lists[4 + (i64)parity * room + atomic_add(lists + parity, 1U)] = word;
    }
}

/* `changed` has for each word the last turn at which it or a neighbour lost a voxel: six turns later it has
 * nothing left to give. The ends of lines stay. `side` is -1 or 1 along x, and else the words to the
 * neighbour, doubled. */
PLAIN_KERNEL(mark_border, 256)
(GLOBAL const u32 *RESTRICT bits, GLOBAL const u32 *RESTRICT lists, GLOBAL u32 *RESTRICT marks,
 GLOBAL const u32 *RESTRICT changed, u32 turn, u32 room, int side, int pitch, int plane) {
    FOR_ITEMS (item, (i64)lists[GROUP_Y]) {
        const u32 word = lists[4 + (i64)GROUP_Y * room + item], own = bits[word];
        u32 border = own & ~(side == -1  ? own << 1 | bits[word - 1] >> 31
                             : side == 1 ? own >> 1 | bits[word + 1] << 31
                                         : bits[(i64)word + side / 2]);
        u32 marked = 0;
        border = turn - changed[word] > 6 ? 0 : border;
        u64 rows[9];
        if (border)
            read_rows(bits, word, pitch, plane, rows);
        for (; border; border &= border - 1) {
            const u32 object = neighbours_of(rows, lowest_bit(border));
            marked |= object & (object - 1) && is_simple(object) ? border & (0 - border) : 0;
        }
        marks[word] = marked;
    }
}

/* Clears in the middle row those of the `marked` voxels that may go. They must not touch. */
DEVICE void remove_from(u64 *rows, u64 marked) {
    u64 removed = 0;
    for (; marked; marked &= marked - 1) {
        const int bit = (u32)marked ? lowest_bit((u32)marked) : 32;
        removed |= (u64)is_simple(neighbours_of(rows, bit)) << bit;
    }
    rows[4] ^= removed << 1;
}

/* The words on either side change meanwhile, but their marks tell what they were. What becomes of the next
 * one's first voxel is worked out here too, as this one's last depends on it. */
PLAIN_KERNEL(remove_marked, 256)
(GLOBAL u32 *bits, GLOBAL const u32 *RESTRICT lists, GLOBAL const u32 *RESTRICT marks, GLOBAL u32 *changed,
 u32 turn, u32 room, int parity, int pitch, int plane) {
    FOR_ITEMS (item, (i64)lists[parity]) {
        const u32 word = lists[4 + (i64)parity * room + item], marked = marks[word];
        if (!marked)
            continue;
        u64 rows[9];
        read_rows(bits, word, pitch, plane, rows);
        const u32 own = (u32)(rows[4] >> 1), next = marks[word + 1];
        rows[4] |= marks[word - 1] >> 31 | (u64)next << 33;
        remove_from(rows, (marked & 0x55555555U) | (u64)(next & marked >> 31) << 32);
        remove_from(rows, marked & 0xAAAAAAAAU);
        const u32 removed = own ^ (u32)(rows[4] >> 1);
        poke(bits + word, own ^ removed);
        for (int i = 0; i < 9 && removed; i++)
            for (int column = -(int)(removed & 1); column <= (int)(removed >> 31); column++)
                poke(changed + word + (i64)(i / 3 - 1) * plane + (i64)(i % 3 - 1) * pitch + column, turn);
        raise_to(changed, removed ? turn : 0); /* the first word, which lies outside, speaks for all */
    }
}

PLAIN_KERNEL(unpack_skeleton, 256)
(GLOBAL const u32 *RESTRICT bits, GLOBAL const u32 *RESTRICT lists, GLOBAL u8 *RESTRICT out, u32 room, int nx,
 int ny, int pitch) {
    FOR_ITEMS (item, (i64)lists[GROUP_Y]) {
        const u32 word = lists[4 + (i64)GROUP_Y * room + item], row = word / (u32)pitch;
        GLOBAL u8 *own = out + ((i64)(row / ((u32)ny + 2) - 1) * ny + row % ((u32)ny + 2) - 1) * nx +
                         32 * (i64)(word % (u32)pitch - 1);
        for (u32 left = bits[word]; left; left &= left - 1)
            own[lowest_bit(left)] = 1;
    }
}
