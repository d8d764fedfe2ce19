/* The Hessian by passes along z, y and x. Even and odd weights share their loads, and the last pass goes
 * straight on to the eigenvalues. */
#include "device/atomics.inc"
#include "device/lanes.h"
#include "ops/vesselness/hessian.h"

#define FLOATS VECTOR(f32)
#define AT(pointer) LANES_AT(f32, pointer)
#define WEIGHT(axis, k, order) ALL_LANES(f32, taps[pass.taps[axis] + 3 * (k) + (order)])
/* A spare row keeps the planes off each other's cache sets. */
#define ROW(plane, y) (wide + ((i64)(plane) * (pass.ny + 1) + (y)) * pass.pitch)
#define TILE ((i64)256)
#define SPAN (TILE + 2 * (i64)MV_WIDEST_HESSIAN + 16)

/* In every kernel a group takes one row. */
PLAIN_KERNEL(widen_rows, 256)
(GLOBAL const f32 *RESTRICT in, GLOBAL f32 *RESTRICT wide, mv_hessian_pass pass) {
    GLOBAL const f32 *from = in + (i64)GROUP_X * pass.nx;
    GLOBAL f32 *to = ROW(GROUP_X / pass.ny, GROUP_X % pass.ny);
    FOR_ALL (x, pass.nx)
        to[x] = from[x];
    FOR_ALL (x, pass.pitch - pass.nx)
        to[pass.nx + x] = from[pass.nx - 1];
}

#ifdef MV_KERNEL_CODE
#define AT_ONCE 1
#else
#define AT_ONCE 4 /* vectors, which share their weights and addresses */
#endif
#define EACH_VECTOR                                                                                          \
    UNROLL                                                                                                   \
    for (int i = 0; i < AT_ONCE; i++)

PLAIN_KERNEL(along_z, 256)
(GLOBAL const f32 *RESTRICT wide, GLOBAL f32 *RESTRICT out, GLOBAL const f32 *RESTRICT taps,
 mv_hessian_pass pass) {
    const int y = GROUP_X / pass.planes, plane = GROUP_X % pass.planes, z = pass.first + plane;
    FOR_ALL (block, pass.pitch / (AT_ONCE * LANES)) {
        const int x = block * AT_ONCE * LANES;
        FLOATS smooth[AT_ONCE], slope[AT_ONCE], curve[AT_ONCE];
        EACH_VECTOR {
            const FLOATS own = AT(ROW(z, y) + x + (i64)i * LANES);
            smooth[i] = own * WEIGHT(2, 0, 0);
            slope[i] = ALL_LANES(f32, 0.0F);
            curve[i] = own * WEIGHT(2, 0, 2);
        }
        for (int k = 1; k <= pass.radius[2]; k++) {
            GLOBAL const f32 *before = ROW(max(z - k, 0), y) + x,
                             *after = ROW(min(z + k, pass.nz - 1), y) + x;
            EACH_VECTOR {
                const FLOATS a = AT(before + (i64)i * LANES), b = AT(after + (i64)i * LANES);
                smooth[i] = fma_lanes(a + b, WEIGHT(2, k, 0), smooth[i]);
                slope[i] = fma_lanes(a - b, WEIGHT(2, k, 1), slope[i]);
                curve[i] = fma_lanes(a + b, WEIGHT(2, k, 2), curve[i]);
            }
        }
        EACH_VECTOR {
            GLOBAL f32 *to = out + ((i64)plane * pass.ny + y) * MV_TRIPLE_PITCH(pass) + x + (i64)i * LANES;
            AT(to) = smooth[i];
            AT(to + pass.pitch) = slope[i];
            AT(to + 2 * (i64)pass.pitch) = curve[i];
        }
    }
}

/* Gives six values, a row of `rows` apart, which lack only their pass along x: for xx, xy, xz, yy, yz and zz.
 */
DEVICE void along_y(GLOBAL const f32 *RESTRICT own, LOCAL f32 *RESTRICT to, GLOBAL const f32 *RESTRICT taps,
                    int y, mv_hessian_pass pass) {
    const i64 pitch = pass.pitch, stride = MV_TRIPLE_PITCH(pass);
    FLOATS xx = AT(own) * WEIGHT(1, 0, 0), yy = AT(own) * WEIGHT(1, 0, 2),
           xz = AT(own + pitch) * WEIGHT(1, 0, 0), zz = AT(own + 2 * pitch) * WEIGHT(1, 0, 0),
           xy = ALL_LANES(f32, 0.0F), yz = xy;
    GLOBAL const f32 *a = own, *b = own;
    for (int k = 1; k <= pass.radius[1]; k++) {
        a -= k <= y ? stride : 0;
        b += y + k < pass.ny ? stride : 0;
        const FLOATS sum = AT(a) + AT(b);
        xx = fma_lanes(sum, WEIGHT(1, k, 0), xx);
        yy = fma_lanes(sum, WEIGHT(1, k, 2), yy);
        xy = fma_lanes(AT(a) - AT(b), WEIGHT(1, k, 1), xy);
        xz = fma_lanes(AT(a + pitch) + AT(b + pitch), WEIGHT(1, k, 0), xz);
        yz = fma_lanes(AT(a + pitch) - AT(b + pitch), WEIGHT(1, k, 1), yz);
        zz = fma_lanes(AT(a + 2 * pitch) + AT(b + 2 * pitch), WEIGHT(1, k, 0), zz);
    }
    AT(to) = xx;
    AT(to + SPAN) = xy;
    AT(to + 2 * SPAN) = xz;
    AT(to + 3 * SPAN) = yy;
    AT(to + 4 * SPAN) = yz;
    AT(to + 5 * SPAN) = zz;
}

DEVICE void along_x(LOCAL const f32 *RESTRICT own, LOCAL f32 *RESTRICT to, GLOBAL const f32 *RESTRICT taps,
                    mv_hessian_pass pass) {
    FLOATS xx = AT(own) * WEIGHT(0, 0, 2), yy = AT(own + 3 * SPAN) * WEIGHT(0, 0, 0),
           yz = AT(own + 4 * SPAN) * WEIGHT(0, 0, 0), zz = AT(own + 5 * SPAN) * WEIGHT(0, 0, 0),
           xy = ALL_LANES(f32, 0.0F), xz = xy;
    for (int k = 1; k <= pass.radius[0]; k++) {
        LOCAL const f32 *a = own - k, *b = own + k;
        xx = fma_lanes(AT(a) + AT(b), WEIGHT(0, k, 2), xx);
        xy = fma_lanes(AT(a + SPAN) - AT(b + SPAN), WEIGHT(0, k, 1), xy);
        xz = fma_lanes(AT(a + 2 * SPAN) - AT(b + 2 * SPAN), WEIGHT(0, k, 1), xz);
        yy = fma_lanes(AT(a + 3 * SPAN) + AT(b + 3 * SPAN), WEIGHT(0, k, 0), yy);
        yz = fma_lanes(AT(a + 4 * SPAN) + AT(b + 4 * SPAN), WEIGHT(0, k, 0), yz);
        zz = fma_lanes(AT(a + 5 * SPAN) + AT(b + 5 * SPAN), WEIGHT(0, k, 0), zz);
    }
    AT(to) = xx * pass.sign;
    AT(to + TILE) = xy * pass.sign;
    AT(to + 2 * TILE) = xz * pass.sign;
    AT(to + 3 * TILE) = yy * pass.sign;
    AT(to + 4 * TILE) = yz * pass.sign;
    AT(to + 5 * TILE) = zz * pass.sign;
}

/* exp(-x) - 1 for x from 0, which the compiler can make vector code of. */
DEVICE f32 decay_less_one(f32 x) {
    const f32 power = -1.44269504F * (x < 80 ? x : 80), shifted = power + 0x1.8p23F,
              rest = power - (shifted - 0x1.8p23F);
    const f32 scale = f32_from_bits((f32_bits(shifted) + 127) << 23);
    const f32 grown =
        rest * (0.693147181F +
                rest * (0.240226507F +
                        rest * (0.0555041087F +
                                rest * (0.00961812911F + rest * (0.00133335581F + rest * 0.000154035304F)))));
    return scale * grown + (scale - 1);
}

/* The eigenvalue that lies apart from the others is well conditioned as a root of the cubic. Taking it out of
 * the matrix leaves the gap between those two, which in a tube is too small for the cubic to give. */
DEVICE f32 tubeness(f32 xx, f32 xy, f32 xz, f32 yy, f32 yz, f32 zz) {
    const f32 mean = (xx + yy + zz) * (1.0F / 3);
    f32 a = xx - mean, d = yy - mean, f = zz - mean;
    const f32 unit =
        1 / sqrt((a * a + d * d + f * f + 2 * (xy * xy + xz * xz + yz * yz)) * (1.0F / 6) + 1e-36F);
    const f32 b = xy * unit, c = xz * unit, e = yz * unit;
    a *= unit, d *= unit, f *= unit;
    const f32 determinant = a * (d * f - e * e) - b * (b * f - c * e) + c * (b * e - c * d),
              size = fabs(determinant);
    f32 root = 1.7320508F + size * (0.1637F - size * 0.01486F); /* of t^3 - 3 t = size */
    root -= (root * (root * root - 3) - size) / (3 * root * root - 3);
    const f32 apart = determinant < 0 ? -root : root, reach = 1.5F * apart, guess = 3 - 0.75F * root * root;
    const f32 share = reach / (reach * reach - guess);
    a += apart / 2, d += apart / 2, f += apart / 2;
    const f32 m1 = a - share * (a * a + b * b + c * c - guess),
              m2 = d - share * (b * b + d * d + e * e - guess),
              m3 = f - share * (c * c + e * e + f * f - guess), m4 = b - share * (a * b + b * d + c * e),
              m5 = c - share * (a * c + b * e + c * f), m6 = e - share * (b * c + d * e + e * f);
    const f32 gap = sqrt(0.5F * (m1 * m1 + m2 * m2 + m3 * m3) + m4 * m4 + m5 * m5 + m6 * m6);
    const f32 own = mean * unit + apart, pair = mean * unit - apart / 2;
    const f32 low = determinant < 0 ? own : pair - gap, middle = determinant < 0 ? pair - gap : pair + gap,
              high = determinant < 0 ? pair + gap : own;
    const f32 ratio = 1 / (low * middle), plate = middle * middle * ratio;
    const f32 tube = -decay_less_one(2 * plate * plate) * (1 + decay_less_one(2 * high * high * ratio));
    return (middle < 0) & (high <= -middle) ? tube : 0;
}

DEVICE f32 lineness(f32 xx, f32 xy, f32 yy) {
    const f32 mean = (xx + yy) / 2, half_gap = (xx - yy) / 2, gap = sqrt(half_gap * half_gap + xy * xy),
              ratio = (mean + gap) / (mean - gap);
    return mean < 0 ? 1 + decay_less_one(2 * ratio * ratio) : 0;
}

#define H(which, x) h[(which)*TILE + (x)]
#define NORM(x)                                                                                              \
    (H(0, x) * H(0, x) + H(3, x) * H(3, x) + H(5, x) * H(5, x) +                                             \
     2 * (H(1, x) * H(1, x) + H(2, x) * H(2, x) + H(4, x) * H(4, x)))
#define RESPONSE(x)                                                                                          \
    (tubeness(H(0, x), H(1, x), H(2, x), H(3, x), H(4, x), H(5, x)) * -decay_less_one(NORM(x) * pass.gain))

/* In a tube the trace is no more than the lowest eigenvalue, and that is the greatest in size. Few voxels
 * pass this test, so the CPU gathers those into full vectors. */
DEVICE void raise_to_tubes(LOCAL f32 *RESTRICT h, GLOBAL f32 *RESTRICT to, int width, mv_hessian_pass pass) {
#ifdef MV_KERNEL_CODE
    FOR_ALL (x, width) {
        const f32 response = RESPONSE(x);
        to[x] = response > to[x] ? response : to[x];
    }
#else
    int places[TILE], count = 0;
    for (int x = 0; x < width; x++) {
        const f32 trace = H(0, x) + H(3, x) + H(5, x);
        places[x] = (trace < 0) & (3.001F * trace * trace >= NORM(x));
    }
    for (int x = 0; x < width; x++) {
        const int passes = places[x];
        places[count] = x;
        count += passes;
    }
    for (int i = 0; i < count; i++)
        for (int which = 0; which < 6; which++)
            H(which, i) = H(which, places[i]);
    for (int i = 0; i < (count + 15) / 16 * 16; i++)
        H(0, i) = RESPONSE(i);
    for (int i = 0; i < count; i++)
        to[places[i]] = H(0, i) > to[places[i]] ? H(0, i) : to[places[i]];
#endif
}

/* With `greatest`, it only raises that to the bits of the Hessian's squared norm. */
PLAIN_KERNEL(within_planes, 256)
(GLOBAL const f32 *RESTRICT in, GLOBAL f32 *RESTRICT out, GLOBAL u32 *greatest,
 GLOBAL const f32 *RESTRICT taps, mv_hessian_pass pass) {
    SHARED f32 rows[6 * SPAN], h[6 * TILE];
    const int reach = (pass.radius[0] + 15) / 16 * 16, filled = (pass.nx + 15) / 16 * 16;
    for (int start = 0; start < pass.nx; start += (int)TILE) {
        const int width = min(pass.nx - start, (int)TILE), rounded = (width + 15) / 16 * 16;
        const int from = max(-reach, -start), end = min(rounded + reach, filled - start);
        LOCAL f32 *own = rows + reach;
        FOR_LANES (x, end - from)
            along_y(in + GROUP_X * MV_TRIPLE_PITCH(pass) + start + from + x, own + from + x, taps,
                    GROUP_X % pass.ny, pass);
        BARRIER();
        for (int which = 0; which < 6; which++) {
            LOCAL f32 *row = own + which * SPAN;
            FOR_ALL (x, from + reach)
                row[x - reach] = row[from];
            FOR_ALL (x, rounded + reach - end)
                row[end + x] = row[end - 1];
        }
        BARRIER();
        FOR_LANES (x, rounded)
            along_x(own + x, h + x, taps, pass);
        /* From here a thread reads only what it wrote itself. */
        GLOBAL f32 *to = out + ((i64)pass.first * pass.ny + GROUP_X) * pass.nx + start;
        FOR_ALL (x, pass.is_first ? width : 0)
            to[x] = 0;
        if (greatest) {
            u32 most = 0;
            FOR_ALL (x, width)
                most = max(most, NORM(x) < 0x1p127F ? f32_bits(NORM(x)) : 0);
            raise_to(greatest, most);
        } else if (pass.nz == 1) {
            FOR_ALL (x, width) {
                const f32 response =
                    lineness(H(0, x), H(1, x), H(3, x)) * -decay_less_one(NORM(x) * pass.gain);
                to[x] = response > to[x] ? response : to[x];
            }
        } else {
            raise_to_tubes(h, to, width, pass);
        }
        BARRIER();
    }
}
