#include <math.h>

#include "core/vector.h"
#include "track/particles/particles.h"

#define STEP mv_bronchoscope_step
#include "track/model/bronchoscope.inc"
