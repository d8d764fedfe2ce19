/* Reads the input as a centreline, as poses, and as an OpenIGTLink message. */
#include <string.h>

#include "apps/track/igtl/message.h"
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

    for (int version = 1; version <= 2; version++) { /* as a body, since few inputs would pass for a header */
        mv_igtl_pose poses[2];
        mv_igtl_parse_poses(&(mv_igtl_header){version, "TDATA", .size = size}, bytes, poses, 2);
        mv_igtl_parse_poses(&(mv_igtl_header){version, "POSITION", .size = size}, bytes, poses, 2);
    }
    return 0;
}
