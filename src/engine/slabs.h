/* Runs a chain from host memory to host memory in slabs, which the devices pull from one queue. */
#ifndef MV_ENGINE_SLABS_H
#define MV_ENGINE_SLABS_H

#include "engine/chain.h"
#include "engine/profile.h"

/* The planes in each slab. Fails if a device has no room for even one; `cramped` is then that device. */
mivox_status mv_slab_depth(const mv_chain *chain, const mv_device_set *devices, int64_t *depth,
                           mv_device **cramped);

/* What a failed device leaves undone goes to the CPU, and `fell_back` is set. `first_step` is the
 * chain's place in the profile, which may be NULL. */
mivox_status mv_run_slabs(const mv_chain *chain, const mv_device_set *devices, int64_t depth, const void *in,
                          void *out, mv_profile *profile, int first_step, bool *fell_back);

#endif
