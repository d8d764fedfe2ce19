#include "engine/profile.h"

#include <string.h>

#include "core/json.h"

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
        if (!lists(step->devices, mv_device_name(device)))
            mv_format(step->devices + used, sizeof step->devices - used, "%s%s", used ? "," : "",
                      mv_device_name(device));
    }
}

void mv_profile_json(const mv_profile *profile, const mv_step *steps, int count, mv_text *json) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        mv_json_add(&list, NULL,
                    json_pack("{so ss sf}", "step", mv_json_string(steps[i].text), "device",
                              profile->steps[i].devices, "ms", profile->steps[i].ms));
    json_t *whole = json_pack("{so sf}", "steps", list, "total_ms", profile->total_ms);
    mv_json_add(&whole, "uploaded_bytes", json_integer((json_int_t)profile->traffic.uploaded));
    mv_json_add(&whole, "downloaded_bytes", json_integer((json_int_t)profile->traffic.downloaded));
    mv_json_add(&whole, "slabs", json_integer(profile->slabs));
    mv_json_add(&whole, "peak_device_bytes", json_integer((json_int_t)profile->traffic.peak_bytes));
    mv_json_add(&whole, "device_choice", mv_json_string(profile->reason));
    mv_json_write(json, whole, 7);
}
