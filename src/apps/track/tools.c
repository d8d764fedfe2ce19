/* Tables with several tools. NDI starts each tool's columns with one called Port, and may follow them
 * with markers' columns of the same names. MITK ends each name with its tool's, as in X_Tool0. */
#include <string.h>

#include "apps/track/poses.h"
#include "core/numbers.h"
#include "core/text.h"

enum { MOST_TOOLS = 64 };

typedef struct tools {
    int count;
    int places[MOST_TOOLS];
    const char *names[MOST_TOOLS];
} tools;

static bool starts(const char *heading, const char *start) {
    return strncasecmp(heading, start, strlen(start)) == 0;
}

static bool has_heading(const char *const *headings, int count, const char *wanted) {
    while (count > 0 && !mv_same_text(headings[count - 1], wanted))
        count--;
    return count > 0;
}

static tools find_tools(const char *const *headings, int count, const char *start, bool keeps_start) {
    tools found = {0};
    for (int i = 0; i < count && found.count < MOST_TOOLS; i++)
        if (starts(headings[i], start)) {
            found.places[found.count] = i;
            found.names[found.count++] = headings[i] + (keeps_start ? 0 : strlen(start));
        }
    return found;
}

/* By its name, its place from 1, or a part of its name that no other has. */
static mivox_status choose(const tools *all, const char *wanted, int *chosen) {
    double number;
    const bool is_place = wanted && mv_parse_number(wanted, &number) && number < MOST_TOOLS;
    int matches = 0;
    for (int i = 0; i < all->count; i++) {
        if (wanted && mv_same_text(all->names[i], wanted)) {
            *chosen = i;
            return MIVOX_OK;
        }
        if (!wanted || (is_place ? number == i + 1 : strcasestr(all->names[i], wanted) != NULL)) {
            *chosen = i;
            matches++;
        }
    }
    if (matches == 1)
        return MIVOX_OK;
    mv_text list = {0};
    for (int i = 0; i < all->count; i++)
        mv_text_printf(&list, "%s%d (%.40s)", i ? ", " : "", i + 1, all->names[i]);
    mv_set_message("name one tool with --tool, from %s", list.failed ? "its header" : list.data);
    mv_text_discard(&list);
    return MIVOX_ERROR_DATA;
}

static void keep_ndi_tool(const char **headings, int count, const tools *all, int chosen) {
    const int first = all->places[chosen], end = chosen + 1 < all->count ? all->places[chosen + 1] : count;
    for (int i = all->places[0]; i < count; i++)
        if (i < first || i >= end || has_heading(headings + first, i - first, headings[i]))
            headings[i] = "";
}

static void keep_mitk_tool(const char **headings, int count, const char *name) {
    static const char *const fields[] = {"timestamp", "valid", "x", "y", "z", "qx", "qy", "qz", "qr"};
    for (int i = 0; i < count; i++)
        for (size_t k = 0; k < MV_COUNT(fields); k++)
            if (starts(headings[i], fields[k]) && headings[i][strlen(fields[k])] == '_')
                headings[i] = strcmp(headings[i] + strlen(fields[k]) + 1, name) == 0 ? fields[k] : "";
}

mivox_status mv_choose_tool(void *reader, const char **headings, int count) {
    mv_pose_reader *self = reader;
    const bool is_ndi = has_heading(headings, count, "q0");
    const tools all = find_tools(headings, count, is_ndi ? "port" : "qr_", is_ndi);
    if (all.count) {
        int chosen = 0;
        MV_TRY(choose(&all, self->values[MV_POSES_TOOL].text, &chosen));
        self->has_tools = true;
        if (is_ndi)
            keep_ndi_tool(headings, count, &all, chosen);
        else
            keep_mitk_tool(headings, count, all.names[chosen]);
    }
    for (int i = 0; i < count && has_heading(headings, count, "qr"); i++)
        if (mv_same_text(headings[i], "timestamp"))
            headings[i] = "time (ms)"; /* as MITK counts it */
    return MIVOX_OK;
}
