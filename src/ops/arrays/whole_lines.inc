/* Smoothing of 8- and 16-bit integers along one axis, with AVX2. A sum is first taken in f32. Where its error
 * could move it past a whole number, it is taken again as line_formulas.h has it. */
enum { MOST_TAPS = 129, AT_ONCE = 4, STEP = 8 * AT_ONCE, PATIENCE = 8 };
enum { STRIP = 512, STRIP_PITCH = STRIP + 16, LONGEST_ROW = 4096 };

typedef struct smoothing {
    const u8 *in;
    u8 *out;
    int type;
    mivox_array_line line;
    const double *weights;
    f32 narrow[MOST_TAPS / 2 + 1];
    f32 error; /* for each unit of the greatest magnitude */
    int64_t strips, parts, height, rows;
    f32 *room;
    int64_t room_each;
} smoothing;

#define EACH_VECTOR(v)                                                                                       \
    MV_UNROLL                                                                                                \
    for (int64_t v = 0; v < AT_ONCE; v++)
#define EIGHT(k, v) _mm256_loadu_ps(taps[k] + i + 8 * (v))
#define PAIR(k, v) (EIGHT(k, v) + EIGHT(2 * middle - (k), v))
#define HALF(values, half) _mm256_cvtps_pd(_mm256_extractf128_ps(values, half))

MV_INLINE void exact_sums(const smoothing *job, const f32 *const *taps, int64_t i, __m256i *wholes) {
    const int middle = job->line.size / 2;
    __m256d low[AT_ONCE], high[AT_ONCE];
    EACH_VECTOR(v) {
        low[v] = HALF(EIGHT(middle, v), 0) * job->weights[middle];
        high[v] = HALF(EIGHT(middle, v), 1) * job->weights[middle];
    }
    for (int k = 0; k < middle; k++)
        EACH_VECTOR(v) {
            low[v] += HALF(PAIR(k, v), 0) * job->weights[k];
            high[v] += HALF(PAIR(k, v), 1) * job->weights[k];
        }
    EACH_VECTOR(v) wholes[v] = _mm256_set_m128i(_mm256_cvttpd_epi32(high[v]), _mm256_cvttpd_epi32(low[v]));
}

/* Gives whether any is in doubt. */
MV_INLINE bool quick_sums(const smoothing *job, const f32 *const *taps, int64_t i, f32 error,
                          __m256i *wholes) {
    const int middle = job->line.size / 2;
    __m256 sums[AT_ONCE] = {0}, doubts = {0};
    for (int k = 0; k < middle; k++)
        EACH_VECTOR(v) sums[v] = _mm256_fmadd_ps(PAIR(k, v), _mm256_set1_ps(job->narrow[k]), sums[v]);
    EACH_VECTOR(v) {
        const __m256 sum = _mm256_fmadd_ps(EIGHT(middle, v), _mm256_set1_ps(job->narrow[middle]), sums[v]);
        const __m256 gap = sum - _mm256_round_ps(sum, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
        doubts = _mm256_or_ps(doubts, _mm256_fmsub_ps(gap, gap, _mm256_set1_ps(error * error)));
        wholes[v] = _mm256_cvttps_epi32(sum);
    }
    return _mm256_movemask_ps(doubts);
}

MV_INLINE void store_wholes(u8 *out, int type, int64_t first, const __m256i *wholes) {
    __m256i halves[2];
    for (int64_t k = 0; k < 2; k++)
        halves[k] =
            _mm256_permute4x64_epi64(type == MV_U16 ? _mm256_packus_epi32(wholes[2 * k], wholes[2 * k + 1])
                                                    : _mm256_packs_epi32(wholes[2 * k], wholes[2 * k + 1]),
                                     0xD8);
    if (type == MV_U8) {
        _mm256_storeu_si256((void *)(out + first),
                            _mm256_permute4x64_epi64(_mm256_packus_epi16(halves[0], halves[1]), 0xD8));
    } else {
        _mm256_storeu_si256((void *)(out + 2 * first), halves[0]);
        _mm256_storeu_si256((void *)(out + 2 * first + STEP), halves[1]);
    }
}

/* A flat region's sums are all in doubt, so after two doubts in a row the next few are not tried in f32. */
static void smooth(const smoothing *restrict job, const f32 *const *restrict taps, int64_t first,
                   int64_t count, int magnitude, int *doubts) {
    const f32 error = job->error * (f32)magnitude;
    int in_a_row = *doubts;
    for (int64_t next = 0; next < count; next += STEP) {
        const int64_t i = mv_min(next, count - STEP);
        __m256i wholes[AT_ONCE];
        if (in_a_row >= 2 || quick_sums(job, taps, i, error, wholes)) {
            exact_sums(job, taps, i, wholes);
            in_a_row = in_a_row % PATIENCE + 1;
        } else {
            in_a_row = 0;
        }
        store_wholes(job->out, job->type, first + i, wholes);
    }
    *doubts = in_a_row;
}

/* Gives the greatest magnitude, or a bound on it. */
MV_INLINE int widen_as(const u8 *from, int type, int64_t count, f32 *to) {
    __m256i most = {0};
    for (int64_t next = 0; next < count; next += 16) {
        const int64_t i = mv_min(next, count - 16);
        for (int64_t k = i; k < i + 16; k += 8)
            _mm256_storeu_ps(
                to + k,
                _mm256_cvtepi32_ps(
                    type == MV_U8    ? _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)(from + k)))
                    : type == MV_U16 ? _mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)(from + 2 * k)))
                                     : _mm256_cvtepi16_epi32(_mm_loadu_si128((const void *)(from + 2 * k)))));
        if (type != MV_U8) {
            const __m256i values = _mm256_loadu_si256((const void *)(from + 2 * i));
            most = _mm256_max_epu16(most, type == MV_U16 ? values : _mm256_abs_epi16(values));
        }
    }
    const __m128i both = _mm_max_epu16(_mm256_castsi256_si128(most), _mm256_extracti128_si256(most, 1));
    return type == MV_U8 ? UINT8_MAX : (u16)~_mm_cvtsi128_si32(_mm_minpos_epu16(~both));
}

static int widen(const smoothing *job, int64_t first, int64_t count, f32 *to) {
    return job->type == MV_U8    ? widen_as(job->in + first, MV_U8, count, to)
           : job->type == MV_U16 ? widen_as(job->in + 2 * first, MV_U16, count, to)
                                 : widen_as(job->in + 2 * first, MV_I16, count, to);
}

/* Along x. A row is widened a turn ahead, as its stores must settle before loads that straddle them. */
static mivox_status smooth_rows(void *shared, int64_t item, int worker) {
    const smoothing *job = shared;
    const mivox_array_line *line = &job->line;
    const int length = line->length, before = line->before, edges = line->size - 1;
    const int64_t first = item * job->height, end = mv_min(first + job->height, job->rows);
    f32 *rows[2] = {job->room + worker * job->room_each,
                    job->room + worker * job->room_each + job->room_each / 2};
    const f32 *taps[2][MOST_TAPS] = {{0}};
    int sources[MOST_TAPS], most = (int)fabs(line->value), doubts = 0;
    for (int k = 0; k <= edges; k++) {
        sources[k] = mv_array_index((k < before ? k : k + length) - before, length, line->border);
        taps[0][k] = rows[0] + k;
        taps[1][k] = rows[1] + k;
    }
    for (int64_t row = first; row <= end; row++) {
        f32 *own = rows[row % 2];
        if (row < end)
            most = (int)mv_max(most, widen(job, row * length, length, own + before));
        for (int k = 0; k < edges && row < end; k++)
            own[k < before ? k : k + length] = sources[k] < 0 ? (f32)line->value : own[before + sources[k]];
        if (row > first)
            smooth(job, taps[(row - 1) % 2], (row - 1) * length, length, most, &doubts);
    }
    return MIVOX_OK;
}

/* A strip goes through some places of the axis, with its window's rows in a ring. */
static mivox_status smooth_columns(void *shared, int64_t item, int worker) {
    const smoothing *job = shared;
    const mivox_array_line *line = &job->line;
    const int64_t bytes = job->type == MV_U8 ? 1 : 2, stride = line->stride, strip = item % job->strips;
    const int64_t x = strip * stride / job->strips, width = (strip + 1) * stride / job->strips - x;
    const int64_t start = item / (job->strips * job->parts) * stride * line->length + x;
    const int first = (int)(item / job->strips % job->parts * job->height), size = line->size;
    const int rows = (int)mv_min(job->height, line->length - first) + size - 1;
    f32 *ring[2 * MOST_TAPS] = {0}, *room = job->room + worker * job->room_each;
    for (int64_t k = 0; k < size; k++)
        ring[k] = ring[k + size] = room + k * STRIP_PITCH;
    for (int row = 0, slot = 0, most = (int)fabs(line->value), doubts = 0; row < rows; row++) {
        const int place = first + row - line->before,
                  source = mv_array_index(place, line->length, line->border);
        for (int64_t i = 0; job->strips > 1 && place >= 0 && place + 2 < line->length && i < width * bytes;
             i += 64)
            __builtin_prefetch(job->in + (start + (place + 2) * stride) * bytes + i);
        f32 *own = room + (int64_t)slot * STRIP_PITCH;
        if (source >= 0)
            most = (int)mv_max(most, widen(job, start + source * stride, width, own));
        for (int64_t i = 0; i < (source < 0 ? width : 0); i++)
            own[i] = (f32)line->value;
        slot = slot + 1 < size ? slot + 1 : 0;
        if (row >= size - 1)
            smooth(job, (const f32 *const *)ring + slot, start + (first + row - size + 1) * stride, width,
                   most, &doubts);
    }
    return MIVOX_OK;
}

/* False if the filter is not of this kind, whose results stay within the type. */
static bool plan_smoothing(const mv_elements *in, const mv_elements *out, const mivox_array_line *line,
                           const double *weights, smoothing *job) {
    const int type = in->type, middle = line->size / 2;
    const double value = line->border == MV_BORDER_CONSTANT ? line->value : 0;
    if ((type != MV_U8 && type != MV_U16 && type != MV_I16) || out->type != type ||
        line->reduction != MV_EVEN_SUM || line->size > MOST_TAPS || mv_element_count(in) < MV_WORTH_TUNING ||
        mv_narrowed(type, value) != value ||
        (line->stride > 1 ? line->stride < STEP : line->length < STEP || line->length > LONGEST_ROW))
        return false;
    *job = (smoothing){in->memory.host, out->memory.host, type, *line, weights, .error = 0};
    job->line.value = value;
    /* Each weight and each partial sum is rounded once. */
    double sum = 0, partial_sums = 0;
    for (int k = 0; k <= middle; k++) {
        if (!(weights[k] >= 0 && weights[k] <= 1))
            return false;
        job->narrow[k] = weights[k] > 1e-30 ? (f32)weights[k] : 0;
        sum += k < middle ? 2 * weights[k] : weights[k];
        partial_sums += sum;
    }
    job->error = (f32)((partial_sums + sum) * 0x1p-24 * 1.01 + 1e-12);
    return sum < 1 + 1e-9;
}

static mivox_status smooth_wholes(mv_scope *scope, smoothing *job, int64_t count) {
    const int64_t stride = job->line.stride, length = job->line.length, size = job->line.size;
    job->rows = count / length;
    job->strips = mv_ceil_div(stride, STRIP);
    job->height = stride == 1 ? 32768 / length : mv_max(65536 * job->strips / stride, 8 * size);
    job->parts = mv_ceil_div(length, job->height);
    job->room_each = stride == 1 ? 2 * mv_round_up(length + size, 16) : size * STRIP_PITCH;
    const int mark = mv_scope_mark(scope);
    job->room = mv_scope_alloc(scope, (size_t)(job->room_each * scope->context->threads) * sizeof(f32)).host;
    MV_TRY(mv_scope_status(scope));
    MV_TRY(stride == 1 ? mv_parallel(scope->context, mv_ceil_div(job->rows, job->height), smooth_rows, job)
                       : mv_parallel(scope->context, job->rows / stride * job->strips * job->parts,
                                     smooth_columns, job));
    mv_scope_rewind(scope, mark);
    return MIVOX_OK;
}
