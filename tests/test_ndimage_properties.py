"""mivox.ndimage against SciPy, on seeded draws of shapes, types, strides and arguments."""

import importlib
import os
import warnings

import numpy as np
import pytest
import scipy.ndimage

pytestmark = pytest.mark.unsanitized
mivox = pytest.importorskip("mivox")
ndi = importlib.import_module("mivox.ndimage")

TYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f4", "f8", "f8"]
MODES = ["reflect", "constant", "nearest", "mirror", "wrap", "grid-mirror", "grid-constant", "grid-wrap"]
DRAWS = int(os.environ.get("MIVOX_TEST_DRAWS", "60"))


class Draw:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def one(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def whole(self, low, high, count=None):
        return self.rng.integers(low, high + 1, count).tolist()

    def shape(self, fewest=1, most=3):
        """Large enough for the tuned paths in a third of the draws."""
        ndim = self.whole(fewest, most)
        if self.rng.random() < 0.35:
            low, high = {1: (4100, 20000), 2: (40, 330), 3: (14, 38)}.get(ndim, (4, 10))
            return tuple(self.whole(low, high, ndim))
        return tuple(self.whole(1, 9 if ndim < 4 else 5, ndim))

    def strided(self, array):
        kind = self.whole(0, 5)
        if kind == 0:
            return np.asfortranarray(array)
        if kind == 1:
            return np.repeat(array, 2, -1)[..., ::2]
        return np.flip(np.flip(array).copy()) if kind == 2 else array

    def array(self, fewest=1, most=3):
        dtype = np.dtype(self.one(*TYPES))
        values = self.rng.uniform(0 if dtype.kind == "u" else -100, 100, self.shape(fewest, most))
        return self.strided(values > -60 if dtype.kind == "b" else values.astype(dtype))

    def mask(self, shape):
        return self.strided(self.rng.random(shape) < self.one(0.3, 0.6, 0.9, 0.995))

    def axes(self, ndim):
        """As keywords, and how many there are."""
        if ndim <= 3 and self.whole(0, 2):
            return {}, ndim
        axes = sorted(self.rng.permutation(ndim)[: self.whole(1, min(ndim, 3))].tolist())
        return {"axes": tuple(axes)}, len(axes)

    def origins(self, sizes):
        return self.one(0, [self.whole(-(size // 2), (size - 1) // 2) for size in sizes])

    def footprint(self, count):
        footprint = self.rng.random(self.one(self.whole(1, 4, count), [3] * count)) < self.one(0.6, 1)
        footprint.flat[self.whole(0, footprint.size - 1)] = True
        if self.whole(0, 4):
            return footprint
        radii = self.whole(1, 2, count)
        places = np.ogrid[tuple(slice(-1, 1, (2 * radius + 1) * 1j) for radius in radii)]
        return sum(place**2 for place in places) <= 1

    def common(self):
        return {
            "mode": self.one(*MODES),
            "cval": self.one(0, 7),
            "output": self.one(None, None, "f4", "f8", "i4"),
        }


def lines(draw):
    array, keywords = draw.array(most=5), draw.common()
    axes, count = draw.axes(array.ndim)
    axis, size = draw.whole(-array.ndim, array.ndim - 1), draw.whole(1, draw.one(8, 40))
    along = {"axis": axis, "origin": draw.whole(-(size // 2), (size - 1) // 2)}
    sizes, modes = draw.whole(1, 6, count), draw.one({}, {"mode": [draw.one(*MODES) for _ in range(count)]})
    sigmas = [draw.one(0, 0.6, 1, 2.5) for _ in range(count)]
    name, argument, more = draw.one(
        (draw.one("correlate1d", "convolve1d"), [draw.rng.random(size)], along),
        (draw.one("uniform", "minimum", "maximum") + "_filter1d", [size], along),
        (
            draw.one("uniform", "minimum", "maximum") + "_filter",
            [sizes],
            {"origin": draw.origins(sizes), **axes, **modes},
        ),
        ("gaussian_filter", [sigmas], {**axes, **modes}),
        ("gaussian_filter", [1.3], {"order": draw.whole(0, 3, count), **axes}),
        (draw.one("gaussian_laplace", "gaussian_gradient_magnitude"), [1.1], {**axes, **modes}),
        (draw.one("sobel", "prewitt"), [axis], {}),
        ("laplace", [], {**axes, **modes}),
    )
    return name, [array, *argument], keywords | more


def windows(draw):
    array, keywords = draw.array(most=5), draw.common()
    axes, count = draw.axes(array.ndim)
    footprint = draw.footprint(count)
    if array.ndim == 1:  # where SciPy's rank filter overlooks a footprint's gaps, and the output's type
        footprint[:], keywords["output"] = True, None
        array = array if array.size >= 5 else np.tile(array, 5)  # and reads beyond a short array
    keywords |= {"origin": draw.origins(footprint.shape), **axes}
    grey = "grey_erosion", "grey_dilation", "grey_opening", "grey_closing", "morphological_gradient"
    heights = draw.one({}, {"structure": draw.rng.integers(0, 9, footprint.shape)})
    heights = {} if array.dtype.kind == "u" else heights  # C leaves a negative number's cast open
    name, argument, more = draw.one(
        (draw.one("correlate", "convolve"), [draw.rng.random(footprint.shape) * footprint], None),
        (draw.one("minimum_filter", "maximum_filter", "median_filter"), [], {}),
        ("rank_filter", [draw.whole(-footprint.sum(), footprint.sum() - 1)], {}),
        ("percentile_filter", [draw.whole(-100, 100)], {}),
        (draw.one(*grey), [], heights),
        (draw.one("white_tophat", "black_tophat", "morphological_laplace"), [], {"output": None}),
    )
    return name, [array, *argument], keywords | ({} if more is None else {"footprint": footprint, **more})


def masks(draw):
    mask = draw.mask(draw.shape(most=4))
    axes, count = draw.axes(mask.ndim)
    structure = draw.footprint(count)
    keywords = {"structure": structure, "origin": draw.origins(structure.shape), **axes}
    within = {"mask": draw.one(None, draw.mask(mask.shape)), "border_value": draw.whole(0, 1)}
    # SciPy's quicker way writes out of bounds with some structures.
    repeated = {"iterations": draw.whole(1, 11), "brute_force": True}
    name, keywords = draw.one(
        ("binary_" + draw.one("erosion", "dilation", "opening", "closing"), keywords | within | repeated),
        ("binary_" + draw.one("erosion", "dilation"), {**axes, **within, "iterations": draw.whole(0, 3)}),
        (draw.one("binary_propagation", "binary_fill_holes"), axes),
        ("binary_hit_or_miss", {"structure1": structure, **axes}),
    )
    return name, [mask.astype(draw.one("?", "?", "u1", "f4"))], keywords


def regions(draw):
    array = draw.array()
    mask, ndim = draw.mask(array.shape), array.ndim
    structure = scipy.ndimage.generate_binary_structure(ndim, draw.whole(1, ndim))
    labels = draw.rng.integers(0, 6, array.shape).astype(draw.one("u1", "i4", "i8"))
    sampling = draw.one(None, 0.7, draw.whole(1, 3, ndim), draw.rng.uniform(0.5, 3, ndim))
    distinct = draw.rng.permutation(array.size).reshape(array.shape)
    index = draw.one(None, int(labels.max()), [3, 1, 9, 0]) if labels.any() else [0, 2]
    measure = draw.one("sum_labels", "mean", "variance", "standard_deviation", "minimum", "maximum")
    return draw.one(
        (draw.one("label", "binary_fill_holes"), [mask, structure], {}),
        ("distance_transform_edt", [mask, sampling], {"return_indices": draw.one(False, True)}),
        (measure, [array, labels, index], {}),
        (draw.one("center_of_mass", "extrema", "maximum_position"), [distinct, labels, index], {}),
        ("find_objects", [labels * mask], {}),
    )


def splines(draw):
    array, keywords = draw.array(), draw.common()
    ndim, rng = array.ndim, draw.rng
    keywords |= {"order": draw.whole(0, 5), "prefilter": draw.one(True, True, False)}
    places = rng.uniform(-0.7, 1.7, (*draw.shape(), ndim)) * array.shape
    places = draw.one(
        places, places.astype("f4"), np.round(places * 2) / 2 if keywords["order"] < 2 else places
    )
    matrix = np.eye(ndim) + draw.one(rng.normal(0, 0.3, (ndim, ndim)), rng.integers(-3, 3, (ndim, ndim)) / 10)
    edges = {"grid_mode": keywords["mode"] not in ("constant", "wrap") and draw.one(False, True)}
    choices = [
        ("map_coordinates", [array, np.moveaxis(places, -1, 0)], keywords),
        (
            "affine_transform",
            [array, draw.one(matrix, np.diag(matrix)), rng.integers(-20, 20, ndim) / 10],
            keywords,
        ),
        ("zoom", [array, draw.one(2, rng.uniform(0.6, 1.7, ndim))], keywords | edges),
        ("shift", [array, draw.one(1, rng.normal(0, 3, ndim))], keywords),
        ("spline_filter", [draw.array(most=4), draw.whole(2, 5)], {"mode": keywords["mode"]}),
        (
            "rotate",
            [draw.array(2, 4), draw.one(90, 30, rng.uniform(-200, 200))],
            keywords | {"axes": draw.one((1, 0), (-1, 0), (-1, -2))},
        ),
    ]
    return draw.one(*choices)


def assert_same(got, wanted, is_narrow):
    assert type(got) is type(wanted)
    if isinstance(wanted, tuple | list):
        assert len(got) == len(wanted)
        for pair in zip(got, wanted, strict=True):
            assert_same(*pair, is_narrow)
    elif isinstance(wanted, np.ndarray | np.generic):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        if wanted.dtype.kind == "f":
            error = 3e-6 if wanted.dtype == np.float32 else 1e-6 if is_narrow else 1e-12
            np.testing.assert_allclose(got, wanted, rtol=error, atol=100 * error)
        else:
            np.testing.assert_array_equal(got, wanted)
    else:
        assert got == wanted


@pytest.fixture
def on_device(device):
    mivox.configure(device=device, strict=True)
    yield
    mivox.configure(device="auto", strict=False)


@pytest.mark.parametrize("family", [lines, windows, masks, regions, splines])
def test_drawn_calls_give_scipys_answer(family, on_device):
    wrong = []
    for seed in range(DRAWS):
        name, arguments, keywords = family(Draw(seed))
        before = arguments[0].copy()
        ndi.routes(reset=True)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                wanted = getattr(scipy.ndimage, name)(*arguments, **keywords)
            except TypeError:  # booleans cannot be subtracted
                assert before.dtype == bool
                with pytest.raises(TypeError):
                    getattr(ndi, name)(*arguments, **keywords)
                continue
            if seed % 2:  # the call is then repeated from a plan, made for other elements
                getattr(ndi, name)(np.ones_like(before), *arguments[1:], **keywords)
            got = getattr(ndi, name)(*arguments, **keywords)
        reasons = [[""], ["SciPy is quicker with so few points"]]
        if before.dtype == bool:
            reasons.append(["a cval that the input's type does not hold"])
        try:
            assert [route.reason for route in ndi.routes()] in reasons
            assert np.array_equal(arguments[0], before)
            assert_same(got, wanted, family is regions and before.dtype == np.float32)
        except AssertionError as error:
            wrong.append(f"seed {seed}: {name} {before.dtype}{before.shape} {keywords}: {error}")
    assert not wrong, "\n\n".join(wrong)
