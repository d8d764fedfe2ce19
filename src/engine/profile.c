#include "engine/profile.h"

#include <inttypes.h>
#include <string.h>

static bool lists(const char *list, const char *name) {
    const size_t length = strlen(name);
    for (const char *found = list; (found = strstr(found, name)); found += length)
        if (found[length] == ',' || found[length] == '\0')
            return true;
    return false;
}

void mv_profile_add(mv_profile *profile, int first_step, int count, const mv_device *device, const double *ms,
                    int64_t slabs) {
    if (!profile)
        return;
    profile->slabs += slabs;
    for (int i = 0; i < count; i++) {
        mv_step_profile *step = &profile->steps[first_step + i];
        const size_t used = strlen(step->devices);
        step->ms += ms[i];
        if (!lists(step->devices, mv_member_name(device)))
            mv_format(step->devices + used, sizeof step->devices - used, "%s%s", used ? "," : "",
                      mv_member_name(device));
    }
}

void mv_profile_json(const mv_profile *profile, const mv_step *steps, int count, mv_text *json) {
    mv_text_printf(json, "{\n  \"steps\": [");
    for (int i = 0; i < count; i++) {
        mv_text_printf(json, "%s\n    {\"step\": ", i ? "," : "");
        mv_text_json(json, steps[i].text);
        mv_text_printf(json, ", \"device\": \"%s\", \"ms\": %.4f}", profile->steps[i].devices,
                       profile->steps[i].ms);
    }
    mv_text_printf(json,
                   "\n  ],\n  \"total_ms\": %.4f,\n  \"uploaded_bytes\": %zu,\n  \"downloaded_bytes\": %zu,\n"
                   "  \"slabs\": %" PRId64 ",\n  \"peak_device_bytes\": %zu,\n  \"device_choice\": ",
                   profile->total_ms, profile->traffic.uploaded, profile->traffic.downloaded, profile->slabs,
                   profile->traffic.peak_bytes);
    mv_text_json(json, profile->reason);
    mv_text_printf(json, "\n}\n");
}
