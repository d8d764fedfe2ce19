#include <math.h>

#include "apps/track/particles/particles.h"
#include "core/vector.h"

#define STEP mv_bronchoscope_step
#include "apps/track/model/bronchoscope.inc"
