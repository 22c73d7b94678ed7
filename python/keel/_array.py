"""keel's own array, which trades memory with other libraries through DLPack."""

import functools
import math
from typing import Any

import numpy as np

from . import _core
from ._runtime import CPU, Device, Stream, id_of, index_of, stream_on

DL_CPU, DL_CUDA, DL_PINNED, DL_MANAGED = 1, 2, 3, 13
DL_FLOAT = 2
DL_LEGACY_STREAM, DL_NO_STREAM = 1, -1


@functools.cache
def default_stream(index: int) -> Stream:
    """On a GPU, CUDA's legacy stream. Every Array is ordered on it."""
    return Stream("cpu") if index == CPU else Stream(index, borrow=0)


class Array:
    """A contiguous vector or matrix of floats, on any device. See array() and from_dlpack()."""

    def __init__(
        self,
        owner: object,
        address: int,
        shape: tuple[int, ...],
        dtype: Any,
        index: int,
        *,
        by_rows: bool = True,
        read_only: bool = False,
    ) -> None:
        self.address, self.shape, self.dtype = address, shape, np.dtype(dtype)
        self._owner, self._index, self._by_rows, self._read_only = owner, index, by_rows, read_only

    @property
    def device(self) -> Device:
        return Device(id_of(self._index))

    def numpy(self) -> Any:
        """A copy on the host."""
        copy = np.empty(self.shape, self.dtype)
        _core.copy(stream_on(self._index)._handle, self._operand(), copy)
        return copy

    def _operand(self) -> tuple[int, ...]:
        rows, cols = (*self.shape, 1)[:2]
        return self.address, self.dtype.itemsize, rows, cols, self._by_rows, self._index, 0

    def __dlpack_device__(self) -> tuple[int, int]:
        return (DL_CPU, 0) if self._index == CPU else (DL_CUDA, self._index)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        versioned = max_version is not None and max_version[0] >= 1
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("a keel.Array exports its own memory, and makes no copy")
        if self._read_only and not versioned:
            raise BufferError("a read-only array needs DLPack 1.0")
        if stream is not None and stream != DL_NO_STREAM:
            if self._index == CPU or stream == 0:
                raise BufferError(f"{stream} is not a stream of {self.device} in DLPack")
            _core.stream_lead(default_stream(self._index)._handle, stream)
        rows, cols = (*self.shape, 1)[:2]
        return _core.dlpack_give(
            self._owner,
            self.address,
            self._index,
            len(self.shape),
            (rows, cols),
            (cols, 1) if self._by_rows else (1, rows),
            DL_FLOAT,
            8 * self.dtype.itemsize,
            self._read_only,
            versioned,
        )

    def __repr__(self) -> str:
        return f"<keel.Array {self.shape} of {self.dtype} on {self.device}>"


def empty(shape: tuple[int, ...], dtype: Any, index: int) -> Array:
    size = max(math.prod(shape), 1) * np.dtype(dtype).itemsize
    return Array(*_core.allocate(default_stream(index)._handle, size), shape, dtype, index)


def as_reals(values: Any, name: str) -> Any:
    """A contiguous NumPy array of float32 or float64."""
    if isinstance(values, np.ma.MaskedArray):
        raise TypeError(f"{name} is a masked array; fill it, or leave the masked rows out")
    given, values = values, np.asarray(values)
    if values.dtype.kind not in "biuf":
        what = type(given).__name__ if values.dtype.kind == "O" else values.dtype
        raise TypeError(f"{name} must be an array of real numbers, not {what}")
    single = values.dtype.kind == "f" and values.dtype.itemsize == 4
    return np.require(values, np.float32 if single else np.float64, ["C", "A"])


def check_axes(shape: tuple[int, ...], name: str) -> None:
    if not 1 <= len(shape) <= 2:
        raise ValueError(f"{name} must be a vector or a matrix, but has the shape {tuple(shape)}")


def array(values: Any, device: Any = "cpu") -> Array:
    """A copy of host values on a device."""
    values = as_reals(values, "the array")
    check_axes(values.shape, "the array")
    made = empty(values.shape, values.dtype, index_of(device))
    _core.copy(stream_on(made._index)._handle, values, made._operand())
    return made


def from_dlpack(source: Any) -> Array:
    """Share the memory of another library's array."""
    kind, number = source.__dlpack_device__()
    if kind not in (DL_CPU, DL_CUDA, DL_PINNED, DL_MANAGED):
        raise BufferError(f"the array is neither on the CPU nor on a CUDA device, but on {kind!r}")
    index = CPU if kind in (DL_CPU, DL_PINNED) else number
    stream = None if index == CPU else DL_LEGACY_STREAM
    try:
        capsule = source.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # the protocol's way to find a producer from before 1.0
        capsule = source.__dlpack__(stream=stream)
    owner, address, shape, strides, form, read_only = _core.dlpack_take(capsule)
    check_axes(shape, "the array")
    if form not in ((DL_FLOAT, 32, 1), (DL_FLOAT, 64, 1)):
        raise BufferError("the array must hold float32 or float64")

    def has_strides(*packed: int) -> bool:
        pairs = zip(shape, strides or packed, packed, strict=False)
        return 0 in shape or all(size == 1 or step == wanted for size, step, wanted in pairs)

    by_rows = has_strides((*shape, 1)[1], 1)
    if not by_rows and not has_strides(1, shape[0]):
        raise BufferError("the array must be contiguous")
    dtype = f"float{form[1]}"
    return Array(owner, address, shape, dtype, index, by_rows=by_rows, read_only=bool(read_only))
