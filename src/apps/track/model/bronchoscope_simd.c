#include "apps/track/particles/particles.h"
#include "device/cpu_dialect.h"

#define STEP mv_bronchoscope_step
#include "apps/track/model/bronchoscope.inc"
