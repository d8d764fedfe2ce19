/* Every stage. Each part builds on those before it. */
/* clang-format off */
#include "oct/stages/group.inc"
#include "oct/stages/paths.inc"
#include "oct/stages/locate.inc"
#include "oct/stages/bands.inc"
#include "oct/stages/outer.inc"
#include "oct/stages/inner.inc"
/* clang-format on */
