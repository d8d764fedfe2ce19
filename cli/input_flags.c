#include "arguments.h"

const flag input_flags[] = {
    {"spacing", "XxYxZ", "the input's spacing, such as 0.5x0.5x2 (mm) or 11x3.9x230um", true},
    {0},
};
