/* Vertex v has the neighbours from starts[v] up to starts[v + 1]. On a closed surface, each follows it in
 * exactly one triangle. */

/* Without `neighbours` it only counts them. */
PLAIN_KERNEL(list_neighbours, 256)
(GLOBAL const u32 *corners, GLOBAL u32 *cursors, GLOBAL u32 *neighbours, i64 count) {
    FOR_ITEMS (corner, count) {
        const u32 place = atomic_add(cursors + corners[corner], 1);
        if (neighbours)
            neighbours[place] = corners[(u32)corner % 3 == 2 ? corner - 2 : corner + 1];
    }
}

/* A fixed order makes the sums repeatable. */
PLAIN_KERNEL(sort_neighbours, 256)(GLOBAL const u32 *starts, GLOBAL u32 *neighbours, i64 count) {
    FOR_ITEMS (vertex, count)
        for (u32 i = starts[vertex] + 1; i < starts[vertex + 1]; i++) {
            const u32 neighbour = neighbours[i];
            u32 place = i;
            for (; place > starts[vertex] && neighbours[place - 1] > neighbour; place--)
                neighbours[place] = neighbours[place - 1];
            neighbours[place] = neighbour;
        }
}

/* Moves each vertex a share of the way to the mean of its neighbours. */
PLAIN_KERNEL(relax, 256)
(GLOBAL const u32 *starts, GLOBAL const u32 *neighbours, GLOBAL const f32 *from, GLOBAL f32 *to, i64 count,
 f32 share) {
    FOR_ITEMS (vertex, count) {
        f32 pull[3] = {0, 0, 0};
        for (u32 i = starts[vertex]; i < starts[vertex + 1]; i++)
            for (int axis = 0; axis < 3; axis++)
                pull[axis] += from[3 * (i64)neighbours[i] + axis] - from[3 * vertex + axis];
        const f32 weight = share / (f32)(starts[vertex + 1] - starts[vertex]);
        for (int axis = 0; axis < 3; axis++)
            to[3 * vertex + axis] = from[3 * vertex + axis] + weight * pull[axis];
    }
}
