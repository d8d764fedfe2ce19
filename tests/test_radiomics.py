"""measure --radiomics, against PyRadiomics' baseline, the IBSI's digital phantom and the definitions."""

import itertools
import json

import numpy as np
import pytest
from scipy import ndimage as ndi
from scipy.spatial.distance import pdist
from support import python_package

mivox = python_package()

# The Image Biomarker Standardisation Initiative's phantom (Zwanenburg et al., Radiology, 2020; CC BY 4.0),
# with 0 outside its mask, and its reference values for 3D features averaged over the directions.
PHANTOM = "14411 14611 41641 44641  14411 11611 01311 44611  14400 11111 11011 11611  14400 11111 11111 11611"
IBSI = {
    "shape": "MeshVolume 556 VoxelVolume 592 SurfaceArea 388 SurfaceVolumeRatio 0.698 Sphericity 0.843 "
    "Maximum3DDiameter 13.1 Elongation 0.816 Flatness 0.749 ",
    "firstorder": "Mean 2.15 Variance 3.05 Skewness 1.08 Median 1 10Percentile 1 90Percentile 4 "
    "InterquartileRange 3 MeanAbsoluteDeviation 1.55 RobustMeanAbsoluteDeviation 1.11 "
    "Energy 567 RootMeanSquared 2.77 Entropy 1.27 Uniformity 0.512 ",
    "glcm": "MaximumProbability 0.503 JointAverage 2.14 SumSquares 3.1 JointEntropy 2.4 "
    "DifferenceAverage 1.43 DifferenceVariance 3.06 DifferenceEntropy 1.56 SumAverage 4.29 "
    "SumEntropy 1.92 JointEnergy 0.303 Contrast 5.32 Id 0.677 Idn 0.851 Idm 0.618 Idmn 0.898 "
    "InverseVariance 0.0604 Correlation 0.157 Autocorrelation 5.06 ClusterTendency 7.07 "
    "ClusterShade 16.6 ClusterProminence 145 Imc1 -0.157 Imc2 0.52 ",
    "glrlm": "ShortRunEmphasis 0.705 LongRunEmphasis 3.06 LowGrayLevelRunEmphasis 0.603 "
    "HighGrayLevelRunEmphasis 9.7 GrayLevelNonUniformity 21.8 RunLengthNonUniformity 26.9 "
    "RunPercentage 0.68 GrayLevelVariance 3.46 RunVariance 0.574 RunEntropy 2.43 ",
    "glszm": "SmallAreaEmphasis 0.255 LargeAreaEmphasis 550 LowGrayLevelZoneEmphasis 0.253 "
    "HighGrayLevelZoneEmphasis 15.6 GrayLevelNonUniformity 1.4 SizeZoneNonUniformity 1 "
    "ZonePercentage 0.0676 GrayLevelVariance 2.64 ZoneVariance 331 ZoneEntropy 2.32 ",
    "gldm": "SmallDependenceEmphasis 0.045 LargeDependenceEmphasis 109 LowGrayLevelEmphasis 0.693 "
    "HighGrayLevelEmphasis 7.66 GrayLevelNonUniformity 37.9 DependenceNonUniformity 4.86 "
    "DependenceVariance 22.1 DependenceEntropy 4.4 ",
    "ngtdm": "Coarseness 0.0296 Contrast 0.584 Busyness 6.54 Complexity 13.5 Strength 0.763 ",
}


def features(image, labels, spacing=(1, 1, 1), row=0, **how):
    table = mivox.measure(image, labels, radiomics=True, spacing=spacing, **how)
    return {name: column[row] for name, column in list(table.items())[-107:]}


def test_the_ibsi_phantom(device):
    image = np.array([int(digit) for digit in PHANTOM if digit != " "], "u1").reshape(4, 4, 5)
    found = features(image, image > 0, (2, 2, 2), bin_width=1, device=device)
    for family, text in IBSI.items():
        wanted = dict(zip(text.split()[::2], map(float, text.split()[1::2]), strict=True))
        assert {name: float(f"{found[f'{family}_{name}']:.3g}") for name in wanted} == wanted
    # The IBSI takes the excess kurtosis, and the covariance of a sample.
    assert found["firstorder_Kurtosis"] - 3 == pytest.approx(-0.355, abs=5e-4)
    assert found["shape_MajorAxisLength"] * np.sqrt(74 / 73) == pytest.approx(11.4, abs=0.05)


def test_pyradiomics_baseline(test_data):
    folder = test_data / "study" / "radiomics" / "brain1"
    found = features(mivox.read(folder / "image.nrrd"), mivox.read(folder / "label.nrrd"), None)
    for name, value in json.loads((folder / "features.json").read_text()).items():
        of_mesh = name.split("_")[1] in ("MeshVolume", "SurfaceArea", "Sphericity", "SurfaceVolumeRatio")
        assert found[name] == pytest.approx(value, rel=5e-3 if of_mesh else 1e-8), name


@pytest.mark.parametrize(("seed", "levels"), [(0, 5), (1, 40), (2, 150)])
def test_levels_mcc_and_diameters_by_their_definitions(seed, levels):
    rng, spacing = np.random.default_rng(seed), np.array([2, 0.7, 1.1])
    image, mask = (ndi.gaussian_filter(rng.standard_normal((12, 17, 20)), 1.2) for _ in range(2))
    mask = mask > 0
    found = features(image, mask, spacing, levels=levels)
    grey = np.pad(np.digitize(image, np.histogram_bin_edges(image[mask], levels)[:-1]) * mask, 1)
    coefficients = []
    for step in list(itertools.product((-1, 0, 1), repeat=3))[14:]:
        counts = np.zeros((levels + 1, levels + 1))
        np.add.at(counts, (grey, np.roll(grey, step, (0, 1, 2))), 1)
        counts = (counts + counts.T)[1:, 1:]
        counts = counts[counts.any(0)][:, counts.any(0)]
        moves = counts / counts.sum(1, keepdims=True)
        coefficients.append(np.sqrt(np.sort(np.linalg.eigvals(moves @ moves).real)[-2]))
    assert found["glcm_MCC"] == pytest.approx(np.mean(coefficients), rel=1e-7)
    vertices = np.concatenate(
        [np.argwhere(np.diff(grey > 0, axis=axis)) + np.eye(3)[axis] / 2 for axis in range(3)]
    )
    assert found["shape_Maximum3DDiameter"] == pytest.approx(pdist(vertices * spacing).max())
    for axis, name in enumerate(["Slice", "Column", "Row"]):
        widest = max(
            pdist(vertices[vertices[:, axis] == at] * spacing).max(initial=0) for at in set(vertices[:, axis])
        )
        assert found[f"shape_Maximum2DDiameter{name}"] == pytest.approx(widest)


def test_a_region_is_measured_as_if_it_were_alone():
    rng = np.random.default_rng(0)
    image, labels = rng.normal(-50, 90, (6, 9, 11)), rng.integers(0, 4, (6, 9, 11)) * 7
    image[labels == 7] = np.nan
    assert features(image, labels, row=2) == features(image, labels == 21)
    without_values = features(image, labels, row=0)
    assert {name.split("_")[0] for name, value in without_values.items() if not np.isnan(value)} == {"shape"}


def test_flat_and_single_voxels():
    flat = features(np.full((3, 3, 3), 0.1), np.ones((3, 3, 3), "u1"))
    assert [
        flat[name]
        for name in ("glcm_MCC", "glcm_Correlation", "glcm_Imc1", "firstorder_Kurtosis", "ngtdm_Coarseness")
    ] == [1, 1, 0, 0, 1e6]
    single = features(np.ones((1, 1, 1)), np.ones((1, 1, 1), "u1"))
    assert single["shape_MeshVolume"] == pytest.approx(1 / 6) and np.isnan(single["glcm_Contrast"])


def test_too_many_bins_are_refused():
    with pytest.raises(mivox.DataError, match=r"label 1: .* larger bin-width"):
        features(np.array([[[0, 1e9]]]), np.ones((1, 1, 2), "u1"))
