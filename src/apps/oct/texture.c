/* Each layer's reflectivity and texture. */
#include <math.h>
#include <stdlib.h>

#include "apps/oct/measures.h"
#include "core/parallel.h"

enum { COARSE_LEVELS = 32 };

typedef struct counts {
    i64 levels[256];
    i64 steps[COARSE_LEVELS]; /* between a pixel and the next A-scan's */
} counts;

typedef struct counting {
    const mivox_oct *oct;
    const u8 *labels;
    counts (*by_worker)[MV_TOTAL];
} counting;

static mivox_status count_bscan(void *shared, int64_t bscan, int worker) {
    const counting *work = shared;
    const i64 width = work->oct->size[0], height = work->oct->size[1];
    for (i64 row = bscan * height; row < (bscan + 1) * height; row++) {
        const u8 *labels = work->labels + row * width, *pixels = work->oct->pixels + row * width;
        for (i64 x = 0; x < width; x++) {
            if (!labels[x])
                continue;
            counts *layer = &work->by_worker[worker][labels[x] - 1];
            layer->levels[pixels[x]]++;
            if (x + 1 < width && labels[x + 1] == labels[x])
                layer->steps[abs(pixels[x] / 8 - pixels[x + 1] / 8)]++;
        }
    }
    return MIVOX_OK;
}

static void add_counts(counts *to, const counts *from) {
    for (int level = 0; level < 256; level++)
        to->levels[level] += from->levels[level];
    for (int step = 0; step < COARSE_LEVELS; step++)
        to->steps[step] += from->steps[step];
}

static mv_oct_texture describe(const counts *layer) {
    double pixels = 0, pairs = 0, sum = 0, squares = 0, information = 0, contrast = 0, homogeneity = 0;
    for (int level = 0; level < 256; level++) {
        const double count = (double)layer->levels[level];
        pixels += count;
        sum += count * level;
        squares += count * level * level;
        information += count > 0 ? count * log2(count) : 0;
    }
    for (int step = 0; step < COARSE_LEVELS; step++) {
        pairs += (double)layer->steps[step];
        contrast += (double)layer->steps[step] * step * step;
        homogeneity += (double)layer->steps[step] / (1 + step * step);
    }
    pixels = pixels > 0 ? pixels : NAN;
    pairs = pairs > 0 ? pairs : NAN;
    return (mv_oct_texture){.mean = sum / pixels,
                            .deviation = sqrt(fabs(squares - sum * sum / pixels) / pixels),
                            .contrast = contrast / pairs,
                            .homogeneity = homogeneity / pairs,
                            .entropy = log2(pixels) - information / pixels};
}

mivox_status mv_oct_measure_textures(const mivox_context *context, const mivox_oct *oct, const u8 *labels,
                                     mv_oct_texture textures[MV_LAYERS]) {
    counting work = {oct, labels, calloc((size_t)context->threads, sizeof *work.by_worker)};
    if (!work.by_worker)
        return mv_fail_memory();
    const mivox_status status = mv_parallel(context, oct->size[2], count_bscan, &work);
    counts total = {0};
    for (int layer = 0; layer < MV_TOTAL; layer++) {
        for (int worker = 1; worker < context->threads; worker++)
            add_counts(&work.by_worker[0][layer], &work.by_worker[worker][layer]);
        add_counts(&total, &work.by_worker[0][layer]);
        textures[layer] = describe(&work.by_worker[0][layer]);
    }
    textures[MV_TOTAL] = describe(&total);
    for (int layer = 0; layer < MV_LAYERS; layer++)
        textures[layer].relative = textures[layer].mean / textures[MV_RPE].mean;
    free(work.by_worker);
    return status;
}
