/* Reads the input as a centreline, and as poses. */
#include <string.h>

#include "apps/track/poses.h"
#include "harness.h"

static mivox_status ignore_pose(void *shared, const mivox_pose *pose, int64_t line) {
    (void)shared, (void)pose, (void)line;
    return MIVOX_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char *content = calloc(size + 1, 1);
    if (!content)
        return 0;
    memcpy(content, bytes, size);
    mivox_airway *airway = NULL;
    mv_airway_parse("input", content, size, false, &airway);
    mivox_airway_destroy(airway);

    const mv_value defaults[MV_POSES_PARAM_COUNT] = {0};
    mv_pose_reader reader = {.name = "input", .values = defaults, .take = ignore_pose};
    if (!mv_pose_reader_start(&reader))
        mv_parse_poses(&reader, content, size);
    free(content);
    return 0;
}
