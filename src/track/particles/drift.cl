#include "track/particles/drift.inc"
