#include "io/formats/dicom/attributes.h"

#include <string.h>

#include "core/numbers.h"

#define MEMBER(type, member) offsetof(type, member), sizeof((type *)0)->member
#define AT_TOP(kind, member) MV_AS_##kind, MV_AT_TOP, MEMBER(mv_dicom, member)
#define OF_FILE(kind, member) MV_AS_##kind, MV_OF_FILE, MEMBER(mv_dicom, member)
#define OF_FRAME(kind, member) MV_AS_##kind, MV_OF_FRAME, MEMBER(mv_dicom_frame, member)
#define GRADIENT(kind)                                                                                       \
    MV_AS_##kind, MV_OF_FRAME, offsetof(mv_dicom_frame, keys[MV_KEY_GRADIENT_X]), 3 * sizeof(double)
#define SEARCHED MV_AS_SEARCHED, MV_OF_FRAME, 0, 0
#define FRAMES MV_AS_FRAMES, MV_AT_TOP, 0, 0
#define LISTED MV_AS_LISTED, MV_OF_FILE, 0, 0
#define KEPT MV_AS_KEPT, MV_AT_TOP, 0, 0

/* In the order of their tags. */
static const mv_dicom_attribute attributes[] = {
    {0x00020010, AT_TOP(TEXT, syntax)},
    {0x00080005, KEPT}, /* character set */
    {0x00080008, AT_TOP(TEXT, image_type)},
    {0x00080018, AT_TOP(TEXT, instance_uid)},
    {0x00080022, OF_FRAME(DECIMAL, moment[0])},
    {0x0008002A, OF_FRAME(MOMENT, moment)},
    {0x00080032, OF_FRAME(DECIMAL, moment[1])},
    {0x00080060, AT_TOP(TEXT, modality)},
    {0x0008103E, AT_TOP(TEXT, description)},
    {0x00089007, OF_FRAME(TYPE, keys[MV_KEY_TYPE])},
    {0x00089208, OF_FRAME(PART, keys[MV_KEY_PART])},
    {0x00180050, OF_FRAME(DECIMAL, thickness)},
    {0x00180080, OF_FRAME(DECIMAL, repetition_ms)},
    {0x00180081, OF_FRAME(DECIMAL, keys[MV_KEY_ECHO])},
    {0x00180082, OF_FRAME(DECIMAL, keys[MV_KEY_INVERSION])},
    {0x00180086, OF_FRAME(DECIMAL, keys[MV_KEY_ECHO_NUMBER])},
    {0x00180088, OF_FRAME(DECIMAL, slice_spacing)},
    {0x00181060, OF_FRAME(DECIMAL, keys[MV_KEY_TRIGGER])},
    {0x00181063, OF_FRAME(DECIMAL, frame_ms)},
    {0x00181065, KEPT}, /* the time before each frame */
    {0x00181164, AT_TOP(DECIMAL, detector_spacing)},
    {0x00181314, OF_FRAME(DECIMAL, keys[MV_KEY_FLIP_ANGLE])},
    {0x00182010, AT_TOP(DECIMAL, detector_spacing)},
    {0x00186011, LISTED}, /* ultrasound regions */
    {0x00186012, KEPT},
    {0x0018601C, KEPT},
    {0x00186024, KEPT},
    {0x00186026, KEPT},
    {0x0018602C, KEPT},
    {0x0018602E, KEPT},
    {0x00189074, OF_FRAME(MOMENT, moment)},
    {0x00189076, SEARCHED}, /* diffusion gradient */
    {0x00189082, OF_FRAME(FD, keys[MV_KEY_ECHO])},
    {0x00189087, OF_FRAME(FD, keys[MV_KEY_B_VALUE])},
    {0x00189089, GRADIENT(FD)},
    {0x00189112, SEARCHED}, /* MR timing */
    {0x00189114, SEARCHED}, /* MR echo */
    {0x00189117, SEARCHED}, /* MR diffusion */
    {0x00189118, SEARCHED}, /* cardiac synchronisation */
    {0x00189226, SEARCHED}, /* MR frame type */
    {0x00189251, SEARCHED}, /* spin labelling */
    {0x00189257, OF_FRAME(WORD, keys[MV_KEY_SPIN_LABEL])},
    {0x0019100A, AT_TOP(US, mosaic_tiles)}, /* Siemens's */
    {0x0019100C, OF_FRAME(DECIMAL, keys[MV_KEY_B_VALUE])},
    {0x0019100E, GRADIENT(FD)},
    {0x001911BB, OF_FRAME(DECIMAL, keys[MV_KEY_GRADIENT_X])}, /* GE's */
    {0x001911BC, OF_FRAME(DECIMAL, keys[MV_KEY_GRADIENT_Y])},
    {0x001911BD, OF_FRAME(DECIMAL, keys[MV_KEY_GRADIENT_Z])},
    {0x0020000E, AT_TOP(TEXT, series_uid)},
    {0x00200011, AT_TOP(DECIMAL, series_number)},
    {0x00200012, OF_FRAME(DECIMAL, keys[MV_KEY_ACQUISITION])},
    {0x00200013, OF_FRAME(DECIMAL, keys[MV_KEY_INSTANCE])},
    {0x00200030, OF_FRAME(DECIMAL, position)}, /* ACR-NEMA's */
    {0x00200032, OF_FRAME(DECIMAL, position)},
    {0x00200035, OF_FRAME(DECIMAL, orientation)},
    {0x00200037, OF_FRAME(DECIMAL, orientation)},
    {0x00200060, AT_TOP(TEXT, laterality)},
    {0x00200062, AT_TOP(TEXT, laterality)},
    {0x00200100, OF_FRAME(DECIMAL, keys[MV_KEY_TEMPORAL])},
    {0x00209071, SEARCHED}, /* frame anatomy */
    {0x00209072, OF_FILE(TEXT, laterality)},
    {0x00209111, SEARCHED}, /* frame content */
    {0x00209113, SEARCHED}, /* plane position */
    {0x00209116, SEARCHED}, /* plane orientation */
    {0x00209128, OF_FRAME(UL, keys[MV_KEY_TEMPORAL])},
    {0x00209153, OF_FRAME(FD, keys[MV_KEY_TRIGGER])},
    {0x00209157, OF_FRAME(INDICES, keys[MV_KEY_INDEX])},
    {0x00209241, OF_FRAME(FL, keys[MV_KEY_CARDIAC_PHASE])},
    {0x0021105E, OF_FRAME(DECIMAL, timer)}, /* GE's */
    {0x00220031, SEARCHED},                 /* ophthalmic frame location */
    {0x00220032, OF_FRAME(FL, on_fundus)},
    {0x00280002, AT_TOP(US, channels)},
    {0x00280004, AT_TOP(TEXT, photometric)},
    {0x00280006, AT_TOP(US, planar)},
    {0x00280008, AT_TOP(DECIMAL, stated_frames)},
    {0x00280010, AT_TOP(US, rows)},
    {0x00280011, AT_TOP(US, columns)},
    {0x00280030, OF_FRAME(DECIMAL, pixel_spacing)},
    {0x00280100, AT_TOP(US, bits_allocated)},
    {0x00280101, AT_TOP(US, bits_stored)},
    {0x00280102, AT_TOP(US, high_bit)},
    {0x00280103, AT_TOP(US, is_signed)},
    {0x00280120, KEPT}, /* padding */
    {0x00280121, KEPT},
    {0x00281052, OF_FRAME(DECIMAL, scale.intercept)},
    {0x00281053, OF_FRAME(DECIMAL, scale.slope)},
    {0x00281054, OF_FILE(TEXT, rescale_type)},
    {0x00281101, AT_TOP(US, palette_shape)},
    {0x00281201, AT_TOP(SPAN, palettes[0])},
    {0x00281202, AT_TOP(SPAN, palettes[1])},
    {0x00281203, AT_TOP(SPAN, palettes[2])},
    {0x00283000, LISTED}, /* modality table */
    {0x00283002, KEPT},
    {0x00283006, KEPT},
    {0x00289110, SEARCHED}, /* pixel measures */
    {0x00289145, SEARCHED}, /* pixel value transformation */
    {0x00291010, AT_TOP(SPAN, siemens_header)},
    {0x0043102F, AT_TOP(US, ge_part)},
    {0x00431039, OF_FRAME(DECIMAL, keys[MV_KEY_B_VALUE])},
    {0x00480006, AT_TOP(UL, slide_size[0])},
    {0x00480007, AT_TOP(UL, slide_size[1])},
    {0x00540010, KEPT}, /* nuclear medicine's vectors */
    {0x00540020, KEPT},
    {0x00540022, SEARCHED}, /* detectors, which place a nuclear medicine image */
    {0x00540030, KEPT},
    {0x00540050, KEPT},
    {0x00540060, KEPT},
    {0x00540062, SEARCHED}, /* gating */
    {0x00540063, SEARCHED},
    {0x00540070, KEPT},
    {0x00540080, KEPT},
    {0x00540090, KEPT},
    {0x00540100, KEPT},
    {0x00541300, OF_FRAME(DECIMAL, reference_ms)},
    {0x00541330, OF_FRAME(US, keys[MV_KEY_IMAGE_INDEX])},
    {0x00620001, AT_TOP(TEXT, segmentation_type)},
    {0x00620002, LISTED}, /* segments */
    {0x00620004, KEPT},
    {0x00620005, KEPT},
    {0x0062000A, SEARCHED}, /* segment identification */
    {0x0062000B, OF_FRAME(US, segment)},
    {0x0062000D, KEPT},
    {0x0062000E, AT_TOP(US, full_fraction)},
    {0x00651009, OF_FRAME(FD, keys[MV_KEY_B_VALUE])}, /* United Imaging's */
    {0x00651037, GRADIENT(FD)},
    {0x00651050, AT_TOP(DECIMAL, grid_tiles)},
    {0x00651051, FRAMES},
    {0x20011003, OF_FRAME(FL, keys[MV_KEY_B_VALUE])}, /* Philips's */
    {0x20011008, OF_FRAME(DECIMAL, keys[MV_KEY_CARDIAC_PHASE])},
    {0x200510B0, OF_FRAME(FL, keys[MV_KEY_GRADIENT_X])},
    {0x200510B1, OF_FRAME(FL, keys[MV_KEY_GRADIENT_Y])},
    {0x200510B2, OF_FRAME(FL, keys[MV_KEY_GRADIENT_Z])},
    {0x20051412, OF_FRAME(DECIMAL, keys[MV_KEY_B_NUMBER])},
    {0x20051413, OF_FRAME(DECIMAL, keys[MV_KEY_GRADIENT_NUMBER])},
    {0x20051429, OF_FRAME(WORD, keys[MV_KEY_SPIN_LABEL])},
    {0x20051596, OF_FRAME(DECIMAL, keys[MV_KEY_DIFFUSION_ORDER])},
    {0x30020011, AT_TOP(DECIMAL, detector_spacing)},
    {0x3004000C, AT_TOP(SPAN, frame_offsets)},
    {0x3004000E, AT_TOP(DECIMAL, dose_scale)},
    {0x30060010, LISTED}, /* the scans that contours were drawn on */
    {0x30060012, LISTED},
    {0x30060014, LISTED},
    {0x30060020, LISTED}, /* structures */
    {0x30060022, KEPT},
    {0x30060026, KEPT},
    {0x3006002A, KEPT},
    {0x30060039, LISTED}, /* their contours */
    {0x30060040, LISTED},
    {0x30060042, KEPT},
    {0x30060050, KEPT},
    {0x30060084, KEPT},
    {0x52009229, SEARCHED}, /* shared functional groups */
    {0x52009230, FRAMES},
};

static const struct {
    const char *name;
    u16 group;
    u8 block;
} creators[] = {
    {"SIEMENS MR HEADER", 0x0019, 0x10},
    {"GEMS_ACQU_01", 0x0019, 0x11}, /* usually in 0x10 too */
    {"GEMS_RELA_01", 0x0021, 0x10},
    {"SIEMENS CSA HEADER", 0x0029, 0x10},
    {"GEMS_PARM_01", 0x0043, 0x10},
    {"Image Private Header", 0x0065, 0x10},
    {"Philips Imaging DD 001", 0x2001, 0x10},
    {"Philips MR Imaging DD 001", 0x2005, 0x10},
    {"Philips MR Imaging DD 005", 0x2005, 0x14},
    {"Philips MR Imaging DD 006", 0x2005, 0x15},
};

static int compare_tag(const void *tag, const void *attribute) {
    const u32 a = *(const u32 *)tag, b = ((const mv_dicom_attribute *)attribute)->tag;
    return (a > b) - (a < b);
}

const mv_dicom_attribute *mv_dicom_attribute_of(u32 tag) {
    return bsearch(&tag, attributes, MV_COUNT(attributes), sizeof *attributes, compare_tag);
}

u8 mv_dicom_block_of(u16 group, const char *creator) {
    for (size_t i = 0; i < MV_COUNT(creators); i++)
        if (creators[i].group == group && mv_same_text(creators[i].name, creator))
            return creators[i].block;
    return 0;
}
