/* A T1-weighted head, drawn from ellipsoids. Positions are in LPS millimetres. */
#include <math.h>

#include <mivox/phantom.h>

#include "core/image.h"
#include "core/parallel.h"
#include "core/params.h"
#include "core/random.h"

enum { AIR = 0, BONE = 70, FLUID = 150, MUSCLE = 400, GREY = 520, NUCLEUS = 620, WHITE = 800, FAT = 980 };
enum { FIELD_OF_VIEW = 240, WAVES = 16 };

typedef struct ellipsoid {
    float centre[3], radii[3];
} ellipsoid;

typedef struct head {
    mivox_geometry geometry;
    i16 *voxels;
    float noise;
    u64 seed;
    float waves[4][WAVES]; /* cycles a millimetre along each axis, and the phase */
} head;

static float least(float a, float b) {
    return a < b ? a : b;
}

static float most(float a, float b) {
    return a > b ? a : b;
}

static float length_of(float x, float y, float z) {
    return sqrtf(x * x + y * y + z * z);
}

/* About how far the point lies inside the surface; negative outside. */
static inline float depth(const float point[3], ellipsoid shape) {
    float reach = 1e-9f, slope = 1e-12f;
    for (int axis = 0; axis < 3; axis++) {
        const float inverse = 1 / shape.radii[axis], scaled = (point[axis] - shape.centre[axis]) * inverse;
        reach += scaled * scaled;
        slope += scaled * scaled * inverse * inverse;
    }
    return (sqrtf(reach) - reach) / sqrtf(slope);
}

/* The depth in two shapes together, with the crease between them filled over `blend` millimetres. */
static float join(float a, float b, float blend) {
    const float overlap = most(blend - fabsf(a - b), 0) / blend;
    return most(a, b) + overlap * overlap * blend / 4;
}

/* Puts a tissue where `inside` is positive, with an edge about a millimetre wide. */
static float cover(float value, float tissue, float inside) {
    return value + (tissue - value) * least(most(0.5f + inside / 1.2f, 0), 1);
}

/* Waves of one length from all sides cancel along a maze of sheets. Gives about the distance from those. */
static float maze(const head *phantom, float x, float y, float z) {
    const float(*waves)[WAVES] = phantom->waves;
    float sum = 0;
    for (int i = 0; i < WAVES; i++) {
        const float cycles = waves[0][i] * x + waves[1][i] * y + waves[2][i] * z + waves[3][i] + 64;
        const float turn = cycles - (float)(int)cycles - 0.5f;
        sum += 16 * turn * (0.5f - fabsf(turn)); /* near enough a sine */
    }
    return 1.8f * fabsf(sum);
}

/* In what follows `p` is the point with x made positive, which draws both sides at once. */
static float stem_depth(const float p[3]) {
    const float radius = 6 + most(p[2] + 60, 0) * 0.07f;
    const float cord = least(radius - length_of(p[0], p[1] - 16 + p[2] * 0.16f, 0), 14 - p[2]);
    return join(cord, depth(p, (ellipsoid){{0, 13, -16}, {14, 13, 15}}), 6);
}

static float draw_cerebrum(const head *phantom, const float point[3], const float p[3], float inside) {
    /* Sulci run inward, so their pattern is read mostly at the surface above the point. */
    const float x = point[0], y = point[1] - 10, z = point[2] - 28;
    const float stretch = 1 + 0.55f * inside / (length_of(x, y, z) + 8);
    const float sulcus = maze(phantom, x * stretch, y * stretch, z * stretch) + most(inside - 20, 0) * 0.6f;
    const float fissure = p[0] + most(depth(p, (ellipsoid){{0, 8, 20}, {60, 44, 30}}) + 2, 0) * 2;
    const float below_surface = -join(-inside, -least(sulcus - 0.6f, fissure - 0.9f), 4);
    float value = cover(cover(FLUID, GREY, below_surface), WHITE, below_surface - 3.4f);
    value = cover(value, NUCLEUS + 50, depth(p, (ellipsoid){{11, 16, 20}, {11, 16, 11}}));
    value = cover(value, NUCLEUS, depth(p, (ellipsoid){{27 + 0.25f * p[1], -4, 19}, {6, 16, 11}}));
    value = cover(value, NUCLEUS - 30, depth(p, (ellipsoid){{13, -15, 26}, {6, 10, 10}}));
    /* The lateral ventricles arch over the thalamus, and splay at both ends. */
    const float bend = (p[1] - 4) * (p[1] - 4);
    const ellipsoid lateral = {{6.5f + bend * 0.008f, 10, 37 - bend * 0.008f}, {5.5f, 42, 6.5f}};
    return cover(value, FLUID, most(depth(p, lateral), depth(p, (ellipsoid){{0, 8, 16}, {2, 15, 10}})));
}

static float draw_cerebellum(const float p[3], float inside, float value) {
    const float folium = fabsf(sinf(6.5f * atan2f(p[2] + 16, p[1] - 32) + 0.002f * p[0] * p[0]));
    value = cover(value, GREY - 1100 * most(folium - 0.85f, 0), inside);
    return cover(value, WHITE - 40, inside - 4 - 13 * least(2 * folium, 1));
}

static float draw_neck(const float p[3], float value) {
    const float behind_cord = p[1] - 16 + p[2] * 0.16f, below_skull = -42 - p[2];
    const float canal = length_of(p[0], behind_cord, 0);
    const float body = least(10 - length_of(p[0] * 0.8f, behind_cord + 21, 0), below_skull);
    value = cover(cover(value, BONE, body + 1), 640, least(body, 7 - fabsf(fmodf(-p[2], 18) - 9)));
    return cover(value, BONE, least(12 - canal, below_skull + 8));
}

static float draw_face(const float p[3], float under_skin, float value) {
    value = cover(value, 560, depth(p, (ellipsoid){{0, -50, -74}, {21, 28, 16}})); /* the tongue */
    value = cover(value, FAT, least(depth(p, (ellipsoid){{28, -57, -9}, {16, 24, 14}}), under_skin - 2));
    const float eye = depth(p, (ellipsoid){{31, -66, -9}, {12, 12, 12}});
    value = cover(cover(value, MUSCLE, eye + 1), FLUID + 30, eye);
    value = cover(value, GREY, depth(p, (ellipsoid){{31, -74, -9}, {4.5f, 2.2f, 4.5f}}));
    const float sinus = depth(p, (ellipsoid){{25, -56, -39}, {12, 15, 13}});
    const float nose = depth(p, (ellipsoid){{5, -56, -36}, {3.5f, 36, 16}});
    const float throat = depth(p, (ellipsoid){{0, -14, -84}, {10, 5.5f, 52}});
    return cover(value, AIR, most(most(sinus, nose), throat));
}

static float skin_depth(const float p[3], float cranium) {
    const float face = depth(p, (ellipsoid){{0, -36, -46}, {58, 52, 62}});
    const float neck = depth(p, (ellipsoid){{0, 22, -110}, {52, 52, 120}});
    const float nose = depth(p, (ellipsoid){{0, -95 + (p[2] + 32) * 0.4f, -30}, {10, 11, 21}});
    const float ear = depth(p, (ellipsoid){{74, 16, -16}, {4, 13, 23}});
    return join(join(join(join(cranium + 14, face, 14), neck, 14), nose, 8), ear, 4);
}

static float draw_head(const head *phantom, const float point[3]) {
    const float p[3] = {fabsf(point[0]), point[1], point[2]};
    const float dome = depth(p, (ellipsoid){{0, 10, 36}, {64, 84, 56}});
    if (dome < -24 && p[2] > 30)
        return AIR;
    const float cerebrum = join(dome, depth(p, (ellipsoid){{38, 2, -2}, {24, 40, 23}}), 14);
    const float cerebellum = depth(p, (ellipsoid){{15, 52, -18}, {36, 29, 23}});
    if (cerebrum > 0 && p[2] > 20)
        return draw_cerebrum(phantom, point, p, cerebrum);
    const float cranium = join(cerebrum, cerebellum, 16), skin = skin_depth(p, cranium);
    if (skin < -1)
        return AIR;
    float value = cover(cover(cover(AIR, GREY, skin), FAT, skin - 1.5f), MUSCLE, skin - 5.5f);
    if (p[2] < 20 && cranium < -2) {
        const float fat_between_muscles = 0.6f - maze(phantom, point[0], point[1], point[2] * 0.4f);
        value = cover(value, 700, least(fat_between_muscles, skin - 4));
        value = draw_face(p, skin, draw_neck(p, value));
    }
    value = cover(cover(cover(value, BONE, cranium + 8), MUSCLE, cranium + 6), BONE, cranium + 4.3f);
    const float stem = stem_depth(p), above_tentorium = least(cerebrum, -cerebellum - 1.5f);
    value = cover(value, FLUID, most(cranium + 2.2f, stem + 3.5f));
    if (above_tentorium > 0)
        value = draw_cerebrum(phantom, point, p, above_tentorium);
    if (cerebellum > -1)
        value = draw_cerebellum(p, cerebellum, value);
    return cover(value, WHITE - 30, stem);
}

/* The magnitude of a signal with complex Gaussian noise. */
static float add_noise(const head *phantom, float signal, int64_t voxel) {
    const u64 bits = mv_random_bits(phantom->seed, (u64)voxel);
    const float length = phantom->noise * sqrtf(-2 * logf((float)((bits >> 40) + 1) * 0x1p-24f));
    if (signal == 0)
        return length;
    const float angle = (float)(bits & 0xFFFFFF) * (float)(2 * M_PI * 0x1p-24);
    return sqrtf(most(signal * signal + length * (length + 2 * signal * cosf(angle)), 0));
}

static mivox_status draw_row(void *shared, int64_t row, int worker) {
    (void)worker;
    const head *phantom = shared;
    const mivox_geometry *grid = &phantom->geometry;
    int64_t index[3] = {0, row % grid->size[1], row / grid->size[1]};
    for (; index[0] < grid->size[0]; index[0]++) {
        float point[3];
        for (int axis = 0; axis < 3; axis++)
            point[axis] = (float)(grid->origin[axis] + (double)index[axis] * grid->spacing[axis]);
        const int64_t voxel = row * grid->size[0] + index[0];
        const float signal = fabsf(point[0]) < 90 ? draw_head(phantom, point) : AIR;
        phantom->voxels[voxel] = (i16)(int)(add_noise(phantom, signal, voxel) + 0.5);
    }
    return MIVOX_OK;
}

/* Directions spread evenly over a half sphere, by the golden angle. */
static void spread_waves(head *phantom) {
    const double wavelength = 27;
    for (int i = 0; i < WAVES; i++) {
        const double z = (i + 0.5) / WAVES, across = sqrt(1 - z * z), angle = 2.399963 * i;
        phantom->waves[0][i] = (float)(across * cos(angle) / wavelength);
        phantom->waves[1][i] = (float)(across * sin(angle) / wavelength);
        phantom->waves[2][i] = (float)(z / wavelength);
        phantom->waves[3][i] = (float)(mv_scramble((u64)i + 1) >> 40) * 0x1p-24f;
    }
}

static mivox_status lay_grid(const mv_value *size, mivox_geometry *geometry) {
    *geometry = mv_geometry(size->lengths.count == 2 ? 2 : 3, 1, 1, 1);
    geometry->spacing_known = 1;
    geometry->origin[2] = 26; /* a single slice shows the ventricles */
    for (int axis = 0; axis < geometry->dimensions; axis++) {
        const double voxels = size->lengths.along[axis];
        if (size->lengths.physical || voxels != floor(voxels))
            return mv_fail(MIVOX_ERROR_ARGUMENT, "size counts voxels, as in 256 or 512x512x160, not '%s'",
                           size->text);
        geometry->size[axis] = (int64_t)voxels;
        geometry->spacing[axis] = FIELD_OF_VIEW / voxels;
        geometry->origin[axis] = (geometry->spacing[axis] - FIELD_OF_VIEW) / 2;
    }
    return MIVOX_OK;
}

mivox_status mivox_phantom_head(mivox_context *context, const mivox_options *options, mivox_image **image) {
    enum { SIZE, NOISE, SEED, PARAM_COUNT };
    static const mv_param params[PARAM_COUNT + 1] = {
        [SIZE] = {.name = "size", .kind = MV_PARAM_LENGTHS, .fallback = "240", .low = 1, .high = 8192},
        [NOISE] = {.name = "noise", .kind = MV_PARAM_NUMBER, .fallback = "7", .high = 100},
        [SEED] = {.name = "seed", .kind = MV_PARAM_INTEGER, .fallback = "1"},
    };
    MV_REQUIRE(context);
    MV_REQUIRE(image);
    mv_value values[PARAM_COUNT];
    MV_TRY(mv_params_parse(params, options, values));
    head phantom = {.noise = (float)(values[NOISE].number / 100 * WHITE),
                    .seed = mv_scramble((u64)values[SEED].integer)};
    MV_TRY(lay_grid(&values[SIZE], &phantom.geometry));
    spread_waves(&phantom);
    void *voxels;
    MV_TRY(mv_image_allocate(MIVOX_I16, &phantom.geometry, image, &voxels));
    phantom.voxels = voxels;
    const int64_t rows = phantom.geometry.size[1] * phantom.geometry.size[2];
    const mivox_status status =
        mv_parallel_reporting(context, "drawing a head", 0, 1, rows, draw_row, &phantom);
    if (status) {
        mivox_image_release(*image);
        *image = NULL;
    }
    return status;
}
