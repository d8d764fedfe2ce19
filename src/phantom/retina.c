/* An OCT scan of a right eye's retina. Lengths are in micrometres, from the fovea or along a circle around
 * the disc. A tissue's level is the fourth root of its reflectivity, as scanners display it. */
#include <math.h>

#include <mivox/phantom.h>

#include "core/image.h"
#include "core/numbers.h"
#include "core/parallel.h"
#include "core/params.h"
#include "core/random.h"

enum { SIZE, PATTERN, CONDITION, AVERAGES, DISPLAY, GAIN, TILT, PADDING, ICONS, SEED, PARAM_COUNT };
enum { HEALTHY, OEDEMA, DRUSEN, DETACHMENT, HOLE, DISC, TRACTION };
enum { ROOT, LOG, FLUID };
enum { DRY, WITHIN, UNDER_RETINA, UNDER_PIGMENT };
enum { RNFL, GCIPL, INL, OPL, ONL, OS, RPE, LAYERS };
enum { FIELD = 6000, DEPTH = 1920, CIRCLE = 10900, MOST_SIDE = 2048 };

typedef struct eye {
    mv_value options[PARAM_COUNT];
    bool circle;
    int condition;
    u64 seed;
    i64 size[3];
    double step[3];
    u8 *pixels;
    f32 *truth;
} eye;

/* The anatomy at one A-scan. */
typedef struct column {
    double x, z;
    double edges[LAYERS + 1];
    double swelling; /* from 0 to 1 */
    double fluid;    /* the height of the space under the outer segments */
    double lift;     /* and of that under the pigment epithelium */
    double serous;   /* the share of that which is clear fluid */
    double disc;     /* how far inside the optic disc, from 0 at its margin to 1; or negative */
    bool is_hole;
    double vessel; /* the height of its section here, or 0 */
} column;

static double uniform(const eye *e, u64 place) {
    return (double)(mv_random_bits(e->seed, place) >> 11) * 0x1p-53;
}

/* One of the ways in which eyes differ. */
static double trait(const eye *e, int number, double low, double high) {
    return low + (high - low) * uniform(e, ~(u64)number);
}

static double bell(double distance, double width) {
    return exp(-distance * distance / (width * width));
}

static double ramp(double value, double from, double to) {
    const double t = fmin(fmax((value - from) / (to - from), 0), 1);
    return t * t * (3 - 2 * t);
}

/* Smooth noise from -1 to 1, with features one unit wide. */
static double texture(const eye *e, int kind, double x, double y, double z) {
    const double at[3] = {x + 4096, y + 4096, z + 4096.3};
    double shares[3], sum = 0;
    for (int axis = 0; axis < 3; axis++)
        shares[axis] = ramp(at[axis] - floor(at[axis]), 0, 1);
    for (int corner = 0; corner < 8; corner++) {
        u64 place = (u64)kind + 1;
        double weight = 1;
        for (int axis = 0; axis < 3; axis++) {
            place = place << 16 | (((u64)(i64)at[axis] + (corner >> axis & 1)) & 0xFFFF);
            weight *= corner >> axis & 1 ? shares[axis] : 1 - shares[axis];
        }
        sum += weight * uniform(e, place);
    }
    return 2 * sum - 1;
}

static void macular_thickness(const eye *e, const column *c, double thickness[LAYERS]) {
    const double r = hypot(c->x, 1.1 * c->z) * trait(e, 0, 0.85, 1.15), flat = trait(e, 1, 0, 170);
    const double nasal = ramp(c->x, -1500, 3500), arcades = ramp(fabs(c->z), 200, 2800);
    thickness[RNFL] = ramp(r, flat, 900) * (15 + 55 * nasal * nasal + arcades * (22 + 40 * nasal));
    thickness[GCIPL] = ramp(r, flat - 80, 950) * (48 + 50 * bell(r - 1100, 1300));
    thickness[INL] = ramp(r, flat - 40, 750) * (27 + 15 * bell(r - 1100, 1200));
    thickness[OPL] = ramp(r, flat - 80, 520) * (23 + 10 * bell(r - 800, 900));
    thickness[ONL] = 66 + 26 * bell(r, 2200) + 42 * bell(r, 480);
    thickness[OS] = 25 + 15 * bell(r, 330);
    thickness[RPE] = 29 + 4 * bell(r, 1800);
}

/* Degrees run from temporal through superior, nasal and inferior. The fibres crowd toward the disc. */
static void peripapillary_thickness(double degrees, double radius, double thickness[LAYERS]) {
    const double temporal = bell(180 - fabs(degrees - 180), 50);
    const double usual[LAYERS] = {62, 42 + 22 * temporal, 24 + 8 * temporal, 22, 66, 26, 27};
    for (int layer = 0; layer < LAYERS; layer++)
        thickness[layer] = usual[layer];
    thickness[RNFL] +=
        80 * bell(degrees - 75, 33) + 90 * bell(degrees - 285, 30) + 20 * bell(degrees - 180, 90);
    thickness[RNFL] *= CIRCLE / (2 * M_PI * radius);
}

/* A raster centred on the disc, where the layers under the fibres end. Gives the depth of the cup. */
static double lay_disc(const eye *e, column *c, double thickness[LAYERS]) {
    const double r = hypot(c->x, c->z), margin = trait(e, 60, 700, 950);
    peripapillary_thickness(180 - atan2(c->z, c->x) * 180 / M_PI, fmax(r, margin), thickness);
    for (int layer = GCIPL; layer <= ONL; layer++)
        thickness[layer] *= 0.5 + 0.5 * ramp(r, margin, margin + 300);
    c->disc = 1 - r / margin;
    return trait(e, 61, 150, 700) * ramp(c->disc, 0, trait(e, 62, 0.5, 0.9));
}

static double dome(double distance, double radius) {
    return fmax(1 - distance * distance / (radius * radius), 0);
}

/* Drusen press into the outer nuclear layer. Half of the eyes also have a detached epithelium. */
static void lay_drusen(const eye *e, column *c, double thickness[LAYERS]) {
    const double size = trait(e, 63, 170, 330);
    const double druse = trait(e, 64, 70, 150) * ramp(texture(e, 10, c->x / size, 0, c->z / size), 0, 1.1) *
                         bell(hypot(c->x, c->z), 2200);
    const double detached = fmax(trait(e, 65, -350, 350), 0) *
                            dome(hypot(c->x - trait(e, 66, -1000, 1000), c->z), trait(e, 67, 500, 1300));
    thickness[ONL] -= fmin(0.6 * druse, 0.6 * thickness[ONL]) * (1 - ramp(detached, 0, druse + 1));
    c->lift = fmax(druse, detached);
    c->serous = ramp(detached - druse, 0, 30) * trait(e, 68, 0.2, 1);
}

/* The lips are swollen, rounded, and lifted off the epithelium. */
static void lay_hole(const eye *e, column *c, double thickness[LAYERS]) {
    const double beyond = hypot(c->x, c->z) - trait(e, 69, 120, 400);
    const double kept = sqrt(1 - pow(1 - fmin(fmax(beyond, 0) / 220, 1), 2));
    c->is_hole = beyond < 0;
    c->swelling = 0.9 * bell(beyond - 150, 550);
    c->fluid = c->is_hole ? 0 : trait(e, 70, 120, 260) * (1 - ramp(beyond, -150, trait(e, 71, 150, 350)));
    thickness[INL] += trait(e, 72, 30, 70) * c->swelling;
    thickness[ONL] += trait(e, 73, 50, 130) * c->swelling;
    for (int layer = 0; layer < RPE; layer++)
        thickness[layer] *= kept;
}

static double vessel_height(const eye *e, const column *c) {
    double height = 0;
    for (int i = 0; i < 7; i++) {
        const double radius = trait(e, 40 + i, 18, 55), span = e->circle ? CIRCLE : FIELD;
        const double x = trait(e, 50 + i, -0.5, 0.5) * span + 400 * texture(e, 8, i, 0, c->z / 1500);
        if (fabs(c->x - x) < radius && (e->circle || e->condition == DISC || hypot(x, c->z) > 700))
            height = fmax(height, 2 * sqrt(radius * radius - (c->x - x) * (c->x - x)));
    }
    return height;
}

static column lay_column(const eye *e, i64 x, i64 z) {
    column c = {.x = ((double)x + 0.5 - (double)e->size[0] / 2) * e->step[0],
                .z = ((double)z + 0.5 - (double)e->size[2] / 2) * e->step[2]};
    double thickness[LAYERS], cup = 0;
    c.disc = -1;
    if (e->circle)
        peripapillary_thickness(360 * (c.x / CIRCLE + 0.5), CIRCLE / (2 * M_PI), thickness);
    else if (e->condition == DISC)
        cup = lay_disc(e, &c, thickness);
    else
        macular_thickness(e, &c, thickness);
    if (e->condition == OEDEMA)
        c.swelling =
            bell(hypot(c.x - trait(e, 2, -900, 900), c.z - trait(e, 3, -400, 400)), trait(e, 4, 800, 1700)) *
            (1 + 0.2 * texture(e, 0, c.x / 450, 0, c.z / 450));
    const double added = c.swelling * trait(e, 5, 150, 340), inner_share = trait(e, 6, 0.08, 0.45);
    const double shares[LAYERS] = {0.02, 0.06, inner_share, 0.06, 0.86 - inner_share, 0, 0};
    c.fluid = fmax(trait(e, 8, -250, 110) * fmax(c.swelling - 0.6, 0) / 0.4, 0);
    if (e->condition == DRUSEN)
        lay_drusen(e, &c, thickness);
    if (e->condition == HOLE)
        lay_hole(e, &c, thickness);
    if (e->condition == DETACHMENT)
        c.fluid = trait(e, 74, 70, 400) *
                  pow(dome(hypot(c.x - trait(e, 75, -600, 600), c.z), trait(e, 76, 700, 1900)), 1.3);
    thickness[OS] += c.fluid;
    /* Some eyes have lost ganglion cells. */
    const double survivors = fmin(trait(e, 9, 0.55, 1.8), 1);
    thickness[RNFL] *= survivors;
    thickness[GCIPL] *= sqrt(survivors);
    const double slope = tan(e->options[TILT].number * M_PI / 180);
    /* The eye curves, and moves between B-scans. */
    c.edges[LAYERS] = 1080 + slope * c.x + 12 * texture(e, 1, 0, 0, (double)z / 2) +
                      (e->circle ? trait(e, 7, -200, 200) * cos(2 * M_PI * c.x / CIRCLE)
                                 : -trait(e, 7, 0, 2.2e-5) * (c.x * c.x + c.z * c.z));
    for (int layer = LAYERS - 1; layer >= 0; layer--) {
        const double uneven =
            (layer < OS ? 0.07 + 0.15 * c.swelling : 0.04) * texture(e, 2, c.x / 260, layer, c.z / 260);
        c.edges[layer] =
            c.edges[layer + 1] -
            (thickness[layer] * trait(e, 10 + layer, 0.85, 1.15) + shares[layer] * added) * (1 + uneven) -
            (layer == RPE ? c.lift : 0);
    }
    c.edges[0] += cup;
    c.vessel = vessel_height(e, &c);
    return c;
}

/* Cysts fill the swollen nuclear layers, and exudates gather at the swelling's rim and cast shadows. */
static double with_oedema(const eye *e, const column *c, int layer, double y, double level, double *light,
                          int *fluid) {
    const double inside = fmin(y - c->edges[layer], c->edges[layer + 1] - (layer == ONL ? 28 : 0) - y);
    if (layer == INL || layer == ONL) {
        const double size = layer == INL ? 70 : 170;
        const double hollow = texture(e, 3, c->x / size, y / (2 * size), c->z / size) +
                              trait(e, 38, 0.6, 1.5) * c->swelling - 0.8;
        const double cyst = ramp(hollow - 0.6 * (1 - ramp(inside, 0, 18)), 0, 0.12);
        level += (trait(e, 37, 0.08, 0.24) - level) * cyst;
        *fluid = cyst > 0.5 ? WITHIN : DRY;
    }
    if (layer >= INL && layer <= ONL) {
        const double clump =
            texture(e, 4, c->x / 60, y / 35, c->z / 60) + 0.4 * texture(e, 5, c->x / 400, 0, c->z / 400);
        const double exudate = ramp(clump * bell(c->swelling - 0.4, 0.5), 0.62, 0.72);
        level += (0.88 - level) * exudate;
        *fluid = exudate > 0.5 ? DRY : *fluid;
        *light *= exp(-exudate * e->step[1] / 110);
    }
    return level;
}

/* The back of the vitreous, which under traction is thick and holds on at the fovea. */
static double vitreous_level(const eye *e, const column *c, double y) {
    if (e->condition == TRACTION) {
        const double face = c->edges[0] - trait(e, 77, 40, 220) * ramp(fabs(c->x), 150, 1500);
        return 0.03 + trait(e, 78, 0.45, 0.7) * bell(y - face, trait(e, 79, 6, 11));
    }
    const double face = c->edges[0] - trait(e, 20, -100, 260) - 40 * sin(c->x / 1500);
    return 0.03 + 0.3 * bell(y - face, 6);
}

/* The level at depth y. `light` is the share that has come this far. */
static double tissue_level(const eye *e, const column *c, double y, double *light, int *fluid) {
    const double *edges = c->edges;
    if (y < edges[0])
        return vitreous_level(e, c, y);
    if (c->disc >= 0)
        return trait(e, 22, 0.4, 0.55) * 1.5 * exp(-(y - edges[0]) / trait(e, 80, 350, 600)) *
               (1 + 0.3 * texture(e, 11, c->x / 90, y / 160, c->z / 90));
    if (y < edges[LAYERS] && y >= edges[LAYERS] - c->lift) {
        const double filling =
            trait(e, 81, 0.35, 0.52) * (1 + 0.15 * texture(e, 12, c->x / 50, y / 25, c->z / 50));
        *fluid = UNDER_PIGMENT;
        *light *= exp(-e->step[1] / 900);
        return y > edges[LAYERS] - 9 ? trait(e, 82, 0.45, 0.68) : filling + (0.1 - filling) * c->serous;
    }
    if (y >= edges[LAYERS]) {
        const double below = y - edges[LAYERS],
                     lumen = below < 400 ? texture(e, 6, c->x / 130, y / 70, c->z / 130) : 0;
        return trait(e, 21, 0.35, 0.6) * exp(-below / 420) * (1 + 0.45 * lumen * ramp(below, 15, 60));
    }
    int layer = 0;
    while (y >= edges[layer + 1])
        layer++;
    const double down = y - edges[layer],
                 part = down / (edges[layer + 1] - edges[layer] - (layer == RPE ? c->lift : 0));
    *fluid = layer == OS && c->fluid > 8 && down > 34 ? UNDER_RETINA : DRY;
    const double plexiform = trait(e, 22, 0.4, 0.55), nuclear = plexiform * trait(e, 23, 0.5, 0.66);
    const double intact = 1 - trait(e, 24, 0, 0.9) * ramp(c->swelling, 0.3, 0.9);
    /* Henle's fibres shine on the side where the beam meets them squarely. */
    const double henle = fmax(trait(e, 34, -0.14, 0.14) * c->x / 700 * bell(hypot(c->x, c->z), 1300), 0);
    const double levels[LAYERS] = {
        plexiform * (1.2 + trait(e, 39, 0.15, 0.5) * ramp(edges[1] - edges[0], 10, 50)),
        plexiform * (trait(e, 25, 0.8, 0.95) + (1 - trait(e, 25, 0.8, 0.95)) * ramp(part, 0.45, 0.6)),
        plexiform * trait(e, 26, 0.66, 0.8),
        plexiform * trait(e, 27, 0.88, 1.02) * (1 - 0.12 * ramp(part, 0.5, 1)),
        nuclear + 0.12 * intact * bell(edges[OS] - 23 - y, 5) + henle * (1 - ramp(part, 0.15, 0.4)),
        *fluid ? 0.14 : 0.36 + (down < 14 ? trait(e, 28, 0.3, 0.55) * intact : 0.08),
        trait(e, 29, 0.72, 0.9) * (1 - trait(e, 30, 0, 0.25) * bell(part - 0.48, 0.15)),
    };
    double level =
        levels[layer] * (1 + trait(e, 35, 0.06, 0.18) * texture(e, 7, c->x / 45, y / 16, c->z / 45));
    if (layer < OS && c->swelling > 0.03) /* swollen layers lose their contrast */
        level += (0.8 * plexiform * (1 + 0.4 * texture(e, 9, c->x / 160, y / 50, c->z / 160)) - level) *
                 trait(e, 36, 0.2, 0.7) * fmin(c->swelling, 1);
    if (fabs(y - fmax(edges[1], edges[0] + c->vessel / 2 + 8)) < c->vessel / 2) {
        level = plexiform * 1.3;
        *light *= exp(-e->step[1] / 150);
    }
    *light *= exp(-c->swelling * e->step[1] / 2500);
    return c->swelling > 0.03 ? with_oedema(e, c, layer, y, level, light, fluid) : level;
}

/* The mean of several exponential variables, by Wilson and Hilferty's cube of a normal one. */
static double speckle(const eye *e, u64 place) {
    const u64 bits = mv_random_bits(~e->seed, place);
    double normal = -2;
    for (int i = 0; i < 4; i++)
        normal += (double)(bits >> 16 * i & 0xFFFF) / 65536;
    const double variance = 1 / (9.0 * (double)e->options[AVERAGES].integer);
    const double root = fmax(1 - variance + normal * sqrt(3 * variance), 0);
    return root * root * root;
}

static u8 displayed(const eye *e, double level, u64 place) {
    const double noise = e->options[DISPLAY].integer ? 6e-3 : 3e-3;
    const double power = (level * level * level * level + noise) * speckle(e, place);
    const double shown = e->options[DISPLAY].integer ? 0.17 + 0.11 * log(power / noise + 1e-9)
                                                     : sqrt(sqrt(fmax(power - noise, 0)));
    return (u8)lround(255 * fmin(fmax(shown * e->options[GAIN].number, 0), 1));
}

/* What exporting adds. Positions are shares of the picture. */
static u8 exported(const eye *e, double x, double y, u8 value) {
    const bool padded = y < trait(e, 31, 0.1, 0.3) * (0.9 - x) ||
                        1 - y < trait(e, 32, 0.1, 0.3) * (x + 0.1) || x < 0.03 * (y - 0.2);
    if (padded && e->options[PADDING].integer)
        value = e->options[PADDING].integer == 1 ? 255 : 0;
    const bool bar =
        (fabs(x - 0.03) < 0.003 && fabs(y - 0.9) < 0.05) || (fabs(x - 0.05) < 0.02 && fabs(y - 0.95) < 0.004);
    const bool logo = fabs(x - 0.9) < 0.07 && fabs(y - 0.1) < 0.035 && fmod(x, 0.02) < 0.014;
    return e->options[ICONS].integer && (bar || logo) ? 255 : value;
}

static mivox_status draw_column(void *shared, int64_t item, int worker) {
    (void)worker;
    const eye *e = shared;
    const i64 width = e->size[0], height = e->size[1], x = item % width, z = item / width;
    const column c = lay_column(e, x, z);
    for (int edge = 0; edge <= LAYERS; edge++)
        e->truth[edge * width * e->size[2] + item] =
            c.edges[0] < 0 || c.edges[LAYERS] > DEPTH || c.disc >= 0 || (c.is_hole && edge < RPE)
                ? NAN
                : (f32)(c.edges[edge] / e->step[1]);

    double levels[MOST_SIDE], weights[9], total = 0, light = 1 - 0.25 * bell(fabs(c.x) - 3200, 1200);
    for (i64 y = 0; y < height; y++) {
        int fluid = DRY;
        const double level = tissue_level(e, &c, ((double)y + 0.5) * e->step[1], &light, &fluid);
        levels[y] = level * light;
        e->pixels[(z * height + y) * width + x] = (u8)fluid;
    }
    if (e->options[DISPLAY].integer == FLUID)
        return MIVOX_OK;
    for (int i = -4; i <= 4; i++)
        total += weights[i + 4] = bell(i * e->step[1], trait(e, 33, 4.5, 7.5));
    for (i64 y = 0; y < height; y++) {
        double level = 0;
        for (int i = -4; i <= 4; i++)
            level += weights[i + 4] * levels[mv_clamp(y + i, 0, height - 1)];
        const i64 place = (z * height + y) * width + x;
        const u8 value = displayed(e, level / total, (u64)place);
        e->pixels[place] = exported(e, (double)x / (double)width, (double)y / (double)height, value);
    }
    return MIVOX_OK;
}

static mivox_status lay_grid(eye *e, mivox_geometry *geometry) {
    const mv_value *size = &e->options[SIZE];
    if (size->lengths.count < 2 || size->lengths.physical ||
        (e->circle && size->given && size->lengths.count > 2))
        return mv_fail(MIVOX_ERROR_ARGUMENT, "size counts voxels, as in 768x496%s, not '%s'",
                       e->circle ? "" : " or 512x496x49", size->text);
    *geometry = mv_geometry(e->circle ? 2 : size->lengths.count, 1, 1, 1);
    geometry->spacing_known = 1;
    for (int axis = 0; axis < 3; axis++) {
        e->size[axis] = geometry->size[axis] =
            axis < geometry->dimensions ? (i64)size->lengths.along[axis] : 1;
        const double extent = axis == 1 ? DEPTH : e->circle ? CIRCLE : FIELD;
        e->step[axis] = extent / (double)(axis == 2 ? mv_max(e->size[2] - 1, 1) : e->size[axis]);
        geometry->spacing[axis] = axis < geometry->dimensions ? e->step[axis] / 1000 : 1;
    }
    return MIVOX_OK;
}

static mivox_status draw(mivox_context *context, eye *e, mivox_image **image, mivox_image **truth) {
    mivox_geometry geometry;
    MV_TRY(lay_grid(e, &geometry));
    const mivox_geometry maps = mv_geometry(3, e->size[0], e->size[2], LAYERS + 1);
    MV_TRY(mv_image_allocate(MIVOX_U8, &geometry, image, (void **)&e->pixels));
    MV_TRY(mv_image_allocate(MIVOX_F32, &maps, truth, (void **)&e->truth));
    MV_TRY(mivox_image_set_property(*image, "modality", "OPT"));
    MV_TRY(mivox_image_set_property(*image, "eye", "right"));
    MV_TRY(mivox_image_set_property(*image, "pattern", e->options[PATTERN].text));
    MV_TRY(mivox_image_set_property(*image, "first-bscan", "inferior"));
    return mv_parallel_reporting(context, "drawing a retina", 0, 1, e->size[0] * e->size[2], draw_column, e);
}

mivox_status mivox_phantom_retina(mivox_context *context, const mivox_options *options, mivox_image **image,
                                  mivox_image **boundaries) {
    static const char *const patterns[] = {"raster", "circle", NULL};
    static const char *const conditions[] = {"healthy", "oedema", "drusen",   "detachment",
                                             "hole",    "disc",   "traction", NULL};
    static const char *const displays[] = {"root", "log", "fluid", NULL};
    static const char *const paddings[] = {"none", "white", "black", NULL};
    static const mv_param params[PARAM_COUNT + 1] = {
        [SIZE] = {"size", MV_PARAM_LENGTHS, .fallback = "512x496x49", .low = 1, .high = MOST_SIDE},
        [PATTERN] = {"pattern", MV_PARAM_CHOICE, .fallback = "raster", .choices = patterns},
        [CONDITION] = {"condition", MV_PARAM_CHOICE, .fallback = "healthy", .choices = conditions},
        [AVERAGES] = {"averages", MV_PARAM_INTEGER, .fallback = "9", .low = 1, .high = 1000},
        [DISPLAY] = {"display", MV_PARAM_CHOICE, .fallback = "root", .choices = displays},
        [GAIN] = {"gain", MV_PARAM_NUMBER, .fallback = "1", .low = 0.05, .high = 10},
        [TILT] = {"tilt", MV_PARAM_NUMBER, .fallback = "0", .low = -45, .high = 45},
        [PADDING] = {"padding", MV_PARAM_CHOICE, .fallback = "none", .choices = paddings},
        [ICONS] = {"icons", MV_PARAM_FLAG, .fallback = "0"},
        [SEED] = {"seed", MV_PARAM_INTEGER, .fallback = "1"},
    };
    MV_REQUIRE(context);
    MV_REQUIRE(image);
    eye e = {0};
    MV_TRY(mv_params_parse(params, options, e.options));
    e.circle = e.options[PATTERN].integer;
    e.condition = (int)e.options[CONDITION].integer;
    if (e.circle && (e.condition == HOLE || e.condition == DISC))
        return mv_fail(MIVOX_ERROR_ARGUMENT, "a circle crosses no %s", conditions[e.condition]);
    e.seed = mv_scramble((u64)e.options[SEED].integer);
    mivox_image *scan = NULL, *truth = NULL;
    const mivox_status status = draw(context, &e, &scan, &truth);
    *image = status ? NULL : mivox_image_retain(scan);
    if (boundaries)
        *boundaries = status ? NULL : mivox_image_retain(truth);
    mivox_image_release(scan);
    mivox_image_release(truth);
    return status;
}
