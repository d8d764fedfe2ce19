/* JPEG-LS (ITU-T T.87), lossless and near-lossless. The capitals in comments are the standard's names. */
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "io/codecs/jpeg_stream.h"

enum { REGULAR_CONTEXTS = 365 };

/* J: the logarithm of the run that one bit stands for. */
static const u8 run_orders[32] = {0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2,  2,  3,  3,  3,  3,
                                  4, 4, 5, 5, 6, 6, 7, 7, 8, 9, 10, 11, 12, 13, 14, 15};

typedef struct statistics {
    i64 magnitude;               /* A */
    int bias, correction, count; /* B, or Nn for a run's end; C; N */
} statistics;

typedef struct decoder {
    mv_jpeg_bits in;
    int highest, near, range, range_bits, limit, reset, thresholds[3];
    statistics contexts[REGULAR_CONTEXTS + 2];
    int run_index[MV_JPEG_CHANNELS];
} decoder;

static int bits_for(int count) {
    return count > 1 ? 32 - __builtin_clz((unsigned)count - 1) : 0;
}

static bool set_parameters(decoder *work, const mv_jpeg_stream *stream) {
    static const int basic[3] = {3, 7, 21};
    const int highest = stream->presets[0] ? stream->presets[0] : (1 << stream->precision) - 1;
    const int near = stream->scan_parameters[0], bits = (int)mv_max(2, bits_for(highest + 1));
    work->highest = highest;
    work->near = near;
    work->range = (highest + 2 * near) / (2 * near + 1) + 1;
    work->range_bits = bits_for(work->range);
    work->limit = 2 * (bits + (int)mv_max(8, bits));
    work->reset = stream->presets[4] ? stream->presets[4] : 64;
    for (int i = 0, least = near + 1; i < 3; least = work->thresholds[i++]) {
        const int widening = (3 + 2 * i) * near;
        const int usual =
            highest >= 128 ? (int)(mv_min(highest, 4095) + 128) / 256 * (basic[i] - 2 - i) + 2 + i + widening
                           : (int)mv_max(2 + i, basic[i] / (256 / (highest + 1)) + widening);
        work->thresholds[i] = stream->presets[1 + i]             ? stream->presets[1 + i]
                              : usual > highest || usual < least ? least
                                                                 : usual;
    }
    return near <= highest / 2 && work->reset >= 3;
}

static void forget(decoder *work) {
    for (size_t i = 0; i < MV_COUNT(work->contexts); i++)
        work->contexts[i] = (statistics){.magnitude = mv_max(2, (work->range + 32) / 64), .count = 1};
    memset(work->run_index, 0, sizeof work->run_index);
}

static inline int quantise(const decoder *work, int gradient) {
    const int size = abs(gradient);
    const int level = (size > work->near) + (size >= work->thresholds[0]) + (size >= work->thresholds[1]) +
                      (size >= work->thresholds[2]);
    return gradient < 0 ? -level : level;
}

static inline int context_at(const decoder *work, const int *above, const int *row) {
    return 81 * quantise(work, above[1] - above[0]) + 9 * quantise(work, above[0] - above[-1]) +
           quantise(work, above[-1] - row[-1]);
}

static inline int golomb_order(i64 count, i64 magnitude) {
    int order = 0;
    while (count << order < magnitude && order < 20)
        order++;
    return order;
}

static inline int next_golomb(decoder *work, int order, int limit) {
    mv_jpeg_bits *in = &work->in;
    int zeros = 0;
    for (mv_jpeg_refill(in, true); in->bits >> 40 == 0; mv_jpeg_refill(in, true)) {
        mv_jpeg_take(in, 24);
        if ((zeros += 24) > 64) {
            in->damaged = true;
            return 0;
        }
    }
    const int more = __builtin_clzll(in->bits);
    mv_jpeg_take(in, more + 1);
    zeros += more;
    mv_jpeg_refill(in, true);
    const int value = zeros < limit - work->range_bits - 1 ? zeros << order | (int)mv_jpeg_take(in, order)
                                                           : (int)mv_jpeg_take(in, work->range_bits) + 1;
    in->damaged |= value > 2 * work->range;
    return in->damaged ? 0 : value;
}

static inline int reconstruct(const decoder *work, int predicted, int error) {
    const int step = 2 * work->near + 1;
    int value = predicted + error * step;
    if (value < -work->near)
        value += work->range * step;
    else if (value > work->highest + work->near)
        value -= work->range * step;
    return (int)mv_clamp(value, 0, work->highest);
}

static inline void learn(const decoder *work, statistics *context, int error) {
    context->bias += error * (2 * work->near + 1);
    context->magnitude += abs(error);
    if (context->count == work->reset) {
        context->magnitude >>= 1;
        context->bias >>= 1;
        context->count >>= 1;
    }
    const int count = ++context->count;
    if (context->bias <= -count) {
        context->bias = (int)mv_max(context->bias + count, 1 - count);
        context->correction -= context->correction > -128;
    } else if (context->bias > 0) {
        context->bias = (int)mv_min(context->bias - count, 0);
        context->correction += context->correction < 127;
    }
}

static inline int regular_sample(decoder *work, int signed_context, const int *above, const int *row) {
    const int sign = signed_context < 0 ? -1 : 1, left = row[-1];
    statistics *context = &work->contexts[abs(signed_context)];
    const i64 median = mv_clamp(left + above[0] - above[-1], mv_min(left, above[0]), mv_max(left, above[0]));
    const int predicted = (int)mv_clamp(median + sign * context->correction, 0, work->highest);
    const int order = golomb_order(context->count, context->magnitude);
    const int mapped = next_golomb(work, order, work->limit) ^
                       (work->near == 0 && order == 0 && 2 * context->bias <= -context->count);
    const int error = mapped & 1 ? -(mapped + 1) / 2 : mapped / 2;
    learn(work, context, error);
    return reconstruct(work, predicted, sign * error);
}

/* `level` is RItype: whether the samples to the left and above are alike. */
static int sample_after_run(decoder *work, int run_index, int level, int left, int above) {
    statistics *context = &work->contexts[REGULAR_CONTEXTS + level];
    const int order = golomb_order(context->count, context->magnitude + (level ? context->count >> 1 : 0));
    const int mapped = next_golomb(work, order, work->limit - run_orders[run_index] - 1);
    const int size = (mapped + level + 1) / 2;
    const bool negative = ((mapped + level) & 1) == (order != 0 || 2 * context->bias >= context->count);
    const int error = negative ? -size : size;
    context->bias += error < 0;
    context->magnitude += (mapped + 1 - level) >> 1;
    if (context->count == work->reset) {
        context->magnitude >>= 1;
        context->bias >>= 1;
        context->count >>= 1;
    }
    context->count++;
    return level ? reconstruct(work, left, error) : reconstruct(work, above, left > above ? -error : error);
}

static i64 run_length(decoder *work, int *run_index, i64 room) {
    for (i64 length = 0; length < room;) {
        mv_jpeg_refill(&work->in, true);
        if (!mv_jpeg_take(&work->in, 1)) {
            length += mv_jpeg_take(&work->in, run_orders[*run_index]);
            work->in.damaged |= length >= room;
            return mv_min(length, room);
        }
        length += 1 << run_orders[*run_index];
        *run_index += length <= room && *run_index < 31;
    }
    return room;
}

/* Decodes `count` channels sample by sample. Their rows lie `pitch` apart, with a sample to spare at each
 * end. */
static inline __attribute__((always_inline)) void decode_row(decoder *work, int *run_index, int count,
                                                             i64 width, int *above, int *row) {
    const i64 pitch = width + 2;
    for (i64 start = 0; start < count * pitch; start += pitch) {
        above[start + width] = above[start + width - 1];
        row[start - 1] = above[start];
    }
    for (i64 x = 0; x < width; x++) {
        int contexts[MV_JPEG_CHANNELS], busy = 0;
        for (int i = 0; i < count; i++)
            busy |= contexts[i] = context_at(work, above + i * pitch + x, row + i * pitch + x);
        if (busy) {
            for (int i = 0; i < count; i++)
                row[i * pitch + x] =
                    regular_sample(work, contexts[i], above + i * pitch + x, row + i * pitch + x);
            continue;
        }
        for (const i64 end = x + run_length(work, run_index, width - x); x < end; x++)
            for (i64 at = x; at < count * pitch; at += pitch)
                row[at] = row[at - 1];
        for (i64 at = x; x < width && at < count * pitch; at += pitch) {
            const int level = count == 1 && abs(row[at - 1] - above[at]) <= work->near;
            row[at] = sample_after_run(work, *run_index, level, row[at - 1], above[at]);
        }
        if (x < width && *run_index)
            --*run_index;
    }
}

static void decode_rows(decoder *work, const mv_jpeg_stream *stream, int *rows) {
    const mv_picture *picture = stream->picture;
    const int count = stream->scan_channel_count;
    const i64 width = picture->width, pitch = width + 2;
    for (i64 y = 0; y < picture->height && !mv_jpeg_failed(&work->in); y++) {
        if (y == 0 || (stream->restart_interval && y % stream->restart_interval == 0)) {
            work->in.damaged = y > 0 && !mv_jpeg_restart(&work->in);
            forget(work);
            memset(rows, 0, (size_t)(2 * count * pitch) * sizeof *rows);
        }
        int *row = rows + y % 2 * count * pitch + 1, *above = rows + (y + 1) % 2 * count * pitch + 1;
        if (count > 1 && stream->scan_parameters[1] == 2)
            decode_row(work, work->run_index, count, width, above, row);
        else
            for (int i = 0; i < count; i++)
                decode_row(work, &work->run_index[i], 1, width, above + i * pitch, row + i * pitch);
        for (int i = 0; i < count; i++)
            for (i64 x = 0; x < width; x++)
                mv_picture_store(picture, (y * width + x) * picture->channels + stream->scan_channels[i],
                                 row[i * pitch + x] << stream->scan_parameters[2]);
    }
}

mivox_status mv_jpeg_ls_scan(mv_jpeg_stream *stream) {
    if (stream->scan_tables[0])
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "mivox cannot read JPEG-LS with a mapping table");
    decoder work = {.in = {.at = stream->at, .end = stream->end}};
    if (!set_parameters(&work, stream))
        return mv_fail_jpeg();
    int *rows =
        malloc((size_t)(2 * stream->scan_channel_count * (stream->picture->width + 2)) * sizeof *rows);
    if (!rows)
        return mv_fail_memory();
    decode_rows(&work, stream, rows);
    free(rows);
    stream->at = work.in.at;
    return mv_jpeg_failed(&work.in) ? mv_fail_jpeg() : MIVOX_OK;
}
