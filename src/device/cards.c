#include "device/cards.h"

#include <string.h>

#include "core/text.h"

/* Machine code serves later cards of its own generation, with any driver of its major version. PTX serves all
 * later cards, but only a driver as new as the toolkit can compile it. */
void mv_check_cuda_build(const mv_cuda_build *build, int capability, int driver, mv_device_info *card) {
    bool has_code = false;
    for (int i = 0; i < build->count; i++)
        has_code |= build->capabilities[i] / 10 == capability / 10 && build->capabilities[i] <= capability;
    const int needed = has_code ? build->version / 1000 * 1000 : build->version;
    if (!has_code && (!build->count || capability < build->capabilities[build->count - 1]))
        mv_format(card->unusable, sizeof card->unusable,
                  "this build %shas no kernels for compute capability %d.%d",
                  build->count ? "" : "was made without nvcc, so ", capability / 10, capability % 10);
    else if (driver < needed)
        mv_format(card->unusable, sizeof card->unusable,
                  "its driver is for CUDA %d.%d, and this build needs %d.%d", driver / 1000,
                  driver % 1000 / 10, needed / 1000, needed % 1000 / 10);
}

int mv_find_twin(const mv_device_info *card, const mv_device_info *devices, int count) {
    int alike = 0, last = -1;
    for (int i = 0; i < count; i++) {
        if (*card->address && strcmp(devices[i].address, card->address) == 0)
            return i;
        if (strcmp(devices[i].model, card->model) == 0) {
            alike++;
            last = i;
        }
    }
    return alike == 1 && !(*card->address && *devices[last].address) ? last : -1;
}
