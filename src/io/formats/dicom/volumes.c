/* Which of the frames at each position make a volume, in what order, and how far apart in time.
 *
 * Frames are matched by what they say they are. Only those that say the same are matched by when they were
 * made, and then by the counters that this series keeps well. */
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "io/formats/dicom/series.h"

enum { FIRST_UNORDERED = MV_KEY_B_NUMBER, FIRST_COUNTER = MV_KEY_TRIGGER };
enum { SHORTEST_PHASE_MS = 10, DAY = 86400 };

typedef struct key_list {
    int keys[MV_KEY_COUNT], count;
} key_list;

typedef struct grouping grouping;

typedef struct member {
    mv_slice slice;
    const grouping *group;
    double keys[MV_KEY_COUNT]; /* with values that are nearly equal made equal */
    i64 rank;                  /* in the order of acquisition */
} member;

struct grouping {
    member *members; /* position after position */
    i64 positions, volumes;
    key_list identity, counters, order;
};

static void add_key(key_list *list, int key) {
    list->keys[list->count++] = key;
}

static key_list joined(key_list first, const key_list *second) {
    for (int i = 0; i < second->count; i++)
        add_key(&first, second->keys[i]);
    return first;
}

/* The first key of the list in which two frames differ, or -1. */
static int first_difference(const key_list *list, const member *a, const member *b) {
    for (int i = 0; i < list->count; i++)
        if (a->keys[list->keys[i]] != b->keys[list->keys[i]])
            return list->keys[i];
    return -1;
}

static int compare_members(const void *first, const void *second) {
    const member *a = first, *b = second;
    const int key = first_difference(&a->group->order, a, b);
    if (key >= 0)
        return mv_compare_numbers(a->keys[key], b->keys[key]);
    if (a->slice.file != b->slice.file)
        return a->slice.file > b->slice.file ? 1 : -1;
    return mv_compare_numbers((double)mv_frame_number(&a->slice), (double)mv_frame_number(&b->slice));
}

static void sort_positions(grouping *group, key_list order) {
    group->order = order;
    for (i64 position = 0; position < group->positions; position++)
        qsort(group->members + position * group->volumes, (size_t)group->volumes, sizeof(member),
              compare_members);
}

/* A frame that differs in one of the keys from its volume's frame at the first position, or NULL. */
static const member *find_misfit(const grouping *group, const key_list *keys) {
    for (i64 i = group->volumes; i < group->positions * group->volumes; i++)
        if (first_difference(keys, &group->members[i % group->volumes], &group->members[i]) >= 0)
            return &group->members[i];
    return NULL;
}

static bool is_gradient(int key) {
    return key >= MV_KEY_GRADIENT_X && key <= MV_KEY_GRADIENT_Z;
}

/* Whether every slice of a volume must have the same value, even if the series has no other. */
static bool is_binding(int key) {
    return key <= MV_KEY_ECHO_NUMBER || key == MV_KEY_B_VALUE || is_gradient(key);
}

static double tolerance_of(int key, double value) {
    return key == MV_KEY_B_VALUE ? 0.5 + 0.01 * value
           : is_gradient(key)    ? 2e-3
           : key == MV_KEY_ECHO  ? 0.01
                                 : 0;
}

static void merge_near_values(grouping *group, int key, double *sorted_room) {
    const i64 count = group->positions * group->volumes;
    double *sorted = sorted_room, *merged = sorted_room + count;
    for (i64 i = 0; i < count; i++)
        sorted[i] = group->members[i].keys[key];
    qsort(sorted, (size_t)count, sizeof *sorted, mv_compare_doubles);
    for (i64 i = 0; i < count; i++)
        merged[i] =
            i && sorted[i] - sorted[i - 1] <= tolerance_of(key, sorted[i]) ? merged[i - 1] : sorted[i];
    for (i64 i = 0; i < count; i++) {
        double *own = &group->members[i].keys[key];
        *own = merged[(double *)bsearch(own, sorted, (size_t)count, sizeof *sorted, mv_compare_doubles) -
                      sorted];
    }
}

static bool varies_at_a_position(const grouping *group, int key) {
    for (i64 i = 0; i < group->positions * group->volumes; i++)
        if (i % group->volumes && group->members[i].keys[key] != group->members[i - 1].keys[key])
            return true;
    return false;
}

/* Whether some value is at every position. An index that counts slices as well as volumes has none. */
static bool has_common_value(grouping *group, int key) {
    sort_positions(group, (key_list){{key}, 1});
    for (const member *tried = group->members; tried < group->members + group->volumes; tried++) {
        bool found = true;
        for (i64 position = 1; found && position < group->positions; position++) {
            const member *at = group->members + position * group->volumes;
            for (i64 span = group->volumes; span > 1; span -= span / 2)
                at += at[span / 2].keys[key] <= tried->keys[key] ? span / 2 : 0;
            found = at->keys[key] == tried->keys[key];
        }
        if (found)
            return true;
    }
    return false;
}

static const char *name_of_key(int key) {
    static const char *const names[FIRST_COUNTER] = {[MV_KEY_PART] = "complex part",
                                                     [MV_KEY_ECHO] = "echo time",
                                                     [MV_KEY_ECHO_NUMBER] = "echo",
                                                     [MV_KEY_TEMPORAL] = "temporal position",
                                                     [MV_KEY_CARDIAC_PHASE] = "cardiac phase",
                                                     [MV_KEY_DIFFUSION_ORDER] = "diffusion weighting",
                                                     [MV_KEY_B_NUMBER] = "b-value",
                                                     [MV_KEY_GRADIENT_NUMBER] = "diffusion direction",
                                                     [MV_KEY_B_VALUE] = "b-value",
                                                     [MV_KEY_INVERSION] = "inversion time",
                                                     [MV_KEY_FLIP_ANGLE] = "flip angle",
                                                     [MV_KEY_SPIN_LABEL] = "spin labelling",
                                                     [MV_KEY_TYPE] = "image type"};
    return is_gradient(key) ? "diffusion direction" : names[key] ? names[key] : "frame index";
}

static mivox_status refuse_mixture(const member *a, const member *b, int key) {
    return mv_fail(
        MIVOX_ERROR_DATA,
        "the slices do not make whole volumes: %s and %s would be in one, but differ in %s. Export the "
        "series again, or move the stray files out",
        mv_name_of(&a->slice).text, mv_name_of(&b->slice).text, name_of_key(key));
}

/* Scanners adjust an echo time a little from one slab to the next. */
static mivox_status check_one_value(const grouping *group, int key) {
    const member *first = group->members;
    for (const member *other = first; other < first + group->positions * group->volumes; other++) {
        const double a = first->keys[key], b = other->keys[key];
        const bool is_stated = key == MV_KEY_PART || key == MV_KEY_B_VALUE || (a != 0 && b != 0);
        if (is_stated && fabs(a - b) > 0.2 * fmax(fabs(a), fabs(b)) + 0.05)
            return refuse_mixture(first, other, key);
    }
    return MIVOX_OK;
}

static mivox_status choose_identity(grouping *group, double *room) {
    for (int key = 0; key < FIRST_COUNTER; key++) {
        if (key == MV_KEY_ECHO && varies_at_a_position(group, MV_KEY_ECHO_NUMBER))
            continue; /* the numbers say it exactly */
        if (tolerance_of(key, 0) > 0)
            merge_near_values(group, key, room);
        if (varies_at_a_position(group, key))
            add_key(is_binding(key) || has_common_value(group, key) ? &group->identity : &group->counters,
                    key);
        else if (is_binding(key))
            MV_TRY(check_one_value(group, key));
    }
    return MIVOX_OK;
}

/* Whether, among frames that agree in `same`, the trigger time steps through phases and does not just jitter.
 */
static bool trigger_counts_phases(const grouping *group, const key_list *same) {
    double least = INFINITY, sum = 0, count = 0;
    for (i64 i = 0; i < group->positions * group->volumes; i++) {
        const member *own = &group->members[i];
        if (i % group->volumes == 0 || first_difference(same, own - 1, own) >= 0)
            continue;
        const double step = own->keys[MV_KEY_TRIGGER] - own[-1].keys[MV_KEY_TRIGGER];
        least = fmin(least, step);
        sum += step;
        count++;
    }
    return count > 0 && least >= fmax(SHORTEST_PHASE_MS, 0.1 * sum / count);
}

static void choose_counters(grouping *group) {
    const key_list trigger = {{MV_KEY_TRIGGER}, 1}, acquisition = {{MV_KEY_ACQUISITION}, 1};
    sort_positions(group, joined(group->identity, &trigger));
    const bool has_phases = trigger_counts_phases(group, &group->identity);
    sort_positions(group, joined(group->identity, &acquisition));
    const bool counts_volumes = !find_misfit(group, &acquisition);
    if (has_phases)
        add_key(&group->counters, MV_KEY_TRIGGER);
    if (counts_volumes)
        add_key(&group->counters, MV_KEY_ACQUISITION);
    add_key(&group->counters, MV_KEY_SECONDS);
    add_key(&group->counters, MV_KEY_INSTANCE);
    if (!counts_volumes)
        add_key(&group->counters, MV_KEY_ACQUISITION);
    if (!has_phases)
        add_key(&group->counters, MV_KEY_TRIGGER);
}

/* Times without a date start again at midnight. */
static void pass_midnight(const grouping *group) {
    member *members = group->members, *end = members + group->positions * group->volumes;
    bool is_late = false;
    for (const member *own = members; own < end; own++)
        is_late |= own->slice.frame->moment[1] >= 200000 && own->slice.frame->moment[0] == 0;
    for (member *own = members; is_late && own < end; own++)
        own->keys[MV_KEY_SECONDS] += own->keys[MV_KEY_SECONDS] < DAY / 6.0 ? DAY : 0;
}

static mivox_status check_matches(const grouping *group) {
    const member *misfit = find_misfit(group, &group->identity);
    if (misfit) {
        const member *first = &group->members[(misfit - group->members) % group->volumes];
        return refuse_mixture(first, misfit, first_difference(&group->identity, first, misfit));
    }
    for (i64 i = 0; group->positions > 1 && i < group->positions * group->volumes; i++) {
        const member *own = &group->members[i];
        if (i % group->volumes && own->slice.file->frames.count == 1 &&
            first_difference(&group->order, own - 1, own) < 0)
            return mv_fail(
                MIVOX_ERROR_DATA,
                "%s and %s lie at one position, and nothing in them says which volume each is of: put "
                "each volume's files in a folder of its own",
                mv_name_of(&own[-1].slice).text, mv_name_of(&own->slice).text);
    }
    return MIVOX_OK;
}

/* The rank that a volume has at most of the positions, or -1. */
static i64 usual_rank(const grouping *group, i64 volume) {
    const member *own = group->members + volume;
    i64 rank = -1, lead = 0, votes = 0;
    for (i64 i = 0; i < group->positions; i++) {
        rank = lead ? rank : own[i * group->volumes].rank;
        lead += own[i * group->volumes].rank == rank ? 1 : -1;
    }
    for (i64 i = 0; i < group->positions; i++)
        votes += own[i * group->volumes].rank == rank;
    return 2 * votes > group->positions ? rank : -1;
}

/* Matched volumes go in the order of their acquisition, if most of the positions agree on it. */
static mivox_status match_and_order(grouping *group) {
    const i64 count = group->positions * group->volumes;
    key_list ordering = group->identity;
    while (ordering.count && ordering.keys[ordering.count - 1] >= FIRST_UNORDERED)
        ordering.count--;
    sort_positions(group, joined(ordering, &group->counters));
    for (i64 i = 0; i < count; i++)
        group->members[i].rank = i % group->volumes;
    sort_positions(group, joined(group->identity, &group->counters));
    MV_TRY(check_matches(group));
    for (i64 volume = 0; volume < group->volumes; volume++) {
        const i64 rank = usual_rank(group, volume);
        if (rank < 0)
            return MIVOX_OK;
        for (i64 i = volume; i < count; i += group->volumes)
            group->members[i].rank = rank;
    }
    for (i64 i = 0; i < count; i++) {
        member *own = &group->members[i], *position = own - i % group->volumes;
        while (own != position + own->rank) {
            const member displaced = position[own->rank];
            position[own->rank] = *own;
            *own = displaced;
        }
    }
    return MIVOX_OK;
}

static bool uses_key(const grouping *group, int key) {
    for (int i = 0; i < group->identity.count; i++)
        if (group->identity.keys[i] == key)
            return true;
    return false;
}

/* The keys that make a volume another thing, and not a repeat. */
static key_list kinds_of(const grouping *group) {
    static const int keys[] = {MV_KEY_PART,      MV_KEY_ECHO,       MV_KEY_ECHO_NUMBER,
                               MV_KEY_INVERSION, MV_KEY_FLIP_ANGLE, MV_KEY_TYPE};
    key_list kinds = {0};
    for (size_t i = 0; i < MV_COUNT(keys); i++)
        if (uses_key(group, keys[i]))
            add_key(&kinds, keys[i]);
    if (strcmp(group->members->slice.file->modality, "NM") == 0) {
        add_key(&kinds, MV_KEY_INDEX);     /* the energy window */
        add_key(&kinds, MV_KEY_INDEX + 1); /* the detector */
    }
    return kinds;
}

/* Between repeats of the last volume, as the first may be a reference scan of another type. */
static double time_step(const grouping *group, const key_list *kinds, i64 *repeats) {
    const member *last = &group->members[group->volumes - 1], *first = last;
    *repeats = 0;
    for (i64 i = group->volumes - 2; i >= 0; i--)
        if (first_difference(kinds, &group->members[i], last) < 0) {
            first = &group->members[i];
            ++*repeats;
        }
    const mv_dicom_frame *frame = last->slice.frame;
    if (!*repeats)
        return 1;
    for (i64 i = 0; i < group->positions * group->volumes; i += group->volumes) {
        const double start = first[i].slice.frame->timer, end = last[i].slice.frame->timer;
        if (start > 0 && end > start) /* some slices of the first volume have none */
            return (end - start) / (double)*repeats;
    }
    const double stated = (frame->frame_ms > 0 ? frame->frame_ms : frame->repetition_ms) / 1000;
    const double steps = (double)*repeats, clock = last->keys[MV_KEY_SECONDS] - first->keys[MV_KEY_SECONDS];
    const double trigger = (last->keys[MV_KEY_TRIGGER] - first->keys[MV_KEY_TRIGGER]) / 1000;
    const double reference = (frame->reference_ms - first->slice.frame->reference_ms) / 1000;
    if (trigger > 0 && trigger_counts_phases(group, kinds))
        return trigger / steps;
    const bool is_rounded = clock == round(clock) && fabs(clock - stated * steps) < 1;
    if (clock > 0 && !is_rounded)
        return clock / steps;
    return reference > 0 ? reference / steps : stated > 0 ? stated : trigger / steps;
}

static void describe_series(const grouping *group, mv_stacking *stacking) {
    const key_list kinds = kinds_of(group);
    i64 repeats;
    const double step = time_step(group, &kinds, &repeats);
    stacking->geometry.spacing[3] = step > 0 && isfinite(step) ? step : 1;
    bool is_diffusion = false;
    for (int key = MV_KEY_B_VALUE; key <= MV_KEY_GRADIENT_Z; key++)
        is_diffusion |= uses_key(group, key);
    const bool has_echoes = uses_key(group, MV_KEY_ECHO) || uses_key(group, MV_KEY_ECHO_NUMBER);
    stacking->series = is_diffusion                                              ? MIVOX_SERIES_DIFFUSION
                       : repeats + 1 == group->volumes                           ? MIVOX_SERIES_TIME
                       : !repeats && has_echoes && !uses_key(group, MV_KEY_PART) ? MIVOX_SERIES_ECHOES
                                                                                 : MIVOX_SERIES_LIST;
}

static mivox_status sort_volumes(grouping *group, mv_stacking *stacking, double *room) {
    for (i64 i = 0; i < stacking->count; i++) {
        group->members[i] = (member){.slice = stacking->slices[i], .group = group};
        memcpy(group->members[i].keys, stacking->slices[i].frame->keys, sizeof group->members->keys);
    }
    MV_TRY(choose_identity(group, room));
    if (group->volumes == 1)
        return MIVOX_OK;
    pass_midnight(group);
    choose_counters(group);
    MV_TRY(match_and_order(group));
    for (i64 i = 0; i < stacking->count; i++)
        stacking->slices[i] = group->members[i].slice;
    describe_series(group, stacking);
    return MIVOX_OK;
}

mivox_status mv_dicom_sort_volumes(mv_stacking *stacking) {
    grouping group = {.members = calloc((size_t)stacking->count, sizeof(member)),
                      .positions = stacking->geometry.size[2],
                      .volumes = stacking->geometry.size[3]};
    double *room = calloc(2 * (size_t)stacking->count, sizeof *room);
    const mivox_status status =
        group.members && room ? sort_volumes(&group, stacking, room) : mv_fail_memory();
    free(group.members);
    free(room);
    return status;
}
