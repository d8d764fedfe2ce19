/* Formats that mivox knows and does not read, and what converts them. */
#include <string.h>

#include "core/numbers.h"
#include "io/formats.h"

#define AT(offset, bytes) offset, sizeof(bytes) - 1, bytes, NULL
#define NAMED(ending) 0, 0, "", ending
#define BIO_FORMATS "convert it to OME-TIFF with Bio-Formats' bfconvert"
#define OCT_CONVERTER "convert it to DICOM with the Python package OCT-Converter"
#define UNPACK "unpack it first"

static const struct {
    size_t offset, size;
    const char *signature, *ending, *name, *remedy;
} formats[] = {
    {AT(0, "CMDb"), "a Heidelberg E2E file", "export it as .vol or XML, or " OCT_CONVERTER},
    {AT(0, "E2EMultipleVolumeFile"), "a Heidelberg E2E file", "export it as .vol or XML, or " OCT_CONVERTER},
    {AT(0, "FOCT"), "a Topcon FDA or FDS file", OCT_CONVERTER},
    {AT(0, "\xA5\xA7\xD5\x7C"), "a Bioptigen OCT file", OCT_CONVERTER},
    {AT(0, "CDF\1"), "a MINC 1 or netCDF file", "convert it with mnc2nii or nibabel's nib-convert"},
    {AT(0, "CDF\2"), "a MINC 1 or netCDF file", "convert it with mnc2nii or nibabel's nib-convert"},
    {AT(0, "\x89HDF\r\n"), "an HDF5 file, as MINC 2 and Imaris are",
     "convert MINC with mnc2nii, and Imaris with bfconvert"},
    {AT(0, "# === DATA DESCRIPTION FILE"), "a Philips PAR/REC header", "convert it with dcm2niix"},
    {AT(0, "MATRIX7"), "an ECAT 7 file", "convert it with dcm2niix"},
    {AT(0, "!INTERFILE"), "an Interfile header", "convert it with medcon"},
    {AT(0, "IMGF"), "a GE Signa file", "convert it with ITK or 3D Slicer"},
    {AT(0, "mrtrix image"), "an MRtrix image", "convert it with mrconvert"},
    {AT(0, "##TITLE="), "a Bruker ParaVision file", "convert its study with brkraw"},
    {AT(0, "# vtk DataFile"), "a VTK file", "save the image as NRRD or MetaImage with 3D Slicer or ParaView"},
    {AT(0, "CTDATA-HEADER"), "a Scanco ISQ file", "convert it with ITK's IOScanco"},
    {AT(0, "MATLAB "), "a MATLAB file", "save the array with niftiwrite"},
    {AT(0, "ZISRAWFILE"), "a Zeiss CZI file", BIO_FORMATS},
    {AT(0, "\xDA\xCE\xBE\x0A"), "a Nikon ND2 file", BIO_FORMATS},
    {AT(0, "OLYMPUSRAWFORMAT"), "an Olympus OIR file", BIO_FORMATS},
    {AT(0, "# AmiraMesh"), "an Amira file", BIO_FORMATS},
    {AT(208, "MAP "), "an MRC file", BIO_FORMATS},
    {AT(0, "GIF8"), "a GIF picture", "save it as PNG or TIFF"},
    {AT(0, "%PDF"), "a PDF document", "export the scan itself from the device"},
    {AT(0, "PK\3\4"), "a zip archive", UNPACK},
    {AT(0, "7z\xBC\xAF"), "a 7-Zip archive", UNPACK},
    {AT(0, "Rar!"), "a RAR archive", UNPACK},
    {AT(257, "ustar"), "a tar archive", UNPACK},
    {AT(0, "BZh"), "a bzip2 file", UNPACK},
    {AT(0, "\3757zXZ"), "an xz file", UNPACK},
    {AT(0, "\x28\xB5\x2F\xFD"), "a Zstandard file", UNPACK},
    {NAMED(".rec"), "the data of a Philips PAR/REC pair", "convert its header with dcm2niix"},
    {NAMED(".head"), "an AFNI header", "convert it with 3dAFNItoNIFTI"},
    {NAMED(".brik"), "AFNI data", "convert them with 3dAFNItoNIFTI"},
    {NAMED(".brik.gz"), "AFNI data", "convert them with 3dAFNItoNIFTI"},
    {NAMED("2dseq"), "Bruker ParaVision data", "convert their study with brkraw"},
    {NAMED(".lif"), "a Leica LIF file", BIO_FORMATS},
    {NAMED(".bmp"), "a BMP picture", "save it as PNG or TIFF"},
};

mivox_status mv_refuse_foreign(const mv_reading *reading) {
    for (size_t i = 0; i < MV_COUNT(formats); i++)
        if (formats[i].ending
                ? mv_ends_with(reading->input.path, formats[i].ending)
                : memcmp(reading->head + formats[i].offset, formats[i].signature, formats[i].size) == 0)
            return mv_fail(MIVOX_ERROR_DATA, "this is %s: %s", formats[i].name, formats[i].remedy);
    return MIVOX_OK;
}
