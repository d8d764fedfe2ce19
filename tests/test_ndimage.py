"""mivox.ndimage as a stand-in for scipy.ndimage, and the steps that share its filters."""

import importlib
import inspect
import itertools
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.ndimage
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import median_filter
from support import python_package

pytestmark = pytest.mark.unsanitized
mivox = python_package()
ndi = importlib.import_module("mivox.ndimage")
VOLUME = np.random.default_rng(1).integers(-500, 500, (12, 30, 41)).astype(np.int16)

SCIPYS_TESTS = """
import inspect, sys, pytest, mivox.ndimage as ndi
sys.modules["mivox"].configure(device="cpu")
ndi.install()
native, entered = [], []

def noting(function):
    return lambda *arguments, **keywords: entered.append(1) or function(*arguments, **keywords)

for name in "_nd_image", "_ni_label", "_rank_filter_1d":
    members = vars(sys.modules["scipy.ndimage." + name])
    members.update({key: noting(value) for key, value in members.items() if inspect.isroutine(value)})

class Counter:
    def pytest_runtest_logreport(self, report):
        if report.when == "call" and report.passed:
            native.append(not entered)
        entered.clear()

status = pytest.main(["--pyargs", "scipy.ndimage.tests", "-q", "-c", "/dev/null", "-m", "not slow",
                      "--tb=short", "--disable-warnings", "-p", "no:cacheprovider"], [Counter()])
print(sum(native), "of", len(native), "tests never entered SciPy's compiled code")
sys.exit(status or sum(native) < 0.7 * len(native))
"""


def python(*arguments, folder):
    paths = f"{mivox.__path__[0]}/.."
    command = [sys.executable, *arguments]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | {"PYTHONPATH": paths}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done


@pytest.fixture
def configured(device):
    mivox.configure(device=device, strict=True)
    yield
    mivox.configure(device="auto", strict=False)


def test_scipys_own_tests_pass(tmp_path):
    print(python("-c", SCIPYS_TESTS, folder=tmp_path).stdout[-100:])


def test_names_and_defaults_are_scipys():
    def parameters(function):
        return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]

    assert set(ndi.__all__) == set(scipy.ndimage.__all__)
    for name in ndi.__all__:
        assert parameters(getattr(ndi, name)) == parameters(getattr(scipy.ndimage, name)), name


def test_install_reaches_names_already_imported_and_uninstall_restores_them():
    theirs = scipy.ndimage.median_filter
    ndi.install()
    ndi.install()
    try:
        assert scipy.ndimage.median_filter is median_filter is ndi.median_filter
    finally:
        ndi.uninstall()
    assert scipy.ndimage.median_filter is median_filter is theirs is not ndi.median_filter


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_install_reaches_the_old_modules():
    ndi.install()
    try:
        from scipy.ndimage.interpolation import zoom

        assert zoom is ndi.zoom and not hasattr(scipy.ndimage.filters, "zoom")
    finally:
        ndi.uninstall()
    assert scipy.ndimage.interpolation.zoom is not ndi.zoom


def test_routes_say_who_answered_and_why():
    ndi.routes(reset=True)
    ndi.sobel(VOLUME)
    ndi.sobel(VOLUME)
    assert ndi.sobel(VOLUME * 1j).dtype == complex
    assert ndi.routes() == [("sobel", "mivox", "", 2), ("sobel", "scipy", "the type complex128", 1)]


def test_a_script_runs_unedited(tmp_path):
    (tmp_path / "sibling.py").write_text("from scipy.ndimage import label")
    (tmp_path / "count.py").write_text(
        "import sys, sibling\nprint(sibling.label([1, 0, 1])[1], *sys.argv[1:])"
    )
    done = python("-m", "mivox.ndimage", "--routes", "count.py", "--flag", folder=tmp_path)
    assert (done.stdout, done.stderr.split()) == ("2 --flag\n", ["1", "label", "mivox"])


def test_spawned_workers_inherit_the_installation(tmp_path):
    (tmp_path / "work.py").write_text("""
import multiprocessing, mivox
from scipy.ndimage import zoom

def owner():
    return zoom.__module__, mivox._context.on(None).threads

if __name__ == "__main__":
    mivox.configure(threads=1)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(*pool.apply(owner))
""")
    assert python("-m", "mivox.ndimage", "work.py", folder=tmp_path).stdout == "mivox.ndimage 1\n"


def test_without_scipy_the_rest_says_that_it_needs_it(tmp_path):
    code = """
import sys
sys.modules["scipy"] = None
import mivox.ndimage as ndi, pytest
assert ndi.rotate([[1, 2], [3, 4]], 90).tolist() == [[2, 4], [1, 3]]
pytest.raises(NotImplementedError, ndi.fourier_shift, [1.0], 1).match("needs SciPy")
pytest.raises(RuntimeError, ndi.sobel, [1.0], mode="edge").match("boundary mode")
"""
    python("-c", code, folder=tmp_path)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("gaussian_filter", [1]),
        ("median_filter", [3]),
        ("laplace", []),
        ("shift", [0.3]),
        ("binary_erosion", []),
    ],
)
def test_the_output_may_be_the_input(name, arguments):
    array = VOLUME > -400 if name.startswith("binary") else VOLUME.copy()
    wanted = getattr(scipy.ndimage, name)(array, *arguments)
    assert getattr(ndi, name)(array, *arguments, output=array) is array
    assert_array_equal(array, wanted)


def test_a_repeated_call_heeds_what_has_changed():
    weights, output = np.ones((1, 2, 2)), np.zeros((2, 3, 4))
    for turn in range(2):
        array, weights[0, 0, 0] = VOLUME[turn : turn + 2, :3, :4], turn
        assert_array_equal(ndi.correlate(array, weights), scipy.ndimage.correlate(array, weights))
        output[:] = 0
        assert ndi.sobel(array, output=output) is output and output.any()
        with pytest.warns(UserWarning, match="ignoring size"):
            ndi.median_filter(array, 3, np.ones((1, 2, 2)))
    ndi.rank_filter(VOLUME, 1, 2)
    with pytest.raises(TypeError):
        ndi.rank_filter(VOLUME, 1.0, 2)


def test_large_results_are_writable_and_their_own():
    array = np.tile(VOLUME, (4, 4, 4))
    first, second = ndi.sobel(array), ndi.sobel(array)
    first[:] = 0
    assert_array_equal(second, scipy.ndimage.sobel(array))


@pytest.mark.parametrize("sampling", [None, 0.7, (2.5, 0.7, 0.9)])
def test_distances_without_any_zero(sampling, configured):
    mask = np.ones(VOLUME.shape, bool)
    wanted = scipy.ndimage.distance_transform_edt(mask, sampling)
    assert_allclose(ndi.distance_transform_edt(mask, sampling), wanted, rtol=1e-14)


def test_the_spline_through_a_short_reflected_line(monkeypatch):
    """SciPy's own misses the elements before 1.18, and then so does mivox's."""
    line = np.array([1.0, 7, -3])
    assert_allclose(
        ndi.spline_filter(line, mode="reflect"), scipy.ndimage.spline_filter(line, mode="reflect")
    )
    monkeypatch.setattr("mivox.ndimage._splines._prefilter", lambda: 1)
    assert_allclose(ndi.map_coordinates(line, [[0, 1, 2]], mode="reflect"), line, rtol=1e-14)


def test_distances_beyond_what_f32_tells_apart():
    mask = np.ones((3, 5000), bool)
    mask[0, 0] = False
    assert_array_equal(ndi.distance_transform_edt(mask), scipy.ndimage.distance_transform_edt(mask))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_forks():
    wanted = scipy.ndimage.laplace(VOLUME)
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(ndi.laplace, [VOLUME] * 16))
    with multiprocessing.get_context("fork").Pool(2) as processes:
        results += processes.map_async(ndi.laplace, [VOLUME] * 4).get(60)
    assert all(np.array_equal(result, wanted) for result in results)


@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_arrays_stay_on_their_card(library):
    module = pytest.importorskip("cupy") if library == "cupy" else pytest.importorskip("torch")
    if not any(device["name"].startswith("cuda") for device in mivox.devices()):
        pytest.skip("there is no CUDA device")
    send = module.asarray if library == "cupy" else lambda array: module.from_numpy(array).cuda()
    for name, array, *arguments in [
        ("gaussian_filter", VOLUME, 1),
        ("gaussian_gradient_magnitude", VOLUME / 7, 1),
        ("white_tophat", VOLUME.astype(np.int64), 3),
        ("binary_closing", VOLUME > 0),
        ("binary_fill_holes", VOLUME > -300),
        ("rotate", VOLUME / 7, 20, (0, 2)),
        ("distance_transform_edt", VOLUME > -450, (2, 1, 1.1)),
        ("distance_transform_cdt", VOLUME > -450),
        ("variance", VOLUME, VOLUME % 5, [3, 1]),
        ("maximum", VOLUME, VOLUME % 5, np.array([3, 9])),
    ]:
        given, *others = (send(each) if type(each) is np.ndarray else each for each in (array, *arguments))
        got, wanted = getattr(ndi, name)(given, *others), getattr(scipy.ndimage, name)(array, *arguments)
        assert type(got) is type(given) and got.device == given.device
        got = got.get() if library == "cupy" else got.cpu().numpy()
        assert got.dtype == wanted.dtype
        assert_allclose(got, wanted, rtol=1e-10, atol=1e-9, err_msg=name)
    array, labels = VOLUME / 7, VOLUME % 5
    for name in "sum_labels", "mean", "standard_deviation", "minimum", "center_of_mass", "maximum_position":
        ours, theirs = getattr(ndi, name), getattr(scipy.ndimage, name)
        assert_allclose(ours(send(array)), theirs(array), err_msg=name)
        assert_allclose(ours(send(array), send(labels), 2), theirs(array, labels, 2), err_msg=name)
    for whole in VOLUME, VOLUME > 0, VOLUME.astype(np.uint8):
        for name in "sum_labels", "mean", "minimum", "maximum":
            got, wanted = getattr(ndi, name)(send(whole)), getattr(scipy.ndimage, name)(whole)
            assert got == wanted and type(got) is type(wanted), name
    assert ndi.find_objects(send(labels)) == scipy.ndimage.find_objects(labels)
    assert ndi.label(send(labels > 3))[1] == scipy.ndimage.label(labels > 3)[1]


def test_rank_step(device):
    got = mivox.rank(VOLUME, size=(1, 4, 3), before=(0, 1, 1), percentile=80, border="wrap", device=device)
    assert_array_equal(
        got, scipy.ndimage.percentile_filter(VOLUME, 80, (1, 4, 3), mode="wrap", origin=(0, -1, 0))
    )
    with pytest.raises(ValueError, match="border"):
        mivox.rank(VOLUME, size=3, border="wrap+warp")


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8"])
def test_ranks_near_each_end_and_between(configured, dtype):
    array = (VOLUME[:6] * np.abs(VOLUME[6:]) / 7).astype(np.int64 if dtype[0] != "f" else dtype).astype(dtype)
    array[:, :9] //= 99  # for ties
    for size in (3, 3, 3), (4, 4, 4), (3, 6, 5):
        for rank in 1, 3, 4, 7, 8, 15, 16, 20, -2, -5, -9, -16, -17:
            wanted = scipy.ndimage.rank_filter(array, rank, size)
            assert_array_equal(ndi.rank_filter(array, rank, size), wanted, f"{rank} of {size}")


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_smoothing_leaves_a_plateau_as_it_is(configured, dtype):
    mask = np.zeros((20, 40, 50), dtype)
    mask[:12, 5:, :30] = 1
    for sigma in *np.arange(0.5, 4.1, 0.25), (0, 2, 0), (3, 0, 0), 11:
        assert ndi.gaussian_filter(mask, sigma).max() <= max(
            scipy.ndimage.gaussian_filter(mask, sigma).max(), 1
        )
        for level in 1, 0.7, -1024, 255:
            flat = np.full_like(mask, level)
            got = ndi.gaussian_filter(flat, sigma)
            assert np.array_equal(got, flat) or np.array_equal(
                got, scipy.ndimage.gaussian_filter(flat, sigma)
            )
    assert_array_equal(ndi.convolve(mask.astype("f4"), np.ones((5, 5, 5)) / 125)[:9, 9:, :27], 1)


def test_a_rank_beside_a_constant_that_the_type_does_not_hold():
    for dtype, cval, output in ("u1", -1, None), ("i2", 1e5, None), ("i2", 2.5, float), ("f4", 0.1, float):
        got, wanted = (
            m.median_filter(VOLUME.astype(dtype), 3, None, output, "constant", cval)
            for m in (ndi, scipy.ndimage)
        )
        assert_array_equal(got, wanted)


@pytest.mark.parametrize("order", [1, 3])
def test_a_shift_that_leaves_little_in_view(configured, order):
    for distance in (0, 27.5, 30.2), (-11, 0, 0), 99:
        got, wanted = (m.shift(VOLUME / 7, distance, order=order, cval=3) for m in (ndi, scipy.ndimage))
        assert_allclose(got, wanted, atol=1e-10)


def test_correlate_step_has_a_border_for_each_axis(device):
    rows, columns = np.array([1.0, 2, -4]), np.array([3.0, 0, 1, 5])
    wanted = scipy.ndimage.correlate1d(
        scipy.ndimage.correlate1d(VOLUME, rows, 1, "f4", "mirror"), columns, mode="wrap"
    )
    assert_array_equal(
        mivox.correlate(VOLUME, np.outer(rows, columns), border="wrap+mirror", device=device), wanted
    )


def test_propagate_and_nearest_zero_steps(device):
    seeds, within, footprint = VOLUME > 495, VOLUME > 100, np.array([[[1, 1], [0, 1], [1, 0]]], np.uint8)
    got = mivox.propagate(seeds, steps=0, within=within, device=device)
    assert_array_equal(got, scipy.ndimage.binary_propagation(seeds, mask=within))
    got = mivox.propagate(seeds, footprint=footprint, steps=2, device=device)
    assert_array_equal(got, scipy.ndimage.binary_dilation(seeds, footprint, 2, brute_force=True))
    got = mivox.propagate(~seeds * 0.5, steps=2, shrink=True, outside=True, device=device)
    assert_array_equal(got, scipy.ndimage.binary_erosion(~seeds, iterations=2, border_value=1))
    indices = scipy.ndimage.distance_transform_edt(~seeds, (3, 1, 1), False, True)
    assert_array_equal(mivox.nearest_zero(~seeds, "y", spacing=(3, 1, 1), device=device), indices[1])


def test_linear_interpolation_keeps_flat_regions_and_infinities(configured):
    array = np.full((9, 20, 30), 7, np.float32)
    array[4, 10, 10] = np.inf
    matrix = [[1, 0.1, 0], [-0.1, 0.95, 0.2], [0.02, -0.2, 1.05]]
    wanted = scipy.ndimage.affine_transform(array, matrix, 0.123, order=1)
    assert_array_equal(ndi.affine_transform(array, matrix, 0.123, order=1), wanted)


@pytest.mark.parametrize("mode", ["constant", "grid-constant", "reflect"])
def test_the_last_bit_of_a_coordinate_decides_what_is_outside(configured, mode):
    array = np.tile(VOLUME, (1, 1, 4)).astype(np.float32)
    edges = [[-1e-17, -0.0, 0, 3.3, n - 1 - 1e-13, n - 1, n - 1 + 1e-13, 3e6] for n in array.shape]
    for name, argument in [
        ("affine_transform", [[1, 0.1, 0], [-0.1, 0.95, 0.2], [0.02, -0.2, 1.05]]),
        ("map_coordinates", np.meshgrid(*edges)),
        ("zoom", 1.3),
    ]:
        got, wanted = (
            getattr(m, name)(array, argument, order=1, mode=mode, cval=9) for m in (ndi, scipy.ndimage)
        )
        assert_allclose(got, wanted, atol=3e-4, err_msg=name)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8"])
def test_the_laplacian_wraps_as_scipys_and_is_zero_where_flat(configured, dtype):
    array = (VOLUME * 64).astype(dtype)
    array[:6] = 7.1
    assert_array_equal(ndi.laplace(array)[:5], 0)
    assert_allclose(ndi.laplace(array), scipy.ndimage.laplace(array), atol=0.02)


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2"])
def test_smoothed_integers_are_exact_in_noise_and_where_flat(dtype):
    rng, limits = np.random.default_rng(2), np.iinfo(dtype)
    array = rng.integers(limits.min, limits.max, (150, 33, 45), dtype, endpoint=True)
    array[:60] //= 50
    array[60:80], array[80:100], array[100:120] = limits.min, limits.max, np.arange(45) * 3
    for sigma, mode in [(1, "reflect"), (2.3, "constant"), (0.2, "mirror"), (12, "wrap")]:
        wanted = scipy.ndimage.gaussian_filter(array, sigma, mode=mode, cval=200)
        assert_array_equal(ndi.gaussian_filter(array, sigma, mode=mode, cval=200), wanted)
    wanted = scipy.ndimage.correlate1d(array, [0.25, 0.5, 0.25], 0, origin=1)
    assert_array_equal(ndi.correlate1d(array, [0.25, 0.5, 0.25], 0, origin=1), wanted)


def test_a_plan_writes_to_each_calls_own_output():
    for name, argument in ("gaussian_filter", 1), ("grey_opening", 3), ("shift", 0.3), ("laplace", None):
        arguments = [] if argument is None else [argument]
        for turn, dtype in enumerate(["i2", "i2", "f8", "i2", "f8", "i2"]):
            array = VOLUME + turn
            output = array if turn in (0, 5) else np.empty(array.shape, dtype, "F" if turn == 3 else "C")
            wanted = getattr(scipy.ndimage, name)(array, *arguments, output=dtype)
            assert getattr(ndi, name)(array, *arguments, output=output) is output
            assert_allclose(output, wanted, atol=1e-9, err_msg=name)


@pytest.mark.parametrize("dtype", ["?", "i2", "f4", "i8"])
def test_large_arrays_in_any_layout(dtype):
    array = np.random.default_rng(3).integers(0, 99, (70, 3, 131, 9)).astype(dtype)
    views = [array.transpose(order) for order in itertools.permutations(range(4))]
    views += array[::-1, :, 1:], array[..., ::-1], array.reshape(210, -1).T, array.ravel()[::2]
    for view in *views, np.broadcast_to(array[:1, ..., :1], array.shape), array.reshape(70, 27, 131).T:
        assert_array_equal(ndi.maximum_filter1d(view, 1), view)
        assert_array_equal(ndi.maximum_filter1d(view, 1, output=np.empty_like(view)), view)


def test_long_windows_along_rows():
    array = np.tile(VOLUME[:2], 3)
    for size, name in itertools.product([14, 16, 31, 33, 100, 160], ["uniform", "minimum", "maximum"]):
        got, wanted = (getattr(m, f"{name}_filter1d")(array, size, origin=3) for m in (ndi, scipy.ndimage))
        assert_array_equal(got, wanted, err_msg=f"{name} of {size}")


@pytest.mark.parametrize("iterations", [0, 9, 45, 90])
def test_growth_along_a_thread_and_into_a_room(iterations):
    within = np.zeros((40, 60, 70), bool)
    within[0, :5:2] = within[0, 1, -1] = within[0, 3, 0] = within[:, 0, 30] = within[3:] = True
    seeds, lopsided = np.zeros_like(within), np.ones((2, 2, 3), bool)
    seeds[0, 0, 0] = True
    for name, array in ("binary_dilation", seeds), ("binary_erosion", ~seeds):
        for structure in None, lopsided:
            keywords = {"mask": within, "border_value": int(array is not seeds), "brute_force": True}
            got, wanted = (
                getattr(m, name)(array, structure, iterations, **keywords) for m in (ndi, scipy.ndimage)
            )
            assert_array_equal(got, wanted)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4"])
def test_heights_wrap_as_scipys(configured, dtype):
    limits, heights = np.iinfo(dtype), np.arange(6).reshape(1, 2, 3) * 9
    array = np.where(VOLUME > 0, limits.max - VOLUME.astype(int) // 9, limits.min + 70).astype(dtype)
    wanted = scipy.ndimage.grey_dilation(array, structure=heights, output=float)
    assert_array_equal(ndi.grey_dilation(array, structure=heights, output=float), wanted)


def test_the_table_has_the_first_of_a_regions_tied_extremes(configured):
    """Only arrays on a card take this way, so it is called by its own name."""
    extremes = importlib.import_module("mivox.ndimage._regions")._extremes_on_card
    array, region = np.tile(VOLUME // 50, (3, 2, 2)), np.tile(VOLUME % 3 > 0, (3, 2, 2))
    assert extremes(array, region, None, True) == scipy.ndimage.extrema(array, region)


def test_extremes_heed_a_masked_arrays_mask():
    assert ndi.maximum(np.ma.masked_greater(VOLUME, 30)) == 30


@pytest.mark.parametrize("order", [0, 1, 3])
def test_interpolated_masks_are_cut_where_scipys_are(configured, order):
    """Inside a mask the sum is 1 to rounding, so its last bit decides."""
    mask, places = np.tile(VOLUME > -480, 2), np.indices((9, 20, 50)) * 1.37 - 1
    for name, argument in ("zoom", 1.3), ("rotate", 20), ("shift", 0.3), ("map_coordinates", places):
        for mode in "constant", "nearest", "reflect", "grid-wrap":
            got, wanted = (
                getattr(m, name)(mask, argument, order=order, mode=mode) for m in (ndi, scipy.ndimage)
            )
            assert_array_equal(got, wanted, err_msg=f"{name}, {mode}")
