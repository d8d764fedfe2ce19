/* What the checker runs. Together the cases must launch every kernel of every variant. */
#include "checker.h"

#define TYPE(name) (1U << MIVOX_##name)
#define TUNED (TYPE(U8) | TYPE(I16) | TYPE(U16) | TYPE(F32))
#define WORDS (TYPE(U8) | TYPE(I16) | TYPE(F32) | TYPE(F64))
#define KEYS (WORDS | TYPE(I32))

#define EXACT .tolerance = {0, 0}
#define ROUNDED .tolerance = {FLOAT_ERROR, DOUBLE_ERROR}
#define WITHIN(share) .tolerance = {share, share}

#define EACH_TYPE "{u8|i8|u16|i16|u32|i32|f32|f64}"
/* Point-wise steps, which a window filter takes into its own pass. */
#define MAPPED(step) "add:with=3 " step " multiply:with=0.5"

const test_case cases[] = {
    {"cast:type=" EACH_TYPE, ALL, EXTREMES, EXACT},
    {"threshold:{low=40|high=-0.5|low=-1e30,high=99.5}", ALL, EXTREMES, EXACT},
    {"{add:with=0.1|multiply:with=-3|window:low=-90,high=70}", ALL, EXTREMES, ROUNDED},
    {"{add:with=@u8|subtract:with=@i32|multiply:with=@f64}", ALL, SPECIALS, ROUNDED},
    {"mask:with=@{u8|f64},value=7", WORDS, EXTREMES, EXACT},
    {"add:with=0.5 {mask:with=@u8|multiply:with=@f32|threshold:low=9} cast:type=i16", TUNED, EXTREMES, EXACT},
    {"random-cut:probability=0.3,value=7,block={1|3x2x2}", WORDS, NOISE, EXACT},
    {"window:low=2%,high=97%", ALL, EXTREMES, ROUNDED, .steers_host = true},
    {"otsu{|:bins=100}", ALL, SPECIALS, EXACT, .steers_host = true},

    {"gaussian:sigma={1x0.7x0|1|2x2x0|2x1.5x1|2|4x3x0|4},$", TUNED, SPECIALS, ROUNDED},
    {MAPPED("gaussian:sigma={1x0.7x0|1|2x2x0|2x1.5x1|2|1x1x3},$"), TUNED, SPECIALS, ROUNDED},
    {"{gaussian:sigma=1|gaussian:sigma=5x0x0|mean:radius=17x3x9},$", ALL, SPECIALS, ROUNDED},
    {"gaussian:sigma={2x1.5x1|1x1x4|0x1x2.3},$", TYPE(F32) | TYPE(F64), SPECIALS, ROUNDED},
    {"resample:size=1x3000x1,order=0 {median:radius=1|mean:radius=2|sobel}", WORDS, NOISE, ROUNDED},
    {"resample:size=300x1x1,order=0 {sobel:|sobel:axis=x,|laplacian:}$", TYPE(F32) | TYPE(F64), NOISE,
     ROUNDED},
    {"convolve:kernel=@{3x3x1|5x4x1|7x7x1|3x2x3|5x5x5|6x7x7},$", TUNED, SPECIALS, ROUNDED},
    {"convolve:kernel=@6x7x7,$", TYPE(F32), SPECIALS, ROUNDED, .most_voxels = SMALL, .is_cramped = true},
    {MAPPED("convolve:kernel=@{3x3x1|5x5x1|3x3x3|5x5x5},$"), TUNED, NOISE, ROUNDED},
    {"convolve:kernel=@{9x8x2|12x1x1|1x11x1|1x1x9},$", TYPE(F32) | TYPE(F64), SPECIALS, ROUNDED},
    {"{unsharp:sigma=1|background:radius=1},$", ALL, NOISE, ROUNDED},
    {"background:radius=1,method=gaussian", ALL, BLOBS, ROUNDED},
    {"{sobel:|sobel:axis=y,|laplacian:}$", TUNED | TYPE(F64), SPECIALS, ROUNDED},
    {MAPPED("{sobel:|sobel:axis=x,|laplacian:}$"), TUNED, SPECIALS, ROUNDED},
    {"diffuse:iterations=3,conductance=80", TUNED | TYPE(F64), NOISE, ROUNDED},
    {"bilateral:sigma=1x1x0.5,range=900,$", TYPE(F32) | TYPE(F64), NOISE, ROUNDED},
    {"nlm:patch={1|1x1x0|2|2x2x0|1x3x1},search=1,strength=900,$", TYPE(F32) | TYPE(F64), NOISE, ROUNDED,
     .most_voxels = SMALL},

    {"median:radius={1x0x0|2x0x0|3x0x0|1x1x0|2x2x0|3x3x0|1|2x2x1|2},$", TUNED | TYPE(I8), EXTREMES, EXACT},
    {MAPPED("median:radius={1x0x0|1x1x0|1},$"), TUNED, EXTREMES, EXACT},
    {"median:radius={3x12x0|2x6x1},$", TYPE(U8) | TYPE(I8), NOISE, EXACT, .most_voxels = SMALL},
    /* Footprints of 4, 12, 18, 27, 36, 48, 60, 80, 120 and 180 bricks; then of more than one warp or a group
       holds. */
    {"median:radius={1x2x0|2x2x2|4x2x2|4x3x2|5x3x2|5x4x3|7x4x3|5x5x4|9x4x4|13x4x4|21x4x4},$", KEYS, EXTREMES,
     EXACT, .most_voxels = TINY},
    {"median:radius={47x4x9|21x20x20},$", KEYS, EXTREMES, EXACT, .most_voxels = 120},
    {"{erode|dilate}:radius={1|2|3|4},shape={ball|box},$", TUNED, EXTREMES, EXACT},
    {"dilate:radius={5|6},$", TUNED, EXTREMES, EXACT, .most_voxels = SMALL},
    {MAPPED("open:radius={1|2|3},shape={ball|box},$"), TUNED & ~TYPE(U8), EXTREMES, EXACT},
    {"erode:radius={5x4.5x0|2.9x3x1.5|8x3x0|5x2x5|8x7x3|2x8x8|16x3x0|3x16x5|12x2x12|2x3x16},$",
     TYPE(I8) | TYPE(I16) | TYPE(F32), EXTREMES, EXACT, .most_voxels = SMALL},
    {"erode:radius={16x3x0|3x16x5},$", TYPE(I8) | TYPE(I16) | TYPE(F32), EXTREMES, EXACT,
     .most_voxels = SMALL, .is_cramped = true},
    {"close:{radius=17x2x1|radius=7,shape=box|radius=40x12x1,shape=box},$", KEYS, EXTREMES, EXACT,
     .most_voxels = SMALL},
    {"{open:radius=2|dilate:radius=31x2x0|erode:radius=1x0x4,shape=box}", TYPE(U8), BLOBS, EXACT},
    {"threshold:low=1 close:radius=1x2x1", TUNED, BLOBS, EXACT},

    {"{divide:with=@u8|minimum:with=@f64|maximum:with=3|power:with=2|abs|sqrt|log}", ALL, SPECIALS, ROUNDED,
     .most_voxels = SMALL},
    {"multiply:with=1e-4 exp divide:with=@f32 clip:high=9", TUNED, SPECIALS, ROUNDED, .most_voxels = SMALL},
    {"{zscore|zscore:mask=@u8|clip:low=2%|match-histogram:like=@f32}", ALL, NOISE, ROUNDED,
     .most_voxels = SMALL, .steers_host = true},
    {"clahe{|:tile=5,bins=20}", TYPE(I16), NOISE, WITHIN(1e-4), .most_voxels = SMALL, .steers_host = true},
    {"{otsu:classes=4|select:labels=-900-70/200}", ALL, SPECIALS, EXACT, .most_voxels = SMALL,
     .steers_host = true},
    {"gaussian:sigma=1,order=1x2x0,border=constant", TYPE(I16) | TYPE(F64), NOISE, ROUNDED,
     .most_voxels = SMALL},
    {"multiply:with=@regions cast:type={u8|i16|f32} "
     "{largest|label|fill-holes}:per-label=1,connectivity={6|26}",
     TYPE(U8), BLOBS, EXACT, .most_voxels = SMALL, .steers_host = true},
    {"multiply:with=@regions cast:type={u8|i16|f32} "
     "{open|close}:per-label=1,radius=1,border={mirror|constant}",
     TYPE(U8), BLOBS, EXACT, .most_voxels = SMALL},
    {"{remove-small:size=5|grow:seed=0x0x0,high=9|skeleton}", WORDS, BLOBS, EXACT, .most_voxels = SMALL,
     .steers_host = true},
    {"watershed{|:depth=40|:markers=@regions,mask=@u8}", TYPE(U8) | TYPE(F32), SPECIALS, EXACT,
     .most_voxels = SMALL, .steers_host = true},
    {"watershed", TYPE(U8), BLOBS, EXACT, .most_voxels = SMALL, .steers_host = true},
    {"vesselness:sigmas=1/1.5{|,dark=1,contrast=90}", TYPE(F32), NOISE, WITHIN(1e-3), .most_voxels = SMALL,
     .steers_host = true},
    {"factor={1|300|70000}", TYPE(U8), BLOBS, WITHIN(1e-5), run_compare, .most_voxels = SMALL,
     .steers_host = true},

    {"{label|largest|fill-holes}:connectivity={6|18|26}", WORDS, BLOBS, EXACT},
    {"threshold:low=90 {label|fill-holes:slices=1}", TUNED, SPECIALS, EXACT},
    {"distance", TYPE(U8), BLOBS, ROUNDED},

    {"{pad:width=3x40x1,$|reorient:to=RAS|reorient:to=SLP|reorient:to=ARI}", WORDS, EXTREMES, EXACT},
    {"resample:{spacing=0.7|like=@tilted|transform=@field},order=0,value=7", WORDS, EXTREMES, EXACT},
    {"resample:{spacing=0.7|like=@tilted|transform=@field},order=1,value=7", TUNED | TYPE(F64), NOISE,
     ROUNDED},
    {"resample:{spacing=0.7|like=@tilted|transform=@field},order=3", TYPE(F32) | TYPE(F64), NOISE, ROUNDED,
     .most_voxels = SMALL},
    {"resample:{spacing=0.7,order=2|like=@tilted,order=4|transform=@field,order=5}", TYPE(F32), NOISE,
     ROUNDED, .most_voxels = SMALL},
    {"resample:size=9x7x3,antialias=1,order={1|3}", TYPE(I16), NOISE, ROUNDED},
    {"random-warp:seed=5,elastic=2,order=1", TYPE(F32), NOISE, WITHIN(1e-4)},
    {"bias", ALL, BLOBS, WITHIN(1e-4), .most_voxels = SMALL, .steers_host = true},
    {"{fS|sF}", WITHIN(1e-3), run_chain},
    {"{same|other}", WITHIN(0.05), run_registration, .steers_host = true},
    {"ease", ROUNDED, run_easing, .steers_host = true},
    {"motion", WITHIN(1e-3), run_motion, .steers_host = true},
    {"rank:size={4x2x1|4x4x1|3x3x3|4x4x2|4x3x3|4x5x3|5x5x3},percentile={0|9|70|90},border=wrap+constant+"
     "mirror",
     KEYS, EXTREMES, EXACT, .most_voxels = TINY},
    {"correlate:kernel=@{4x3x2|3x3x3|2x3x1},border={wrap|reflect|constant}", WORDS, NOISE, ROUNDED,
     .most_voxels = SMALL},
    {"propagate:steps=2,shrink={0|1},within=@i16", WORDS, BLOBS, EXACT},
    {"nearest-zero:axis=y", TYPE(U8), BLOBS, EXACT, .most_voxels = SMALL},
    {"lines {0|1|3} {1|3} 5", WORDS, NOISE, EXACT, run_arrays, .most_voxels = SMALL},
    {"lines {0|2} {0|4} {12|24|40}", TYPE(I16) | TYPE(F64), NOISE, EXACT, run_arrays, .most_voxels = SMALL},
    {"smoothing 0 {0|3}", TYPE(F32) | TYPE(F64), BLOBS, ROUNDED, run_arrays},
    {"regions {0|1|2|3|4} 0", TYPE(U8), NOISE, ROUNDED, run_arrays, .most_voxels = SMALL},
    {"weighted 2 3", WORDS, NOISE, EXACT, run_arrays, .most_voxels = TINY},
    {"nearest 0 {0|1}", TYPE(U8), BLOBS, ROUNDED, run_arrays, .steers_host = true},
    {"{turn|zoom} {0|1|3|4} {0|4|5}", TYPE(F32) | TYPE(F64), NOISE, ROUNDED, run_arrays,
     .most_voxels = SMALL},
    {"over-time:take={mean|std|sum}", ALL, SPECIALS, ROUNDED, .most_voxels = TINY, .volumes = 7},
    {"over-time:take={min|max|median}", ALL, EXTREMES, EXACT, .most_voxels = TINY, .volumes = 6},

    {"{texture=0|texture=1,labels=@regions}", ALL, NOISE, WITHIN(1e-6), run_measure, .most_voxels = SMALL,
     .steers_host = true},
    {"level=0.5,smooth={0|3}", WORDS, BLOBS, ROUNDED, run_surface, .steers_host = true},
    {"size={131x256|160x250x3},condition={oedema|drusen|hole|disc}", WITHIN(1e-3), run_oct,
     .steers_host = true},
    {"method={multigrid|lattice}", WITHIN(1e-3), run_light, .steers_host = true},
    {"duration=0.2,gates=4", WITHIN(1e-3), run_pulse, .steers_host = true},
    {"solver={sparse|art}", WITHIN(0.02), run_tomography, .steers_host = true},
    {"particles={255|3001}", WITHIN(0.02), run_tracker, .steers_host = true},
    {0},
};

const unused_kernels unused[] = {
    {"label", "HOOKS=1",
     "count_runs start_sets flatten count_roots number_roots add_sizes find_largest paint_numbers keep_runs "
     "paint_mask"},
    {"plateaus", "REAL=f64", "keep_plateaus"},
    {"resample", "ORDER=0", "resample_along_z"},
    {"stencil", "MAPPED=1", "diffuse"},
    {0},
};
