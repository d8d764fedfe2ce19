#include "apps/track/particles/particles.h"
#include "device/cpu_dialect.h"

#define STEP mv_drift_step
#include "apps/track/particles/drift.inc"
