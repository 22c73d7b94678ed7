"""Large least-squares problems on the GPU, or on the CPU where there is none."""

from . import _core, allocators
from ._array import Array, array, from_dlpack
from ._errors import (
    ArgumentError,
    Error,
    FileError,
    FormatError,
    NotConverged,
    NumericError,
    OutOfMemory,
    Unavailable,
)
from ._matrix import Matrix
from ._mtx import read_mtx
from ._runtime import Device, Stream, cuda_unavailable, devices
from ._solver import Result, Solver, lstsq, solve

__version__ = _core.version()
__all__ = [
    "ArgumentError",
    "Array",
    "Device",
    "Error",
    "FileError",
    "FormatError",
    "Matrix",
    "NotConverged",
    "NumericError",
    "OutOfMemory",
    "Result",
    "Solver",
    "Stream",
    "Unavailable",
    "allocators",
    "array",
    "cuda_unavailable",
    "devices",
    "from_dlpack",
    "lstsq",
    "read_mtx",
    "solve",
]
