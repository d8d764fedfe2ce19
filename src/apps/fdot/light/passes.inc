/* The passes over a block of fields, for the kernels and for the CPU alike. A pass handles one `item`: it
 * reads `in` and `second_in`, and updates `out` and `second_out`. REAL is a vector of several fields' values,
 * and AT finds it. */

/* Puts rows of `in` at the listed cells */
PASS(deposit) {
    AT(out, list[item]) = AT(in, item);
    return ZERO;
}

/* Interpolates at a point, from the eight cells in `list` with the weights in `second_in` */
PASS(sample) {
    REAL sum = ZERO;
    UNROLL
    for (int i = 0; i < 8; i++)
        sum += second_in[8 * (i64)item + i] * AT(in, list[8 * (i64)item + i]);
    AT(out, given.first_row + item) = sum;
    return ZERO;
}

PASS(rescale) {
    AT(out, item) = given.factor * AT(out, item);
    return ZERO;
}

/* The light that the yield in `second_in` gives off in a field */
PASS(excite) {
    AT(out, item) = second_in[item] * AT(in, item);
    return ZERO;
}

/* As `relax`, while the neighbours are still zero */
PASS(relax_from_zero) {
    AT(out, item) = cells[item].inverse * AT(in, item);
    return ZERO;
}

/* Gauss-Seidel, with the source `in` */
PASS(relax) {
    const mv_cell cell = cells[item];
    REAL sum = AT(in, item);
    UNROLL
    for (int i = 0; i < 6; i++)
        sum += cell.link[i] * AT(out, cell.next[i]);
    AT(out, item) = cell.inverse * sum;
    return ZERO;
}

/* The residual of `in`, summed over a coarse cell. After one sweep from zero only red cells have any,
 * and it is what their neighbours have gained since. */
PASS(restrict_residual) {
    REAL sum = ZERO;
    UNROLL
    for (int k = 0; k < 4; k++) {
        const i32 child = list[4 * (i64)item + k];
        if (child >= 0) {
            const mv_cell cell = cells[child];
            UNROLL
            for (int i = 0; i < 6; i++)
                sum += cell.link[i] * AT(in, cell.next[i]);
        }
    }
    AT(out, item) = sum;
    return ZERO;
}

/* Adds the coarser level's correction */
PASS(prolong) {
    AT(out, item) += AT(in, cells[item].parent);
    return ZERO;
}

/* Multiplies by the dense inverse in `second_in` */
PASS(solve_coarsest) {
    REAL sum = ZERO;
    for (int i = 0; i < given.order; i++)
        sum += second_in[item * given.order + i] * AT(in, i);
    AT(out, item) = sum;
    return ZERO;
}

/* Conjugate gradients, from here to `update_solution`: rho is the residual times its preconditioned self. */
PASS(dot_product) {
    return AT(second_in, item) * AT(in, item);
}

/* a / b, or 0 where b is 0 */
#define RATIO(a, b) (exceeds(magnitude(b), ZERO) * (a) / (1.0f - exceeds(magnitude(b), ZERO) + (b)))

/* The factor of `update_direction`, from the new rho. A field that has settled gets a rho of 0 and stands
 * still, so it does not depend on which others share its block. */
PASS(find_beta) {
    AT(scalars, MV_ROW_FACTOR) = RATIO(AT(scalars, MV_ROW_DOT), AT(scalars, MV_ROW_RHO));
    AT(scalars, MV_ROW_RHO) = AT(scalars, MV_ROW_DOT) * exceeds(AT(scalars, MV_ROW_CHANGING), ZERO);
    return ZERO;
}

PASS(update_direction) {
    AT(out, item) = AT(in, item) + AT(scalars, MV_ROW_FACTOR) * AT(out, item);
    return ZERO;
}

/* Also sums out * in. Differences lose fewer digits than the diagonal would. */
PASS(apply_operator) {
    const mv_cell cell = cells[item];
    const REAL own = AT(in, item);
    REAL sum = cell.loss * own;
    UNROLL
    for (int i = 0; i < 6; i++)
        sum += cell.link[i] * (own - AT(in, cell.next[i]));
    AT(out, item) = sum;
    return sum * own;
}

/* From the sum of `apply_operator`, the factor of `update_solution` */
PASS(find_alpha) {
    AT(scalars, MV_ROW_FACTOR) = RATIO(AT(scalars, MV_ROW_RHO), AT(scalars, MV_ROW_DOT));
    return ZERO;
}

#define HAS_CHANGED(change, light)                                                                           \
    exceeds(magnitude(change), MV_DARKNESS + given.tolerance * magnitude(light))

/* Moves the field along the direction `in`, and its residual `second_out` along the operator's image of that.
 * Counts the cells that change. */
PASS(update_solution) {
    const REAL step = AT(scalars, MV_ROW_FACTOR), change = step * AT(in, item);
    const REAL moved = AT(out, item) + change, residual = AT(second_out, item) - step * AT(second_in, item);
    AT(out, item) = moved;
    AT(second_out, item) = residual;
    return HAS_CHANGED(change, moved);
}

/* One lattice step: streaming, wall and collision, for the populations `out` and the source `in`. Gives the
 * fluence. The cells are lattice sites.
 *
 * It works in place. An even step leaves what it sends in its own six slots. An odd one takes
 * from the neighbours' slots and answers there. A closed link is its own neighbour, and so reflects. */
PASS(lattice_step) {
    const mv_site site = ((GLOBAL const mv_site *)cells)[item];
    i32 slots[6];
    REAL arriving[6];
    REAL sum = site.step * AT(in, item);
    UNROLL
    for (int i = 0; i < 6; i++) {
        slots[i] = given.is_odd && site.next[i] != item ? 6 * site.next[i] + (i ^ 1) : 6 * item + i;
        arriving[i] = AT(out, slots[i]);
    }
    UNROLL
    for (int i = 0; i < 6; i++)
        sum += site.rate[i] * arriving[i];
    const REAL fluence = site.inverse * sum, share = MV_LINK_SHARE * fluence;
    UNROLL
    for (int i = 0; i < 6; i++)
        AT(out, slots[i]) = arriving[i] + site.rate[i] * ((f32)site.open[i] * share - arriving[i]);
    return fluence;
}

/* The same, keeping the fluence in `second_out`. Counts the cells that change. */
PASS(watched_lattice_step) {
    const REAL fluence = CALL(lattice_step), change = fluence - AT(second_out, item);
    AT(second_out, item) = fluence;
    return HAS_CHANGED(change, fluence);
}

/* On the lattice light fades more slowly along the axes than between them. This takes that error's leading
 * term out of the fields, and scales them. The cells' voxels are in `list`, the fields' points
 * in the three rows of `in`, and the grid in `second_in`.
 *
 * The seven-point operator errs by D h^2 / 12 times the fourth derivative along each axis. In an endless
 * medium whose light decays at the rate k, the relative error at a distance r is therefore the sum over the
 * axes of  h^2 r exp(k r) / (24 k)  times the fourth derivative of exp(-k r). */
PASS(correct_anisotropy) {
    const i32 columns = (i32)second_in[MV_GRID_COLUMNS], rows = (i32)second_in[MV_GRID_ROWS],
              line = list[item] / columns;
    const i32 at[3] = {list[item] % columns, line % rows, line / rows};
    const f32 k = second_in[MV_GRID_DECAY];
    REAL squared = ZERO, quadratic = ZERO, quartic = ZERO;
    f32 sides = 0;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const f32 side = second_in[MV_GRID_SIDES + axis];
        const REAL offset = ((f32)at[axis] + 0.5f) * side - AT(in, axis), square = offset * offset;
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
    AT(out, item) = given.factor * AT(out, item) / (1.0f + error * (1.0f + 0.5f * error));
    return ZERO;
}
