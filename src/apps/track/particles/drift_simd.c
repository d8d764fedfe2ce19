#include <math.h>

#include "apps/track/particles/particles.h"
#include "core/vector.h"

#define STEP mv_drift_step
#include "apps/track/particles/drift.inc"
