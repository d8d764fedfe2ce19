"""Fast medical image processing, with the same answer on CUDA, OpenCL and the CPU.

    ct = mivox.read("ct/")
    smooth = mivox.gaussian(ct, sigma="1.5mm")
    mask = mivox.Pipeline("median:radius=1 threshold:low=300", device="cuda")(ct)

Arrays are z, y, x, and so is every tuple with a value for each axis. Step texts have x first.
mivox is for research. It is not a medical device.
"""

from ._context import configure as configure
from ._context import devices as devices
from ._context import release_memory as release_memory
from ._errors import ArgumentError as ArgumentError
from ._errors import DataError as DataError
from ._errors import DeviceError as DeviceError
from ._errors import Error as Error
from ._errors import FileError as FileError
from ._errors import MissingFileError as MissingFileError
from ._errors import MivoxWarning as MivoxWarning
from ._errors import OutOfMemoryError as OutOfMemoryError
from ._errors import UnsupportedError as UnsupportedError
from ._files import Picture as Picture
from ._files import convert_series as convert_series
from ._files import list_series as list_series
from ._files import phantom as phantom
from ._files import read as read
from ._files import transaction as transaction
from ._files import view as view
from ._files import write as write
from ._image import Image as Image
from ._library import lib as _lib
from ._measure import compare as compare
from ._measure import compare_files as compare_files
from ._measure import measure as measure
from ._measure import measure_files as measure_files
from ._oct import Retina as Retina
from ._oct import oct as oct
from ._oct import oct_batch as oct_batch
from ._operators import *  # noqa: F403
from ._pipeline import Pipeline as Pipeline
from ._registration import Motion as Motion
from ._registration import Registration as Registration
from ._registration import motion as motion
from ._registration import register as register
from ._registration import register_batch as register_batch
from ._surface import Surface as Surface
from ._surface import sample as sample
from ._surface import surface as surface
from ._surface import surfaces as surfaces
from ._tomography import Tomography as Tomography
from ._tracking import Airway as Airway
from ._tracking import Estimate as Estimate
from ._tracking import Tracker as Tracker
from ._tracking import simulate_procedure as simulate_procedure
from ._tracking import track as track
from ._transform import Transform as Transform

__version__: str = _lib.mivox_version().decode()
