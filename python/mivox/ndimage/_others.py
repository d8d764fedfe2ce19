"""The names whose calls all go to SciPy."""

from typing import Any

from .._errors import UnsupportedError
from ._routes import public


@public
def generic_filter(
    input: Any,
    function: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    extra_arguments: Any = (),
    extra_keywords: Any = None,
    *,
    axes: Any = None,
) -> Any:
    raise UnsupportedError("it calls a Python function")


@public
def generic_filter1d(
    input: Any,
    function: Any,
    filter_size: Any,
    axis: Any = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    extra_arguments: Any = (),
    extra_keywords: Any = None,
) -> Any:
    raise UnsupportedError("it calls a Python function")


@public
def generic_gradient_magnitude(
    input: Any,
    derivative: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    extra_arguments: Any = (),
    extra_keywords: Any = None,
    *,
    axes: Any = None,
) -> Any:
    raise UnsupportedError("it calls a Python function")


@public
def generic_laplace(
    input: Any,
    derivative2: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    extra_arguments: Any = (),
    extra_keywords: Any = None,
    *,
    axes: Any = None,
) -> Any:
    raise UnsupportedError("it calls a Python function")


@public
def geometric_transform(
    input: Any,
    mapping: Any,
    output_shape: Any = None,
    output: Any = None,
    order: Any = 3,
    mode: Any = "constant",
    cval: Any = 0.0,
    prefilter: Any = True,
    extra_arguments: Any = (),
    extra_keywords: Any = None,
) -> Any:
    raise UnsupportedError("it calls a Python function")


@public
def labeled_comprehension(
    input: Any, labels: Any, index: Any, func: Any, out_dtype: Any, default: Any, pass_positions: Any = False
) -> Any:
    raise UnsupportedError("it calls a Python function")


@public
def vectorized_filter(
    input: Any,
    function: Any,
    *,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = None,
    origin: Any = None,
    axes: Any = None,
    batch_memory: Any = 1073741824,
) -> Any:
    raise UnsupportedError("it calls a Python function")


@public
def fourier_ellipsoid(input: Any, size: Any, n: Any = -1, axis: Any = -1, output: Any = None) -> Any:
    raise UnsupportedError("it filters a Fourier transform")


@public
def fourier_gaussian(input: Any, sigma: Any, n: Any = -1, axis: Any = -1, output: Any = None) -> Any:
    raise UnsupportedError("it filters a Fourier transform")


@public
def fourier_shift(input: Any, shift: Any, n: Any = -1, axis: Any = -1, output: Any = None) -> Any:
    raise UnsupportedError("it filters a Fourier transform")


@public
def fourier_uniform(input: Any, size: Any, n: Any = -1, axis: Any = -1, output: Any = None) -> Any:
    raise UnsupportedError("it filters a Fourier transform")


@public
def distance_transform_bf(
    input: Any,
    metric: Any = "euclidean",
    sampling: Any = None,
    return_distances: Any = True,
    return_indices: Any = False,
    distances: Any = None,
    indices: Any = None,
) -> Any:
    raise UnsupportedError("mivox has no such function")


@public
def distance_transform_cdt(
    input: Any,
    metric: Any = "chessboard",
    return_distances: Any = True,
    return_indices: Any = False,
    distances: Any = None,
    indices: Any = None,
) -> Any:
    raise UnsupportedError("mivox has no such function")


@public
def histogram(input: Any, min: Any, max: Any, bins: Any, labels: Any = None, index: Any = None) -> Any:
    raise UnsupportedError("mivox has no such function")


@public
def median(input: Any, labels: Any = None, index: Any = None) -> Any:
    raise UnsupportedError("mivox has no such function")


@public
def value_indices(arr: Any, *, ignore_value: Any = None) -> Any:
    raise UnsupportedError("mivox has no such function")


@public
def watershed_ift(input: Any, markers: Any, structure: Any = None, output: Any = None) -> Any:
    raise UnsupportedError("mivox has no such function")
