#include "io/admission.h"

static _Thread_local const mv_admission *current;

const mv_admission *mv_admission_use(const mv_admission *admission) {
    const mv_admission *before = current;
    current = admission;
    return before;
}

mivox_status mv_admit(i64 voxels, i64 bytes) {
    return current ? current->admit(current->user, voxels, bytes) : MIVOX_OK;
}
