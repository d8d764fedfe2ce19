#include <math.h>

#include "core/vector.h"
#include "track/particles/particles.h"

#define STEP mv_drift_step
#include "track/particles/drift.inc"
