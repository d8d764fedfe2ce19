/* Every stage. Each part builds on those before it. */
/* clang-format off */
#include "apps/oct/stages/group.inc"
#include "apps/oct/stages/paths.inc"
#include "apps/oct/stages/locate.inc"
#include "apps/oct/stages/bands.inc"
#include "apps/oct/stages/outer.inc"
#include "apps/oct/stages/tissue.inc"
#include "apps/oct/stages/gaps.inc"
#include "apps/oct/stages/detachment.inc"
#include "apps/oct/stages/membrane.inc"
#include "apps/oct/stages/inner.inc"
#include "apps/oct/stages/cysts.inc"
#include "apps/oct/stages/doubt.inc"
/* clang-format on */
