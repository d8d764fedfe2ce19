/* Each voxel drains to its lowest neighbour, and on a plateau towards the nearest way down. That gives
 * basins. Those without a marker then spill over their lowest pass, all at once and round after round, as in
 * Boruvka's algorithm. Every choice has a total order, so no result depends on the threads. */
#include "device/atomics.inc"
#include "ops/common/is_set.inc"
#include "ops/watershed/basins.h"

/* While plateaus are crossed, a voxel's state is one of six sides or one of these; and above it, its distance
 * from the way down, modulo 4. */
enum { IS_MARKER = 6, IS_OUTSIDE, IS_FLAT, IS_REACHED, STATE_BITS = 4, STATE_MASK = 15 };

#ifdef MV_KERNEL_CODE
#define PAIR_SLOTS 32
#else
#define PAIR_SLOTS 2048
#endif
#define SETTLED                                                                                              \
    0x80000000U /* then the rest is the voxel's set, and no longer the voxel that it drains to               \
                 */
#define ABOVE_ALL 0xFFFFFFFFU
#define PLACE(x, y, z) (((i64)(z)*relief.ny + (y)) * relief.nx + (x))

DEVICE i64 step_of(mv_relief relief, int side) {
    const i64 stride = side == 0 || side == 5   ? (i64)relief.nx * relief.ny
                       : side == 1 || side == 4 ? relief.nx
                                                : 1;
    return side < 3 ? -stride : stride;
}

/* A bit for each side that has a voxel. */
DEVICE int sides_of(mv_relief relief, int x, int y, int z) {
    return (z > 0) | (y > 0) << 1 | (x > 0) << 2 | (x + 1 < relief.nx) << 3 | (y + 1 < relief.ny) << 4 |
           (z + 1 < relief.nz) << 5;
}

DEVICE int sides_at(mv_relief relief, u32 at) {
    const u32 row = at / (u32)relief.nx;
    return sides_of(relief, (int)(at % (u32)relief.nx), (int)(row % (u32)relief.ny),
                    (int)(row / (u32)relief.ny));
}

#define FOR_SIDES(side, sides)                                                                               \
    UNROLL                                                                                                   \
    for (int side = 0; side < 6; side++)                                                                     \
        if ((sides) >> side & 1)

/* `keys` may be `in`. `mask` may be null. */
PLAIN_KERNEL(order_heights, 256)
(GLOBAL const u32 *in, GLOBAL const u8 *mask, GLOBAL u32 *keys, i64 count, mv_relief relief) {
    FOR_ITEMS (at, count) {
        const u32 bits = in[at], size = bits & 0x7FFFFFFFU;
        const bool is_outside = size > 0x7F800000U || (mask && !is_set(mask, relief.mask_type, at));
        keys[at] = is_outside ? ABOVE_ALL : bits >> 31 ? 0x80000000U - size : 0x80000000U + size;
    }
}

PLAIN_KERNEL(descend, 256)
(GLOBAL const u32 *RESTRICT keys, GLOBAL const u8 *RESTRICT markers, GLOBAL u32 *RESTRICT states,
 mv_relief relief) {
    FOR_VOXELS (x, y, z, relief.nx, relief.ny) {
        const i64 at = PLACE(x, y, z);
        const int sides = sides_of(relief, x, y, z);
        u32 lowest = keys[at], state = IS_FLAT;
        FOR_SIDES(side, sides) {
            const u32 key = keys[at + step_of(relief, side)];
            state = key < lowest ? (u32)side : state;
            lowest = min(key, lowest);
        }
        states[at] = keys[at] == ABOVE_ALL                                ? (u32)IS_OUTSIDE
                     : markers && is_set(markers, relief.marker_type, at) ? (u32)IS_MARKER
                                                                          : state;
    }
}

/* Queues the flat voxels beside a way down. `queue` starts with its length. */
PLAIN_KERNEL(enter_plateaus, 256)
(GLOBAL const u32 *RESTRICT keys, GLOBAL u32 *states, GLOBAL u32 *queue, mv_relief relief) {
    FOR_VOXELS (x, y, z, relief.nx, relief.ny) {
        const i64 at = PLACE(x, y, z);
        if (states[at] != IS_FLAT)
            continue;
        const int sides = sides_of(relief, x, y, z);
        bool is_beside = false;
        FOR_SIDES(side, sides)
        is_beside |= keys[at + step_of(relief, side)] == keys[at] &&
                     peek(states + at + step_of(relief, side)) <= IS_MARKER;
        if (is_beside) {
            poke(states + at, 1U << STATE_BITS | IS_REACHED);
            queue[1 + atomic_add(queue, 1U)] = (u32)at;
        }
    }
}

/* Those at `distance` drain to a voxel one nearer, and queue those one farther. */
PLAIN_KERNEL(cross_plateaus, 256)
(GLOBAL const u32 *RESTRICT keys, GLOBAL u32 *states, GLOBAL u32 *queue, u32 first, u32 count, u32 distance,
 mv_relief relief) {
    FOR_ITEMS (item, (i64)count) {
        const u32 at = queue[1 + first + item];
        const int sides = sides_at(relief, at);
        u32 chosen = IS_FLAT;
        FOR_SIDES(side, sides) {
            const i64 near = at + step_of(relief, side);
            if (keys[near] != keys[at])
                continue;
            const u32 state = peek(states + near);
            if (state == IS_FLAT) {
                if (atomic_cmpxchg(states + near, (u32)IS_FLAT,
                                   (distance + 1) % 4 << STATE_BITS | IS_REACHED) == IS_FLAT)
                    queue[1 + atomic_add(queue, 1U)] = (u32)near;
            } else if (chosen == IS_FLAT && state >> STATE_BITS == (distance - 1) % 4) {
                chosen = (u32)side;
            }
        }
        poke(states + at, distance % 4 << STATE_BITS | chosen);
    }
}

/* Turns states into the voxels that they drain to. A floor drains to earlier voxels, and where it has none, a
 * basin starts: `floors` lists those, after their count. */
PLAIN_KERNEL(link_voxels, 256)
(GLOBAL const u32 *RESTRICT keys, GLOBAL u32 *RESTRICT states, GLOBAL u32 *floors, mv_relief relief) {
    FOR_VOXELS (x, y, z, relief.nx, relief.ny) {
        const i64 at = PLACE(x, y, z);
        u32 state = states[at] & STATE_MASK;
        if (state == IS_FLAT) {
            const int sides = sides_of(relief, x, y, z) & 7;
            FOR_SIDES(side, sides)
            state = state == IS_FLAT && keys[at + step_of(relief, side)] == keys[at] ? (u32)side : state;
        }
        if (state == IS_FLAT) {
            const u32 basin = atomic_add(floors, 1U);
            floors[1 + basin] = (u32)at;
            states[at] = SETTLED | basin;
        } else {
            states[at] = state == IS_MARKER    ? SETTLED | MV_MARKED | (u32)at
                         : state == IS_OUTSIDE ? SETTLED | MV_UNFLOODED
                                               : (u32)(at + step_of(relief, (int)state));
        }
    }
}

/* Any value that a link has had leads to the same end. */
PLAIN_KERNEL(settle, 256)(GLOBAL u32 *links, i64 count) {
    FOR_ITEMS (at, count) {
        u32 end = peek(links + at);
        while (!(end & SETTLED))
            end = peek(links + end);
        for (u32 on = (u32)at, next; !((next = peek(links + on)) & SETTLED); on = next)
            poke(links + on, end);
    }
}

PLAIN_KERNEL(start_basins, 256)(GLOBAL u32 *RESTRICT sets, GLOBAL u32 *RESTRICT spills, u32 count) {
    FOR_ITEMS (basin, (i64)count) {
        sets[basin] = (u32)basin;
        spills[basin] = MV_NO_PASS;
    }
}

DEVICE u32 set_of(GLOBAL const u32 *links, GLOBAL const u32 *sets, i64 at) {
    const u32 own = links[at] ^ SETTLED;
    return own < MV_MARKED ? sets[own] : own;
}

DEVICE void offer_pass(GLOBAL mv_pass_out *passes, u32 set, u32 height, u32 edge, int round) {
    if (set >= MV_MARKED)
        return;
    if (round == 0)
        lower_to(&passes[set].height, height);
    else if (passes[set].height == height)
        lower_to(&passes[set].edge, edge);
}

DEVICE void keep_edge(GLOBAL u32 *live, u32 edge) {
    atomic_or(live + edge / 32, 1U << edge % 32);
}

/* Only the lowest edge between two basins can be a pass. A thread keeps those of a brick in a small table,
 * and sets their bits in `live`. */
PLAIN_KERNEL(find_edges, 256)
(GLOBAL const u32 *RESTRICT keys, GLOBAL const u32 *RESTRICT links, GLOBAL u32 *live, int width, int side,
 i64 bricks, mv_relief relief) {
    FOR_ITEMS (brick, bricks) {
        const int along_x = (relief.nx + width - 1) / width, along_y = (relief.ny + side - 1) / side;
        const int left = (int)(brick % along_x) * width, top = (int)(brick / along_x % along_y) * side,
                  front = (int)(brick / along_x / along_y) * side;
        u32 pairs[PAIR_SLOTS][4]; /* the two sets, the height and the edge */
        for (int i = 0; i < PAIR_SLOTS; i++)
            pairs[i][0] = 0;
        for (int z = front; z < min(front + side, relief.nz); z++)
            for (int y = top; y < min(top + side, relief.ny); y++) {
                const u32 first = (u32)PLACE(left, y, z);
                UNROLL
                for (u32 axis = 0; axis < 3; axis++) {
                    const u32 step = (u32)step_of(relief, 3 + (int)axis);
                    const int length = axis == 0 ? min(width, relief.nx - 1 - left)
                                       : (axis == 1 ? y + 1 < relief.ny : z + 1 < relief.nz)
                                           ? min(width, relief.nx - left)
                                           : 0;
                    u32 bits = 0;
                    for (int i = 0; i < length; i++)
                        bits |= (u32)((links + first)[i] != (links + first + step)[i]) << i;
                    for (; bits; bits &= bits - 1) {
                        const u32 at = first + (u32)lowest_bit(bits), low = min(links[at], links[at + step]),
                                  high = max(links[at], links[at + step]);
                        if (low >= (SETTLED | MV_MARKED) || high == (SETTLED | MV_UNFLOODED))
                            continue;
                        const u32 height = max(keys[at], keys[at + step]), edge = 3 * at + axis;
                        u32 *own =
                            pairs[(low * 0x9E3779B1U + high * 0x85EBCA6BU) / (0x80000000U / PAIR_SLOTS * 2)];
                        if (own[0] != low || own[1] != high) {
                            if (own[0])
                                keep_edge(live, own[3]);
                            own[0] = low, own[1] = high, own[2] = height, own[3] = edge;
                        }
                        const u64 lowest = min((u64)own[2] << 32 | own[3], (u64)height << 32 | edge);
                        own[2] = (u32)(lowest >> 32), own[3] = (u32)lowest;
                    }
                }
            }
        for (int i = 0; i < PAIR_SLOTS; i++)
            if (pairs[i][0])
                keep_edge(live, pairs[i][3]);
    }
}

/* Round 0 finds the height of each unmarked set's lowest pass, and round 1 its edge. Edges that can no longer
 * be one leave `live`. */
PLAIN_KERNEL(find_passes, 256)
(GLOBAL const u32 *RESTRICT keys, GLOBAL const u32 *RESTRICT links, GLOBAL const u32 *RESTRICT sets,
 GLOBAL u32 *RESTRICT live, GLOBAL mv_pass_out *passes, int round, i64 words, mv_relief relief) {
    FOR_ITEMS (word, words)
        for (u32 bits = live[word]; bits; bits &= bits - 1) {
            const u32 edge = 32 * (u32)word + (u32)lowest_bit(bits), end = mv_edge_end(relief, edge);
            const u32 own = set_of(links, sets, edge / 3), other = set_of(links, sets, end);
            if (other == own || min(own, other) >= MV_MARKED) {
                live[word] ^= bits & (0 - bits);
                continue;
            }
            const u32 height = max(keys[edge / 3], keys[end]);
            offer_pass(passes, own, height, edge, round);
            offer_pass(passes, other, height, edge, round);
        }
}

/* `next` gets the set that each spills into. Of two that share their pass, the lower number stays. */
PLAIN_KERNEL(spill, 256)
(GLOBAL const u32 *RESTRICT links, GLOBAL const u32 *RESTRICT sets, GLOBAL const mv_pass_out *RESTRICT passes,
 GLOBAL u32 *RESTRICT next, GLOBAL u32 *RESTRICT spills, GLOBAL u32 *any, u32 count, mv_relief relief) {
    FOR_ITEMS (basin, (i64)count) {
        const u32 edge = passes[basin].edge;
        next[basin] = sets[basin];
        if (edge == MV_NO_PASS)
            continue;
        const u32 other =
            set_of(links, sets, edge / 3) ^ set_of(links, sets, mv_edge_end(relief, edge)) ^ (u32)basin;
        if (other < MV_MARKED && other > basin && passes[other].edge == edge)
            continue;
        next[basin] = other;
        spills[basin] = edge;
        raise_to(any, 1);
    }
}

PLAIN_KERNEL(follow_spills, 256)(GLOBAL u32 *next, GLOBAL u32 *RESTRICT sets, u32 count) {
    FOR_ITEMS (basin, (i64)count) {
        u32 end = (u32)basin;
        for (u32 after; end < MV_MARKED && (after = peek(next + end)) != end; end = after)
            poke(next + basin, after);
        sets[basin] = end;
    }
}

/* Writes an mv_basin for each: see minima.h. */
PLAIN_KERNEL(describe_basins, 256)
(GLOBAL const u32 *RESTRICT keys, GLOBAL const u32 *RESTRICT links, GLOBAL const u32 *RESTRICT floors,
 GLOBAL const u32 *RESTRICT spills, GLOBAL u32 *RESTRICT facts, u32 count, mv_relief relief) {
    FOR_ITEMS (basin, (i64)count) {
        const u32 edge = spills[basin], a = edge == MV_NO_PASS ? 0 : edge / 3,
                  b = edge == MV_NO_PASS ? 0 : mv_edge_end(relief, edge);
        GLOBAL u32 *own = facts + 6 * basin;
        own[0] = keys[floors[1 + basin]];
        own[1] = floors[1 + basin];
        own[2] = max(keys[a], keys[b]);
        own[3] = edge;
        own[4] = links[a] ^ SETTLED;
        own[5] = links[b] ^ SETTLED;
    }
}

/* Copies each voxel's marker, of `bytes` bytes; or without markers, its basin's entry. */
PLAIN_KERNEL(paint_basins, 256)
(GLOBAL const u32 *RESTRICT links, GLOBAL const u32 *RESTRICT sets, GLOBAL const u8 *RESTRICT markers,
 GLOBAL u8 *RESTRICT out, int bytes, i64 count) {
    FOR_ITEMS (at, count) {
        const u32 set = set_of(links, sets, at), from = set ^ MV_MARKED;
        const bool is_marked = set >= MV_MARKED && set != MV_UNFLOODED;
        if (!markers)
            ((GLOBAL u32 *)out)[at] = set < MV_MARKED ? set : 0;
        else if (bytes == 1)
            out[at] = is_marked ? markers[from] : (u8)0;
        else if (bytes == 2)
            ((GLOBAL u16 *)out)[at] = is_marked ? ((GLOBAL const u16 *)markers)[from] : (u16)0;
        else if (bytes == 4)
            ((GLOBAL u32 *)out)[at] = is_marked ? ((GLOBAL const u32 *)markers)[from] : 0;
        else
            ((GLOBAL u64 *)out)[at] = is_marked ? ((GLOBAL const u64 *)markers)[from] : 0;
    }
}
