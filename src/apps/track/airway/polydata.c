/* Joins a polydata's lines into one tree. VMTK gives a line from the inlet to each outlet, and they
 * overlap without sharing points; other tools give a line for each branch. */
#include "apps/track/airway/polydata.h"

#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "core/text.h"

enum { MOST_NUMBERS = 1 << 24, MOST_JOINED_NODES = 50000 };
#define SHORTEST_STEP_MM 0.7

bool mv_names_radius(const char *name) {
    return mv_same_text(name, "MaximumInscribedSphereRadius") || mv_same_text(name, "Radius");
}

static mivox_status check_count(i64 count) {
    return count > MOST_NUMBERS ? mv_fail(MIVOX_ERROR_DATA, "an array has more than %d numbers", MOST_NUMBERS)
                                : MIVOX_OK;
}

mivox_status mv_decode_numbers(const u8 *bytes, i64 count, mv_number_format format, mv_numbers *numbers) {
    MV_TRY(check_count(count));
    for (numbers->count = 0; numbers->count < count; bytes += format.size) {
        u64 bits = 0;
        for (int i = 0; i < format.size; i++)
            bits = bits << 8 | bytes[format.big_endian ? i : format.size - 1 - i];
        double value = (double)bits;
        float single;
        if (format.kind == 'f' && format.size == 8) {
            memcpy(&value, &bits, sizeof value);
        } else if (format.kind == 'f') {
            memcpy(&single, &(u32){(u32)bits}, sizeof single);
            value = single;
        } else if (format.kind == 'i' && value >= ldexp(1, 8 * format.size - 1)) {
            value -= ldexp(1, 8 * format.size);
        }
        MV_TRY(MV_APPEND(*numbers, value));
    }
    return MIVOX_OK;
}

mivox_status mv_scan_numbers(const char **text, i64 count, mv_numbers *numbers) {
    for (numbers->count = 0; numbers->count != count;) {
        char *end;
        const double value = mv_strtod(*text, &end);
        if (end == *text)
            return count < 0 ? MIVOX_OK
                             : mv_fail(MIVOX_ERROR_DATA, "an array ends after %lld of its %lld numbers",
                                       (long long)numbers->count, (long long)count);
        MV_TRY(check_count(numbers->count + 1));
        MV_TRY(MV_APPEND(*numbers, value));
        *text = end;
    }
    return MIVOX_OK;
}

static mivox_status check(const mv_polydata *data) {
    const i64 points = data->points.count / 3;
    if (!points || !data->ends.count)
        return mv_fail(MIVOX_ERROR_DATA, "it holds no lines, so is no centreline");
    if (data->radii.count && data->radii.count != points)
        return mv_fail(
            MIVOX_ERROR_DATA,
            "it has no radius for each point, in an array called MaximumInscribedSphereRadius or Radius");
    for (i64 i = 0; i < data->indices.count; i++)
        if (!(data->indices.items[i] >= 0 && data->indices.items[i] < (double)points))
            return mv_fail(MIVOX_ERROR_DATA, "a line names point %g, of %lld", data->indices.items[i],
                           (long long)points);
    for (i64 i = 0; i < data->ends.count; i++)
        if (!(data->ends.items[i] >= (i ? data->ends.items[i - 1] : 0) &&
              data->ends.items[i] <= (double)data->indices.count))
            return mv_fail(MIVOX_ERROR_DATA, "the lines' offsets are out of order or range");
    return MIVOX_OK;
}

static mv_airway_node point_of(const mv_polydata *data, i64 place) {
    const i64 index = (i64)data->indices.items[place];
    const double *at = data->points.items + 3 * index;
    return (mv_airway_node){.at = {at[0], at[1], at[2]},
                            .radius = data->radii.count ? data->radii.items[index] : 1};
}

/* The node that the point is a repeat of, or -1. `hint` is tried first, with those just after it. */
static int repeated_node(const mivox_airway *airway, mv_airway_node point, int hint) {
    const double near = fmax(0.25 * point.radius, SHORTEST_STEP_MM);
    int best = -1;
    for (int pass = hint < 0; pass < 2 && best < 0; pass++) {
        double least = near;
        for (int i = pass ? 0 : hint;
             i < (pass ? airway->nodes.count : mv_min(hint + 8, airway->nodes.count)); i++) {
            const double gap = mv_apart(airway->nodes.items[i].at, point.at);
            best = gap < least ? i : best;
            least = fmin(gap, least);
        }
    }
    return best;
}

/* Follows the tree for as long as the line does, and adds the rest. `joined` is false if neither end is on
 * it. */
static mivox_status join_line(const mv_polydata *data, i64 first, i64 last, mivox_airway *airway,
                              bool *joined) {
    int parent = repeated_node(airway, point_of(data, first), -1);
    const bool backwards = airway->nodes.count && parent < 0;
    if (backwards)
        parent = repeated_node(airway, point_of(data, last), -1);
    *joined = !airway->nodes.count || parent >= 0;
    bool follows = airway->nodes.count > 0;
    for (i64 i = 0; *joined && i <= last - first; i++) {
        const mv_airway_node point = point_of(data, backwards ? last - i : first + i);
        const int repeated = follows ? repeated_node(airway, point, parent) : -1;
        follows = repeated >= 0;
        if (follows) {
            parent = repeated;
        } else if (parent < 0 || i == last - first ||
                   !(mv_apart(airway->nodes.items[parent].at, point.at) < SHORTEST_STEP_MM)) {
            if (airway->nodes.count == MOST_JOINED_NODES)
                return mv_fail(MIVOX_ERROR_DATA, "the lines make more than %d points", MOST_JOINED_NODES);
            MV_TRY(mv_airway_add(airway, point.at, point.radius, parent));
            parent = airway->nodes.count - 1;
        }
    }
    return MIVOX_OK;
}

/* Lines have no agreed direction, so the root is the widest of the tree's ends, or with no radii the highest.
 */
static void choose_root(mivox_airway *airway) {
    mv_airway_node *nodes = airway->nodes.items;
    int root = 0;
    for (int i = 1; i < airway->nodes.count; i++)
        nodes[nodes[i].parent].children++;
    for (int i = 1; i < airway->nodes.count; i++)
        if (!nodes[i].children && ((airway->lacks_radii ? nodes[i].at.z > nodes[root].at.z
                                                        : nodes[i].radius > nodes[root].radius) ||
                                   (root == 0 && nodes->children > 1)))
            root = i;
    for (int i = 0; i < airway->nodes.count; i++)
        nodes[i].children = 0;
    for (int node = root, below = -1; node >= 0;) {
        const int above = nodes[node].parent;
        nodes[node].parent = below;
        below = node;
        node = above;
    }
}

static mivox_status join_lines(const mv_polydata *data, mivox_airway *airway) {
    MV_TRY(check(data));
    airway->lacks_radii = !data->radii.count;
    bool *joined = calloc((size_t)data->ends.count, sizeof *joined);
    mivox_status status = joined ? MIVOX_OK : mv_fail_memory();
    i64 left = data->ends.count;
    for (i64 before = 0; !status && left && left != before;) {
        before = left;
        for (i64 line = 0; line < data->ends.count && !status; line++) {
            const i64 first = line ? (i64)data->ends.items[line - 1] : 0, end = (i64)data->ends.items[line];
            if (joined[line])
                continue;
            joined[line] = true;
            if (end > first)
                status = join_line(data, first, end - 1, airway, &joined[line]);
            left -= joined[line];
        }
    }
    free(joined);
    if (!status && left)
        return mv_fail(MIVOX_ERROR_DATA,
                       "%lld of its lines do not meet the others, but a centreline is one tree",
                       (long long)left);
    if (!status && airway->nodes.count)
        choose_root(airway);
    return status;
}

static bool is_legacy(const char *content) {
    return strncasecmp(content, "# vtk DataFile", 14) == 0;
}

bool mv_is_vtk(const char *content, size_t size) {
    return is_legacy(content) || memmem(content, (size_t)mv_min((i64)size, 512), "<VTKFile", 8);
}

static bool spells(const mv_numbers *letters, const char *word) {
    i64 same = 0;
    while (word[same] && same < letters->count && letters->items[same] == word[same])
        same++;
    return !word[same];
}

mivox_status mv_airway_parse_vtk(const char *content, size_t size, mivox_airway *airway, bool *is_ras) {
    mv_polydata data = {0};
    mivox_status status = (is_legacy(content) ? mv_parse_legacy_vtk : mv_parse_xml_vtk)(content, size, &data);
    if (!status)
        status = join_lines(&data, airway);
    free(data.points.items);
    free(data.radii.items);
    free(data.indices.items);
    free(data.ends.items);
    const bool names_ras = spells(&data.space, "RAS"), names_lps = spells(&data.space, "LPS");
    free(data.space.items);
    const size_t head = (size_t)mv_min((i64)size, 300); /* as 3D Slicer writes it */
    if (names_ras || memmem(content, head, "SPACE=RAS", 9))
        *is_ras = true;
    else if (names_lps || memmem(content, head, "SPACE=LPS", 9))
        *is_ras = false;
    return status;
}
