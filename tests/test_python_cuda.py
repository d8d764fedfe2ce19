"""PyTorch's tensors and CuPy's arrays. These tests are skipped without those packages, or without a card."""

import gc
import importlib
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import device_kinds, python_package

mivox = python_package()
ndimage = importlib.import_module("mivox.ndimage")
VOLUME = np.random.default_rng(1).integers(-1000, 3000, (20, 33, 47)).astype(np.int16)
STEPS = "median:radius=1 gaussian:sigma=1"
CYCLES = 200_000_000  # about a tenth of a second


class Torch:
    def __init__(self):
        self.module = self.torch = pytest.importorskip("torch")
        self.kind = self.torch.Tensor

    def upload(self, array):
        return self.torch.from_numpy(array).cuda()

    def download(self, tensor):
        assert isinstance(tensor, self.kind) and tensor.is_cuda
        return tensor.cpu().numpy()

    def address(self, tensor):
        return tensor.data_ptr()

    def new_stream(self):
        stream = self.torch.cuda.Stream()
        return stream, self.torch.cuda.stream(stream)

    def copy_late(self, to, source):
        self.torch.cuda._sleep(CYCLES)
        to.copy_(source)

    def is_busy(self, stream):
        return not stream.query()

    def capture(self, work):
        graph = self.torch.cuda.CUDAGraph()
        with self.torch.cuda.graph(graph):
            result = work()
        return result, graph.replay


class CuPy:
    def __init__(self):
        self.module = self.cupy = pytest.importorskip("cupy")
        self.kind = self.cupy.ndarray
        code = 'extern "C" __global__ void idle(long long n) { n += clock64(); while (clock64() < n); }'
        self.idle = self.cupy.RawKernel(code, "idle")

    def upload(self, array):
        return self.cupy.asarray(array)

    def download(self, array):
        assert isinstance(array, self.kind)
        return array.get()

    def address(self, array):
        return array.data.ptr

    def new_stream(self):
        stream = self.cupy.cuda.Stream(non_blocking=True)
        return stream, stream

    def copy_late(self, to, source):
        self.idle((1,), (1,), (np.int64(CYCLES),))
        to.data.copy_from_device_async(source.data, source.nbytes, self.cupy.cuda.get_current_stream())

    def is_busy(self, stream):
        return not stream.done

    def capture(self, work):
        self.cupy.cuda.runtime.deviceSynchronize()
        with self.cupy.cuda.Stream(non_blocking=True) as stream:
            self.cupy.empty(1 << 22, "u1")  # for this stream's pool, which cannot grow in such a capture
            stream.begin_capture(mode=0)  # the strictest, which is PyTorch's default
            try:
                result = work()
            finally:
                graph = stream.end_capture()
        return result, graph.launch


@pytest.fixture(scope="module", params=[Torch, CuPy], ids=["torch", "cupy"])
def library(request):
    if "cuda" not in device_kinds():
        pytest.skip("no cuda device")
    return request.param()


def close(result, expected):
    assert result.dtype == expected.dtype
    np.testing.assert_allclose(result, expected, rtol=0, atol=2e-5 * np.abs(expected).max())


def test_nothing_is_copied_in_or_out(library):
    array = library.upload(VOLUME)
    image = mivox.Image(array, spacing=(2, 1, 1))
    assert image.device == "cuda:0"
    assert library.address(library.module.from_dlpack(image)) == library.address(array)
    result, report = mivox.Pipeline(STEPS, strict=True).profile(array)
    assert (report["uploaded_bytes"], report["downloaded_bytes"]) == (0, 0)
    assert {step["device"] for step in report["steps"]} == {"cuda:0"}
    close(library.download(result), mivox.Pipeline(STEPS, device="cpu")(VOLUME))
    np.testing.assert_array_equal(library.download(array), VOLUME)
    smooth = mivox.gaussian(image, "2mm")
    assert len({library.address(library.module.from_dlpack(smooth)) for _ in range(2)}) == 1


@pytest.mark.parametrize("own_stream", [False, True])
def test_queued_work_on_the_input_comes_first(library, own_stream):
    array, source = library.upload(np.zeros_like(VOLUME)), library.upload(VOLUME)
    mivox.add(array, 1)  # loading a kernel may wait for the card, and hide a race
    stream, on_stream = library.new_stream()
    if own_stream:
        with on_stream:
            library.copy_late(array, source)
            assert library.is_busy(stream)
            result = library.download(mivox.add(array, 1))
    else:
        library.copy_late(array, source)
        result = library.download(mivox.add(array, 1))
    np.testing.assert_array_equal(result, VOLUME + 1)


def test_a_dropped_image_is_not_reused_while_it_is_being_read(library):
    array, copy = library.upload(VOLUME), library.upload(np.zeros(VOLUME.shape, np.float32))
    image = mivox.Image(array)
    result = library.module.from_dlpack(mivox.add(image, 1))
    address = library.address(result)
    stream, on_stream = library.new_stream()
    with on_stream:
        library.copy_late(copy, result)
    del result
    assert library.is_busy(stream)
    assert library.address(library.module.from_dlpack(mivox.add(image, 2))) == address
    stream.synchronize()
    np.testing.assert_array_equal(library.download(copy), VOLUME + 1)


# With scratch memory between the steps, a table, a second image and a series.
BALL = "dilate:radius=4 gaussian:sigma=1"
QUEUED = {
    "steps": lambda array: mivox.Pipeline(STEPS)(array),
    "table": lambda array: mivox.Pipeline(BALL)(array),
    "second image": lambda array: mivox.add(array, array),
    "second image on the host": lambda array: mivox.mask(array, VOLUME > 0),
    "series": lambda array: mivox.median(array.reshape(4, 5, 33, 47), 1),
    "unaligned": lambda array: mivox.median(array[1:], 1),
    "ndimage": lambda array: ndimage.gaussian_filter(array, 1),
}


@pytest.mark.parametrize("name", QUEUED)
def test_calls_do_not_wait(library, name):
    array, source, expected = (
        library.upload(np.zeros_like(VOLUME)),
        library.upload(VOLUME),
        QUEUED[name](VOLUME),
    )
    stream, on_stream = library.new_stream()
    with on_stream:
        library.download(QUEUED[name](array))  # loading a kernel may wait for the card
        library.copy_late(array, source)
        results = [QUEUED[name](array) for _ in range(10)]
        assert library.is_busy(stream)
        for result in results:
            close(library.download(result), expected)


@pytest.mark.parametrize("name", QUEUED)
def test_a_graph_keeps_what_it_needs(library, name):
    array = library.upload(np.zeros_like(VOLUME))
    result, replay = library.capture(lambda: QUEUED[name](array))
    for volume in (VOLUME, VOLUME // 3):
        mivox.release_memory()
        QUEUED[name](library.upload(VOLUME + 7))
        array[...] = library.upload(volume)
        replay()
        close(library.download(result), QUEUED[name](volume))


@pytest.mark.parametrize("step", ["otsu", "resample:spacing=2mm"])
def test_a_step_that_needs_values_waits_and_cannot_be_captured(library, step):
    array, pipeline = library.upload(VOLUME), mivox.Pipeline(f"median:radius=1 {step}")

    def work():
        with pytest.raises(mivox.ArgumentError, match=f"{step}: .*cannot be captured"):
            pipeline(array, spacing=1)
        with pytest.raises(mivox.ArgumentError, match="cannot be captured"):
            mivox.Image(array)
        return mivox.add(array, 1)

    result, replay = library.capture(work)
    replay()
    np.testing.assert_array_equal(library.download(result), VOLUME + 1)
    close(library.download(pipeline(array, spacing=1)), pipeline(VOLUME, spacing=1))


def test_a_kernel_that_the_stream_has_yet_to_fill(library):
    kernel = np.arange(27, dtype=np.float32).reshape(3, 3, 3)
    array, late, source = (library.upload(each) for each in (VOLUME, np.ones_like(kernel), kernel))
    library.download(mivox.convolve(array, late))
    with library.new_stream()[1]:
        library.copy_late(late, source)
        close(library.download(mivox.convolve(array, late)), mivox.convolve(VOLUME, kernel))


def test_a_dropped_pipelines_image_is_not_reused_while_it_is_being_read(library):
    array, source = library.upload(np.zeros_like(VOLUME)), library.upload(VOLUME)
    for make in (library.upload, lambda volume: mivox.Image(volume).to("cuda")):
        pipeline = mivox.Pipeline().then("add", with_=make(VOLUME))
        stream, on_stream = library.new_stream()
        with on_stream:
            library.download(pipeline(array))
            library.copy_late(array, source)
            result = pipeline(array)
        del pipeline
        others = [make(np.zeros_like(VOLUME)) for _ in range(3)]
        stream.synchronize()
        np.testing.assert_array_equal(library.download(result), 2 * VOLUME)
        del others


@pytest.mark.parametrize("threads", [1, 4])
def test_streams_and_threads_share_a_pipeline(library, threads):
    pipeline, volumes = mivox.Pipeline(BALL), [VOLUME + 100 * index for index in range(8)]
    arrays = [(library.upload(np.zeros_like(volume)), library.upload(volume)) for volume in volumes]
    library.download(pipeline(arrays[0][0]))

    def work(pair):
        stream, on_stream = library.new_stream()
        with on_stream:
            library.copy_late(*pair)
            return stream, [pipeline(pair[0]) for _ in range(5)]

    with ThreadPoolExecutor(threads) as pool:
        queued = list(pool.map(work, arrays))
    for volume, (stream, results) in reversed(list(zip(volumes, queued, strict=True))):
        stream.synchronize()
        for result in results:
            close(library.download(result), pipeline(volume))


@pytest.mark.parametrize("fault", ["allocate:1", "launch:2"])
def test_the_cpu_finishes_what_cannot_be_queued(library, fault, monkeypatch):
    monkeypatch.setenv("MIVOX_FAULT", fault)
    mivox.release_memory()
    with pytest.warns(mivox.MivoxWarning, match="on the CPU"):
        result = mivox.Pipeline(STEPS)(library.upload(VOLUME))
    mivox.release_memory()
    close(library.download(result), mivox.Pipeline(STEPS, device="cpu")(VOLUME))


def test_an_image_holds_its_array_and_then_lets_go(library):
    image = mivox.Image(library.upload(VOLUME))
    others = [library.upload(np.zeros_like(VOLUME)) for _ in range(4)]
    assert library.address(library.module.from_dlpack(image)) not in map(library.address, others)
    np.testing.assert_array_equal(image, VOLUME)
    array = library.upload(np.ones((256, 1024, 128), np.uint8))
    address = library.address(array)
    result = mivox.threshold(array, low=1)  # kept, or the pool could hand out its memory instead
    del array
    gc.collect()
    assert library.address(library.upload(np.ones(result.shape, np.uint8))) == address


def test_a_result_outlives_the_devices_spare_memory(library):
    result = mivox.add(library.upload(VOLUME), 1)
    mivox.release_memory()
    np.testing.assert_array_equal(library.download(mivox.add(result, 1)), VOLUME + 2)


@pytest.mark.parametrize(
    "part", [np.s_[1:], np.s_[3], np.s_[:, 2:, ::2]], ids=["unaligned", "slice", "strided"]
)
def test_views(library, part):
    result = mivox.median(library.upload(VOLUME)[part], 1)
    np.testing.assert_array_equal(library.download(result), mivox.median(VOLUME[part], 1, device="cpu"))


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u2", "i4", "u4", "i8", "f2", "f4", "f8"])
def test_types(library, dtype):
    array = (VOLUME % 3).astype(dtype)
    result, expected = library.download(mivox.dilate(library.upload(array), 1)), mivox.dilate(array, 1)
    assert result.dtype == expected.dtype
    np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize(
    "settings", [{"device": "cpu"}, {"device": "cuda"}, {"device_memory": "200K"}], ids=str
)
def test_the_result_is_on_the_card_wherever_it_was_made(library, settings):
    result = mivox.Pipeline(STEPS, **settings)(library.upload(VOLUME))
    close(library.download(result), mivox.Pipeline(STEPS, device="cpu")(VOLUME))


@pytest.mark.filterwarnings("ignore:.*no spacing")
def test_batches_second_inputs_and_measurements(library):
    batch, mask = VOLUME.reshape(2, 2, 5, 33, 47), VOLUME > 1000
    np.testing.assert_array_equal(
        library.download(mivox.median(library.upload(batch), 1)), mivox.median(batch, 1)
    )
    array, regions = library.upload(VOLUME), library.upload(mask)
    np.testing.assert_array_equal(library.download(mivox.mask(array, regions)), VOLUME * mask)
    assert mivox.measure(array, regions)["mean"] == pytest.approx([VOLUME[mask].mean()])
    assert mivox.surface(array, 1000, spacing=1).area == pytest.approx(
        mivox.surface(VOLUME, 1000, spacing=1, device="cpu").area
    )


@pytest.mark.parametrize(
    "part",
    [lambda array: array[:-1], lambda array: array[1:], lambda array: array[:, ::2]],
    ids=["", "+", "/"],
)
def test_a_second_array_on_the_card(library, part):
    first = part(VOLUME)
    for second in VOLUME / 3, VOLUME > 1000, VOLUME.astype(np.int64):
        for function in mivox.subtract, mivox.mask:
            result = function(library.upload(first.copy()), part(library.upload(second)))
            close(library.download(result), function(first, part(second), device="cpu"))
    with pytest.raises(mivox.DataError):
        mivox.add(library.upload(VOLUME), part(library.upload(VOLUME)))


def test_an_image_sent_to_the_card(library):
    image = mivox.Image(VOLUME).to("cuda")
    np.testing.assert_array_equal(library.download(library.module.from_dlpack(image)), VOLUME)
    np.testing.assert_array_equal(np.from_dlpack(image.to("cpu")), VOLUME)


def test_a_tensor_that_requires_gradients_is_refused(library):
    if not isinstance(library, Torch):
        pytest.skip("only PyTorch has gradients")
    with pytest.raises(RuntimeError, match="detach"):
        mivox.add(library.upload(VOLUME).float().requires_grad_(), 1)


def test_torch_on_the_cpu():
    torch = pytest.importorskip("torch")
    tensor = torch.from_numpy(VOLUME.copy())
    assert torch.from_dlpack(mivox.Image(tensor)).data_ptr() == tensor.data_ptr()
    result = mivox.median(tensor.permute(2, 1, 0), 1)
    assert isinstance(result, torch.Tensor) and not result.is_cuda
    np.testing.assert_array_equal(result.numpy(), mivox.median(VOLUME, 1).T)
    assert mivox.add(tensor.bfloat16(), 1).dtype == torch.float32
    with pytest.raises(RuntimeError, match="detach"):
        mivox.add(tensor.float().requires_grad_(), 1)
    gone = weakref.ref(tensor)
    del tensor
    assert gone() is None


class Scans:
    pipeline = mivox.Pipeline("median:radius=1 random-cut:probability=0.5,seed=3")

    def __len__(self):
        return 4

    def __getitem__(self, index):
        return self.pipeline(VOLUME + index)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_torch_data_loader():
    torch = pytest.importorskip("torch")
    expected = np.stack([Scans()[index] for index in range(4)])
    loader = torch.utils.data.DataLoader(
        Scans(), 4, num_workers=2, multiprocessing_context="fork", timeout=60
    )
    np.testing.assert_array_equal(next(iter(loader)).numpy(), expected)
