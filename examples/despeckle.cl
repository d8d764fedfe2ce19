/* Replaces a voxel with the mean of its neighbours if it lies more than `a` deviations from that mean:
 *
 *     mivox filter in.nii.gz out.nii.gz custom:kernel=despeckle.cl,halo=1,a=3
 */
DEVICE float filter(const mivox_window *window) {
    const float own = mivox_at(window, 0, 0, 0);
    float sum = 0, squares = 0, count = -1;
    for (int z = -window->halo[2]; z <= window->halo[2]; z++)
        for (int y = -window->halo[1]; y <= window->halo[1]; y++)
            for (int x = -window->halo[0]; x <= window->halo[0]; x++) {
                const float difference = mivox_at(window, x, y, z) - own;
                sum += difference;
                squares += difference * difference;
                count += 1;
            }
    const float gap = sum / count, variance = squares / count - gap * gap, limit = window->parameters[0];
    return gap * gap > limit * limit * variance ? own + gap : own;
}
