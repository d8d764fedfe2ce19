#include "apps/track/particles/drift.inc"
