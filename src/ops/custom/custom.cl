/* What comes before a user's kernel text. MIVOX_ENTRY comes after it. See mivox/custom.h. */
typedef struct mivox_window {
    GLOBAL const float *centre;
    i64 stride[3];
    int halo[3], position[4], size[3];
    float spacing[3], parameters[8];
} mivox_window;

/* The members after `stride`, which are the same on the host. */
typedef struct mivox_settings {
    int halo[3], position[4], size[3];
    float spacing[3], parameters[8];
} mivox_settings;

DEVICE float mivox_at(const mivox_window *window, int dx, int dy, int dz) {
    return window->centre[clamp(dx, -window->halo[0], window->halo[0]) +
                          clamp(dy, -window->halo[1], window->halo[1]) * (int)window->stride[1] +
                          clamp(dz, -window->halo[2], window->halo[2]) * (int)window->stride[2]];
}

DEVICE mivox_window mivox_own_window(GLOBAL const float *padded, const mivox_settings *settings, int nx,
                                     int ny) {
    const int voxel[3] = {VOXEL_X, VOXEL_Y, VOXEL_Z};
    mivox_window window;
    window.centre = padded;
    i64 stride = 1;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        window.centre += (voxel[axis] + settings->halo[axis]) * stride;
        window.stride[axis] = stride;
        window.halo[axis] = settings->halo[axis];
        window.position[axis] = settings->position[axis] + voxel[axis];
        window.size[axis] = settings->size[axis];
        window.spacing[axis] = settings->spacing[axis];
        stride *= (axis ? ny : nx) + 2 * settings->halo[axis];
    }
    window.position[3] = settings->position[3];
    UNROLL
    for (int i = 0; i < 8; i++)
        window.parameters[i] = settings->parameters[i];
    return window;
}

#define MIVOX_ENTRY                                                                                          \
    KERNEL(mivox_entry, 256)                                                                                 \
    (GLOBAL const float *padded, GLOBAL float *out, mivox_settings settings, int nx, int ny) {               \
        if (VOXEL_X >= nx || VOXEL_Y >= ny)                                                                  \
            return;                                                                                          \
        const mivox_window window = mivox_own_window(padded, &settings, nx, ny);                             \
        out[((i64)VOXEL_Z * ny + VOXEL_Y) * nx + VOXEL_X] = filter(&window);                                 \
    }
