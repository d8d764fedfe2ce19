/* The passes over a block of fields, for the kernels and for the CPU alike. A pass handles one `item` of
 * the fields a, b, c and d. REAL is a vector of several fields' values, and AT finds it. */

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

PASS(overlap) {
    return AT(a, item) * AT(b, item);
}

/* a / b, or 0 where b is 0 */
#define RATIO(a, b) (exceeds(magnitude(b), ZERO) * (a) / (1.0f - exceeds(magnitude(b), ZERO) + (b)))

/* From the overlap, the factor of `turn`. A field that has settled gets no energy and stands still, so it
 * does not depend on which others share its block. */
PASS(steer) {
    AT(scalars, MV_ROW_FACTOR) = RATIO(AT(scalars, MV_ROW_SUM), AT(scalars, MV_ROW_ENERGY));
    AT(scalars, MV_ROW_ENERGY) = AT(scalars, MV_ROW_SUM) * exceeds(AT(scalars, MV_ROW_CHANGING), ZERO);
    return ZERO;
}

/* The next search direction: a = b + factor * a */
PASS(turn) {
    AT(a, item) = AT(b, item) + AT(scalars, MV_ROW_FACTOR) * AT(a, item);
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

/* From the sum of `multiply`, the factor of `advance` */
PASS(pace) {
    AT(scalars, MV_ROW_FACTOR) = RATIO(AT(scalars, MV_ROW_ENERGY), AT(scalars, MV_ROW_SUM));
    return ZERO;
}

#define HAS_CHANGED(change, light) exceeds(magnitude(change), MV_DARKNESS + value * magnitude(light))

/* Moves the field a along b, and its residual c along d. Counts changes beyond the share `value`. */
PASS(advance) {
    const REAL step = AT(scalars, MV_ROW_FACTOR), change = step * AT(b, item);
    const REAL moved = AT(a, item) + change, residual = AT(c, item) - step * AT(d, item);
    AT(a, item) = moved;
    AT(c, item) = residual;
    return HAS_CHANGED(change, moved);
}

/* One lattice step: streaming, wall and collision, for the populations a and the source b. Gives the
 * fluence. The cells are lattice sites.
 *
 * It works in place. An even step leaves what it sends in its own six slots. An odd one (`number`) takes
 * from the neighbours' slots and answers there. A closed link is its own neighbour, and so reflects. */
PASS(march) {
    const mv_site site = ((GLOBAL const mv_site *)cells)[item];
    i32 slots[6];
    REAL arriving[6];
    REAL sum = site.step * AT(b, item);
    UNROLL
    for (int i = 0; i < 6; i++) {
        slots[i] = number && site.next[i] != item ? 6 * site.next[i] + (i ^ 1) : 6 * item + i;
        arriving[i] = AT(a, slots[i]);
    }
    UNROLL
    for (int i = 0; i < 6; i++)
        sum += site.rate[i] * arriving[i];
    const REAL fluence = site.inverse * sum, share = MV_LINK_SHARE * fluence;
    UNROLL
    for (int i = 0; i < 6; i++)
        AT(a, slots[i]) = arriving[i] + site.rate[i] * ((f32)site.open[i] * share - arriving[i]);
    return fluence;
}

/* The same, keeping the fluence in c. Counts changes of c beyond the share `value`. */
PASS(march_watched) {
    const REAL fluence = CALL(march), change = fluence - AT(c, item);
    AT(c, item) = fluence;
    return HAS_CHANGED(change, fluence);
}

/* On the lattice light fades more slowly along the axes than between them. This takes that error's leading
 * term out of the fields a, and scales them by `value`. The cells' voxels are in `list`, the fields' points
 * in the three rows of b, and the grid in c.
 *
 * The seven-point operator errs by D h^2 / 12 times the fourth derivative along each axis. In an endless
 * medium whose light decays at the rate k, the relative error at a distance r is therefore the sum over the
 * axes of  h^2 r exp(k r) / (24 k)  times the fourth derivative of exp(-k r). */
PASS(round_off) {
    const i32 columns = (i32)c[MV_GRID_COLUMNS], rows = (i32)c[MV_GRID_ROWS], line = list[item] / columns;
    const i32 at[3] = {list[item] % columns, line % rows, line / rows};
    const f32 k = c[MV_GRID_DECAY];
    REAL squared = ZERO, quadratic = ZERO, quartic = ZERO;
    f32 sides = 0;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const f32 side = c[MV_GRID_SIDES + axis];
        const REAL offset = ((f32)at[axis] + 0.5f) * side - AT(b, axis), square = offset * offset;
        squared += square;
        quadratic += side * side * square;
        quartic += side * side * square * square;
        sides += side * side;
    }
    /* The expansion fails within a voxel or two of the point, so it is damped there. */
    const REAL near = 1.0f / root(sides + squared), kr = k / near, near2 = near * near;
    const REAL along = (15.0f + kr * (15.0f + kr * (6.0f + kr))) * quartic * near2;
    const REAL across = 6.0f * (3.0f + kr * (3.0f + kr)) * quadratic;
    const REAL error = (1.0f / 24) * near2 * ((along - across) * near2 + 3 * sides * (1.0f + kr));
    AT(a, item) = value * AT(a, item) / (1.0f + error * (1.0f + 0.5f * error));
    return ZERO;
}
