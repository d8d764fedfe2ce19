#include "apps/track/model/bronchoscope.inc"
