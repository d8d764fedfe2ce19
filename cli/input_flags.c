#include "arguments.h"

const flag input_flags[] = {
    {"spacing", "XxYxZ", "the input's spacing, such as 0.5x0.5x2 (mm) or 11x3.9x230um", true},
    {"as", "KIND", "what the input holds, labels or values, whatever it seems to", true},
    {"series", "NUMBER", "which DICOM series of a folder, or image of an OME file, to read", true},
    {"like", "FILE", "put contours, or an image on the same lattice, on this scan's grid", true},
    {"resample-slices", NULL, "interpolate unevenly spaced DICOM slices", true},
    {"grey", NULL, "turn colour into grey", true},
    {"allow-outside-data", NULL, "let a header name data outside its own folder", true},
    {"size", "XxYxZ", "read raw data of this size", true},
    {"type", "TYPE", "of raw data: u8, i8, u16, i16, u32, i32, f32 or f64", true},
    {"offset", "BYTES", "of raw data: what to skip at the start", true},
    {"endian", "ORDER", "of raw data: little (default) or big", true},
    {0},
};
