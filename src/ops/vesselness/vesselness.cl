/* The Hessian by passes along z, y and x. Even and odd weights share their loads, and the last pass goes
 * straight on to the eigenvalues. */
#include "device/atomics.inc"
#include "device/lanes.h"
#include "ops/vesselness/hessian.h"

#define FLOATS VECTOR(f32)
#define AT(pointer) LANES_AT(f32, pointer)
#define WEIGHT(axis, k, order) ALL_LANES(f32, taps[pass.taps[axis] + 3 * (k) + (order)])
#define ROW(array, plane, y) ((array) + ((i64)(plane)*pass.ny + (y)) * pass.pitch)

/* In every kernel a group takes one row. */
PLAIN_KERNEL(widen_rows, 256)
(GLOBAL const f32 *RESTRICT in, GLOBAL f32 *RESTRICT wide, mv_hessian_pass pass) {
    GLOBAL const f32 *from = in + (i64)GROUP_X * pass.nx;
    GLOBAL f32 *to = wide + (i64)GROUP_X * pass.pitch;
    FOR_ALL (x, pass.nx)
        to[pass.margin + x] = from[x];
    FOR_ALL (x, pass.pitch - pass.nx)
        to[x < pass.margin ? x : x + pass.nx] = from[x < pass.margin ? 0 : pass.nx - 1];
}

PLAIN_KERNEL(along_z, 256)
(GLOBAL const f32 *RESTRICT wide, GLOBAL f32 *RESTRICT out, GLOBAL const f32 *RESTRICT taps,
 mv_hessian_pass pass) {
    const int y = GROUP_X / pass.planes, plane = GROUP_X % pass.planes, z = pass.first + plane;
    FOR_LANES (x, pass.pitch) {
        const FLOATS own = AT(ROW(wide, z, y) + x);
        FLOATS smooth = own * WEIGHT(2, 0, 0), slope = ALL_LANES(f32, 0.0F), curve = own * WEIGHT(2, 0, 2);
        for (int k = 1; k <= pass.radius[2]; k++) {
            const FLOATS a = AT(ROW(wide, max(z - k, 0), y) + x),
                         b = AT(ROW(wide, min(z + k, pass.nz - 1), y) + x);
            smooth = fma_lanes(a + b, WEIGHT(2, k, 0), smooth);
            slope = fma_lanes(a - b, WEIGHT(2, k, 1), slope);
            curve = fma_lanes(a + b, WEIGHT(2, k, 2), curve);
        }
        GLOBAL f32 *to = out + 3 * ((i64)plane * pass.ny + y) * pass.pitch + x;
        AT(to) = smooth;
        AT(to + pass.pitch) = slope;
        AT(to + 2 * (i64)pass.pitch) = curve;
    }
}

/* Gives six rows, which lack only their pass along x: for xx, xy, xz, yy, yz and zz. */
PLAIN_KERNEL(along_y, 256)
(GLOBAL const f32 *RESTRICT in, GLOBAL f32 *RESTRICT out, GLOBAL const f32 *RESTRICT taps,
 mv_hessian_pass pass) {
    const int y = GROUP_X % pass.ny;
    const i64 pitch = pass.pitch;
    FOR_LANES (x, pass.pitch) {
        GLOBAL const f32 *own = in + 3 * pitch * GROUP_X + x;
        FLOATS xx = AT(own) * WEIGHT(1, 0, 0), yy = AT(own) * WEIGHT(1, 0, 2),
               xz = AT(own + pitch) * WEIGHT(1, 0, 0), zz = AT(own + 2 * pitch) * WEIGHT(1, 0, 0),
               xy = ALL_LANES(f32, 0.0F), yz = xy;
        for (int k = 1; k <= pass.radius[1]; k++) {
            GLOBAL const f32 *a = own - 3 * pitch * min(k, y), *b = own + 3 * pitch * min(k, pass.ny - 1 - y);
            const FLOATS sum = AT(a) + AT(b);
            xx = fma_lanes(sum, WEIGHT(1, k, 0), xx);
            yy = fma_lanes(sum, WEIGHT(1, k, 2), yy);
            xy = fma_lanes(AT(a) - AT(b), WEIGHT(1, k, 1), xy);
            xz = fma_lanes(AT(a + pitch) + AT(b + pitch), WEIGHT(1, k, 0), xz);
            yz = fma_lanes(AT(a + pitch) - AT(b + pitch), WEIGHT(1, k, 1), yz);
            zz = fma_lanes(AT(a + 2 * pitch) + AT(b + 2 * pitch), WEIGHT(1, k, 0), zz);
        }
        GLOBAL f32 *to = out + 6 * pitch * GROUP_X + x;
        AT(to) = xx;
        AT(to + pitch) = xy;
        AT(to + 2 * pitch) = xz;
        AT(to + 3 * pitch) = yy;
        AT(to + 4 * pitch) = yz;
        AT(to + 5 * pitch) = zz;
    }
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

/* With `greatest`, it only raises that to the bits of the Hessian's squared norm. */
PLAIN_KERNEL(along_x, 256)
(GLOBAL const f32 *RESTRICT in, GLOBAL f32 *RESTRICT out, GLOBAL u32 *greatest,
 GLOBAL const f32 *RESTRICT taps, mv_hessian_pass pass) {
    SHARED f32 h[6][256];
    const i64 pitch = pass.pitch;
    for (int start = 0; start < pass.nx; start += 256) {
        const int width = min(pass.nx - start, 256);
        FOR_LANES (x, (width + 15) / 16 * 16) {
            GLOBAL const f32 *own = in + 6 * pitch * GROUP_X + pass.margin + start + x;
            FLOATS xx = AT(own) * WEIGHT(0, 0, 2), yy = AT(own + 3 * pitch) * WEIGHT(0, 0, 0),
                   yz = AT(own + 4 * pitch) * WEIGHT(0, 0, 0), zz = AT(own + 5 * pitch) * WEIGHT(0, 0, 0),
                   xy = ALL_LANES(f32, 0.0F), xz = xy;
            for (int k = 1; k <= pass.radius[0]; k++) {
                GLOBAL const f32 *a = own - k, *b = own + k;
                xx = fma_lanes(AT(a) + AT(b), WEIGHT(0, k, 2), xx);
                xy = fma_lanes(AT(a + pitch) - AT(b + pitch), WEIGHT(0, k, 1), xy);
                xz = fma_lanes(AT(a + 2 * pitch) - AT(b + 2 * pitch), WEIGHT(0, k, 1), xz);
                yy = fma_lanes(AT(a + 3 * pitch) + AT(b + 3 * pitch), WEIGHT(0, k, 0), yy);
                yz = fma_lanes(AT(a + 4 * pitch) + AT(b + 4 * pitch), WEIGHT(0, k, 0), yz);
                zz = fma_lanes(AT(a + 5 * pitch) + AT(b + 5 * pitch), WEIGHT(0, k, 0), zz);
            }
            AT(h[0] + x) = xx * pass.sign;
            AT(h[1] + x) = xy * pass.sign;
            AT(h[2] + x) = xz * pass.sign;
            AT(h[3] + x) = yy * pass.sign;
            AT(h[4] + x) = yz * pass.sign;
            AT(h[5] + x) = zz * pass.sign;
        }
        GLOBAL f32 *to = out + ((i64)pass.first * pass.ny + GROUP_X) * pass.nx + start;
#define NORM(x)                                                                                              \
    (h[0][x] * h[0][x] + h[3][x] * h[3][x] + h[5][x] * h[5][x] +                                             \
     2 * (h[1][x] * h[1][x] + h[2][x] * h[2][x] + h[4][x] * h[4][x]))
        if (greatest) {
            u32 most = 0;
            FOR_ALL (x, width)
                most = max(most, NORM(x) < 0x1p127F ? f32_bits(NORM(x)) : 0);
            raise_to(greatest, most);
            continue;
        }
        /* A thread reads only what it wrote itself. */
        if (pass.nz == 1)
            FOR_ALL (x, width)
                h[0][x] = lineness(h[0][x], h[1][x], h[3][x]) * -decay_less_one(NORM(x) * pass.gain);
        else
            FOR_ALL (x, width)
                h[0][x] = tubeness(h[0][x], h[1][x], h[2][x], h[3][x], h[4][x], h[5][x]) *
                          -decay_less_one(NORM(x) * pass.gain);
        if (pass.is_first)
            FOR_ALL (x, width)
                to[x] = h[0][x] > 0 ? h[0][x] : 0;
        else
            FOR_ALL (x, width)
                to[x] = h[0][x] > to[x] ? h[0][x] : to[x];
    }
}
