/* The passes over a block of fields, for the kernels and for the CPU alike. A pass handles one `item` of
 * the fields a, b, c and d. REAL is one field's value or a vector of them, and AT finds it. */

/* a = rows of b, at the listed cells */
PASS(deposit) {
    AT(a, list[item]) = AT(b, item);
    return ZERO;
}

/* Row `number + item` of a = b at a point, from the eight cells in `list` with the weights in c */
PASS(sample) {
    REAL sum = ZERO;
    UNROLL
    for (int i = 0; i < 8; i++)
        sum += c[8 * (i64)item + i] * AT(b, list[8 * (i64)item + i]);
    AT(a, number + item) = sum;
    return ZERO;
}

PASS(rescale) {
    AT(a, item) = value * AT(a, item);
    return ZERO;
}

/* a = the light that a yield c gives off in the field b */
PASS(excite) {
    AT(a, item) = c[item] * AT(b, item);
    return ZERO;
}

/* Gauss-Seidel for a, from zero, with the source b */
PASS(divide) {
    AT(a, item) = cells[item].inverse * AT(b, item);
    return ZERO;
}

/* Gauss-Seidel for a, with the source b */
PASS(relax) {
    const mv_cell cell = cells[item];
    REAL sum = AT(b, item);
    UNROLL
    for (int i = 0; i < 6; i++)
        sum += cell.link[i] * AT(a, cell.next[i]);
    AT(a, item) = cell.inverse * sum;
    return ZERO;
}

/* a = the residual of b, summed over a coarse cell. After one sweep from zero only red cells have any,
 * and it is what their neighbours have gained since. */
PASS(coarsen) {
    REAL sum = ZERO;
    UNROLL
    for (int k = 0; k < 4; k++) {
        const i32 child = list[4 * (i64)item + k];
        if (child >= 0) {
            const mv_cell cell = cells[child];
            UNROLL
            for (int i = 0; i < 6; i++)
                sum += cell.link[i] * AT(b, cell.next[i]);
        }
    }
    AT(a, item) = sum;
    return ZERO;
}

/* a += the coarse correction b */
PASS(refine) {
    AT(a, item) += AT(b, cells[item].parent);
    return ZERO;
}

/* a = c b, for a dense matrix c of `number` rows */
PASS(invert) {
    REAL sum = ZERO;
    for (int i = 0; i < number; i++)
        sum += c[item * number + i] * AT(b, i);
    AT(a, item) = sum;
    return ZERO;
}

/* The next search direction: a = b + factors * a */
PASS(turn) {
    AT(a, item) = AT(b, item) + AT(factors, 0) * AT(a, item);
    return ZERO;
}

/* a = the operator applied to b; sums a * b. Differences lose fewer digits than the diagonal would. */
PASS(multiply) {
    const mv_cell cell = cells[item];
    const REAL own = AT(b, item);
    REAL sum = cell.loss * own;
    UNROLL
    for (int i = 0; i < 6; i++)
        sum += cell.link[i] * (own - AT(b, cell.next[i]));
    AT(a, item) = sum;
    return sum * own;
}

PASS(overlap) {
    return AT(a, item) * AT(b, item);
}

/* Moves the field a along b, and its residual c along d. Counts changes beyond the share `value`. */
PASS(advance) {
    const REAL step = AT(factors, 0), change = step * AT(b, item), moved = AT(a, item) + change;
    AT(a, item) = moved;
    AT(c, item) -= step * AT(d, item);
    return EXCEEDS(MAGNITUDE(change), value * MAGNITUDE(moved) + MV_DARKNESS);
}

/* One lattice step: streaming, wall and collision, for the populations a and the source b. Gives the
 * fluence. The cells hold relaxation rates as links, and the time step as loss.
 *
 * It works in place. An even step leaves what it sends in its own six slots. An odd one (`number`) takes
 * from the neighbours' slots and answers there. A closed link is its own neighbour, and so reflects. */
PASS(march) {
    const mv_cell cell = cells[item];
    i32 slots[6];
    REAL arriving[6];
    REAL sum = cell.loss * AT(b, item);
    UNROLL
    for (int i = 0; i < 6; i++) {
        slots[i] = number && cell.next[i] != item ? 6 * cell.next[i] + (i ^ 1) : 6 * item + i;
        arriving[i] = AT(a, slots[i]);
    }
    UNROLL
    for (int i = 0; i < 6; i++)
        sum += cell.link[i] * arriving[i];
    const REAL fluence = cell.inverse * sum, share = fluence * (1.0f / 6);
    UNROLL
    for (int i = 0; i < 6; i++)
        AT(a, slots[i]) = arriving[i] + cell.link[i] * (share - arriving[i]);
    return fluence;
}

/* The same, keeping the fluence in c. Counts changes of c beyond the share `value`. */
PASS(march_watched) {
    const REAL fluence = CALL(march), change = fluence - AT(c, item);
    AT(c, item) = fluence;
    return EXCEEDS(MAGNITUDE(change), value * MAGNITUDE(fluence) + MV_DARKNESS);
}
