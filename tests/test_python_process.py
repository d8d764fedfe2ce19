"""The Python package among threads, signals, forks and pickles."""

import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import python_package

mivox = python_package()
VOLUME = np.random.default_rng(5).integers(0, 1000, (40, 64, 64)).astype(np.int16)
PIPELINE = mivox.Pipeline("median:radius=1 gaussian:sigma=1", threads=2).then("mask", with_=VOLUME > 300)

# The second thread runs only if the call lets go of the GIL, and waits until the call is well under way.
INTERRUPTED = """
import os, signal, sys, threading, time, numpy, mivox
volume = numpy.random.default_rng(0).random((64, 256, 256), "f4")
def interrupt():
    started = time.process_time()
    while time.process_time() < started + 0.03:
        time.sleep(0.001)
    os.kill(os.getpid(), signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
mivox.configure(device="cpu")
"""


def python(code):
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()


def test_import_needs_only_numpy():
    code = "import sys, numpy; known = set(sys.modules); import mivox; print(*set(sys.modules) - known)"
    assert {name.split(".")[0] for name in python(code).split()} - sys.stdlib_module_names <= {
        "mivox",
        "numpy",
    }


def test_ctrl_c_stops_a_call_of_many_minutes():
    code = """
threading.Thread(target=interrupt).start()
try:
    mivox.Pipeline(["nlm:patch=2,search=5,strength=1"] * 200)(volume)
except KeyboardInterrupt:
    print(mivox.add(volume, 1).min() >= 1)
try:
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(60)
except KeyboardInterrupt:
    print("and afterwards")
"""
    assert python(INTERRUPTED + code) == "True\nand afterwards"


def test_a_handler_of_sigterm_runs_during_a_call_of_many_minutes():
    code = """
signal.signal(signal.SIGTERM, lambda *_: sys.exit(print("stopped")))
threading.Thread(target=interrupt).start()
mivox.nlm(volume[:8, :64, :64], patch=8, search=64, strength=1)
"""
    assert (
        python(INTERRUPTED.replace("getpid(), signal.SIGINT", "getpid(), signal.SIGTERM") + code) == "stopped"
    )


def test_release_memory_gives_the_hosts_back():
    code = """
import numpy, mivox
def megabytes():
    return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20
volume = numpy.ones((128, 512, 512), "u1")
before = megabytes()
mivox.add(volume, 1, device="cpu")
kept = megabytes() - before
mivox.release_memory()
print(kept >= 128, megabytes() - before < 32)
"""
    assert python("import os" + code) == "True True"


def test_a_handler_that_raises_nothing_lets_the_call_finish():
    code = """
caught = []
signal.signal(signal.SIGINT, lambda *_: caught.append(1))
thread = threading.Thread(target=interrupt)
thread.start()
result = mivox.nlm(volume, strength=1)
thread.join()
print(caught, (result == mivox.nlm(volume, strength=1)).all())
"""
    assert python(INTERRUPTED + code) == "[1] True"


def test_threads_share_a_pipeline(device):
    pipeline = mivox.Pipeline("add:with=1", device=device, strict=True)
    with ThreadPoolExecutor(4) as pool:
        for shift, result in enumerate(pool.map(lambda shift: pipeline(VOLUME + shift), range(40))):
            np.testing.assert_array_equal(result, VOLUME + shift + 1)


def test_a_pickled_pipeline_keeps_its_arrays_and_settings():
    restored = pickle.loads(pickle.dumps(PIPELINE))
    assert repr(restored) == repr(PIPELINE) and "threads=2" in repr(restored)
    np.testing.assert_array_equal(restored(VOLUME), PIPELINE(VOLUME))


def inherited(shift):
    return PIPELINE(VOLUME + shift)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_workers_while_another_thread_computes():
    expected, stop = [inherited(shift) for shift in range(4)], threading.Event()

    def keep_busy():
        while not stop.is_set():
            PIPELINE(VOLUME)

    busy = threading.Thread(target=keep_busy)
    busy.start()
    try:
        with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
            np.testing.assert_array_equal(pool.map_async(inherited, range(4)).get(60), expected)
            np.testing.assert_array_equal(pool.apply_async(PIPELINE, [VOLUME]).get(60), expected[0])
    finally:
        stop.set()
        busy.join()


def test_a_fork_after_the_device_started_moves_to_the_cpu(gpu):
    code = f"""
import os, warnings, numpy, mivox
warnings.simplefilter("ignore", DeprecationWarning)
pipeline, ones = mivox.Pipeline("add:with=1", device="{gpu}"), numpy.ones((4, 4), "f4")
kept = pipeline(mivox.Image(ones).to("{gpu}"))
if not os.fork():
    with warnings.catch_warnings(record=True) as caught:
        print(pipeline(ones).sum(), "forked" in str(caught[0].message), flush=True)
    del kept
    os._exit(0)
print(os.wait()[1], numpy.sum(kept))
"""
    assert python(code) == "32.0 True\n0 32.0"


def test_objects_that_are_alive_at_exit_go_quietly():
    code = """
import numpy, mivox
image = mivox.Image(numpy.ones((4, 4)))
cycle = [image, numpy.from_dlpack(image), image.__dlpack__(), mivox.Pipeline().then("add", with_=image)]
cycle.append(cycle)
"""
    assert python(code) == ""


def test_calls_leak_no_memory():
    def resident_mb():
        with open("/proc/self/statm") as file:
            return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6

    for turn in range(600):
        if turn == 100:
            before = resident_mb()
        mivox.add(mivox.Image(VOLUME.copy()), VOLUME.copy())
    assert resident_mb() - before < 30  # one leaked array a turn would be 160
