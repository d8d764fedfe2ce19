/* Point-wise stages join a neighbour's pass. */
#ifndef MV_ENGINE_FUSION_H
#define MV_ENGINE_FUSION_H

#include "engine/chain.h"

/* The stages from `first` up to `end` run as one: `own` runs, and applies the others. */
typedef struct mv_pass {
    int first, own, end;
    const mv_stage *reader; /* the one whose operands it reads */
    mv_voxel_maps maps;
} mv_pass;

mv_pass mv_chain_pass(const mv_chain *chain, int first);
/* The task, less its memory, that makes planes `out` of a pass from planes `in`. */
mv_task mv_pass_task(const mv_chain *chain, const mv_pass *pass, int64_t volume, mv_planes in, mv_planes out);
/* Runs that task once it has its scope, `in` and `out`. It finds the operands, and delivers further outputs.
 */
mivox_status mv_run_pass(const mv_pass *pass, mv_task *task, double *ms);
/* Runs a task that has all its memory, and gives back the scratch memory that it takes. */
mivox_status mv_run_task(const mv_task *task);

#endif
