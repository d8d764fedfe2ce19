#include "track/model/bronchoscope.inc"
