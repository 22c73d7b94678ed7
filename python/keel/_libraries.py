"""How keel reads and makes the arrays of NumPy, SciPy, CuPy, PyTorch and any DLPack producer.

None is imported here but NumPy: an array of theirs means that they are loaded already.
"""

import abc
import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _array
from ._runtime import CPU

F32, F64 = np.dtype(np.float32), np.dtype(np.float64)
I32, I64 = np.dtype(np.int32), np.dtype(np.int64)


class Library(abc.ABC):
    @abc.abstractmethod
    def reals(self, array: Any, name: str) -> Any:
        """The array as contiguous float32 or float64: itself, if it is that."""

    @abc.abstractmethod
    def operand(self, array: Any) -> Any:
        """What _core takes for a contiguous array. Keep the array for as long as that is used."""

    @abc.abstractmethod
    def empty(self, like: "Input", shape: tuple[int, ...], single: bool) -> tuple[Any, Any]:
        """A new array on the input's device and stream, and its operand."""

    def device(self, array: Any) -> int:
        return CPU

    def is_single(self, array: Any) -> bool:
        return bool(array.dtype.itemsize == 4)

    def csr(self, matrix: Any) -> tuple[Any, Any, Any] | None:
        """The values, offsets and columns of a sparse matrix; None for a dense one."""
        return None

    def result(self, array: Any, given: Any) -> Any:
        """What empty() made, in the type of the caller's array."""
        return array


def _beside(like: "Input", address: int, rows: int, single: bool) -> tuple[Any, ...]:
    _, _, _, cols, _, device, stream = like.operand
    return address, 4 if single else 8, rows, cols, True, device, stream


class NumPy(Library):
    def reals(self, array: Any, name: str) -> Any:
        if type(array) is np.ndarray and (array.dtype is F64 or array.dtype is F32):
            flags = array.flags
            if flags.forc and flags.aligned:
                return array
        return _array.as_reals(array, name)

    def operand(self, array: Any) -> Any:
        return array

    def empty(self, like: "Input", shape: tuple[int, ...], single: bool) -> tuple[Any, Any]:
        made = np.empty(shape, F32 if single else F64)
        return made, made


class SciPy(NumPy):
    def csr(self, matrix: Any) -> tuple[Any, Any, Any] | None:
        csr = matrix.tocsr()
        values, offsets, columns = csr.data, csr.indptr, csr.indices
        if len(columns) != offsets.item(-1):
            values, columns = values[: offsets[-1]], columns[: offsets[-1]]
        kind = I32 if offsets.dtype is columns.dtype is I32 else I64
        return values, np.ascontiguousarray(offsets, kind), np.ascontiguousarray(columns, kind)


class CuPy(Library):
    def __init__(self) -> None:
        self.cupy = sys.modules["cupy"]
        self.current_stream = self.cupy.cuda.get_current_stream

    def reals(self, array: Any, name: str) -> Any:
        if not isinstance(array, self.cupy.ndarray) or array.dtype.kind not in "biuf":
            raise TypeError(f"{name} must be a dense array of real numbers")
        kind = array.dtype.char
        if kind in "fd" and (array._c_contiguous or array._f_contiguous):
            return array
        with array.device:
            return self.cupy.ascontiguousarray(array, F32 if kind == "f" else F64)

    def operand(self, array: Any) -> Any:
        rows, cols = (*array.shape, 1)[:2]
        memory = array.data
        stream = self.current_stream(memory.device_id).ptr
        return memory.ptr, array.itemsize, rows, cols, array._c_contiguous, memory.device_id, stream

    def empty(self, like: "Input", shape: tuple[int, ...], single: bool) -> tuple[Any, Any]:
        if self.cupy.cuda.runtime.getDevice() != like.operand[5]:
            with like.array.device:
                return self.empty(like, shape, single)
        made = self.cupy.ndarray(shape, F32 if single else F64)
        return made, _beside(like, made.data.ptr, shape[0], single)

    def device(self, array: Any) -> int:
        return int(array.data.device_id)

    def csr(self, matrix: Any) -> tuple[Any, Any, Any] | None:
        if isinstance(matrix, self.cupy.ndarray):
            return None
        csr = matrix.tocsr()
        return csr.data, *map(self.cupy.ascontiguousarray, (csr.indptr, csr.indices))


class PyTorch(Library):
    def __init__(self) -> None:
        self.torch = sys.modules["torch"]

    def reals(self, array: Any, name: str) -> Any:
        torch = self.torch
        if array.requires_grad and torch.is_grad_enabled():
            raise ValueError(f"{name} requires gradients, which keel does not give; detach() it")
        if not (array.is_cuda or array.is_cpu):
            raise ValueError(f"{name} is on {array.device}, not on the CPU or a CUDA device")
        if array.layout is not torch.strided or array.is_complex():
            raise TypeError(f"{name} must be a dense array of real numbers")
        if array.dtype is not torch.float64 and array.dtype is not torch.float32:
            array = array.double()
        return (
            array
            if array.is_contiguous() and not array.is_neg()
            else array.resolve_neg().contiguous()
        )

    def operand(self, array: Any) -> Any:
        rows, cols = (*array.shape, 1)[:2]
        device = array.get_device()
        # The public call builds an object, and alone takes longer than all the rest.
        stream = 0 if device == CPU else self.torch._C._cuda_getCurrentRawStream(device)
        return array.data_ptr(), array.element_size(), rows, cols, True, device, stream

    def empty(self, like: "Input", shape: tuple[int, ...], single: bool) -> tuple[Any, Any]:
        if single == (like.operand[1] == 4):
            made = like.array.new_empty(shape)
        else:
            made = like.array.new_empty(shape, dtype=self.torch.float64)
        return made, _beside(like, made.data_ptr(), shape[0], single)

    def device(self, array: Any) -> int:
        return int(array.get_device())

    def csr(self, matrix: Any) -> tuple[Any, Any, Any] | None:
        torch = self.torch
        if matrix.layout is torch.strided:
            return None
        if matrix.dense_dim() > 0:
            raise TypeError("A must be sparse in both dimensions, or in neither")
        if matrix.layout is not torch.sparse_csr:
            matrix = matrix.to_sparse().to_sparse_csr()
        return (
            matrix.values(),
            matrix.crow_indices().contiguous(),
            matrix.col_indices().contiguous(),
        )


class DLPack(Library):
    def reals(self, array: Any, name: str) -> Any:
        return array if isinstance(array, _array.Array) else _array.from_dlpack(array)

    def operand(self, array: Any) -> Any:
        return array._operand()

    def empty(self, like: "Input", shape: tuple[int, ...], single: bool) -> tuple[Any, Any]:
        made = _array.empty(shape, F32 if single else F64, like.array._index)
        return made, made._operand()

    def device(self, array: Any) -> int:
        return int(array._index)

    def result(self, array: Any, given: Any) -> Any:
        if hasattr(given, "__array_namespace__"):
            return given.__array_namespace__().from_dlpack(array)
        return array


def _find_library(kind: type) -> Library:
    modules = [base.__module__ + "." for base in kind.__mro__]
    known: dict[str, Callable[[], Library]] = {
        "numpy.": NumPy,
        "scipy.sparse.": SciPy,
        "cupy.": CuPy,
        "cupyx.": CuPy,
        "torch.": PyTorch,
    }
    for prefix, library in known.items():
        if any(module.startswith(prefix) for module in modules):
            return library()
    return DLPack() if hasattr(kind, "__dlpack__") else NumPy()


library_of: Callable[[Any], Library] = functools.cache(_find_library)


class Input:
    """A caller's vector or matrix, ready for _core."""

    __slots__ = ("array", "given", "library", "operand", "shape")

    def __init__(self, given: Any, name: str) -> None:
        self.given = given
        self.library = library = library_of(type(given))
        self.array = array = library.reals(given, name)
        self.shape = shape = tuple(array.shape)
        if not 0 < len(shape) < 3:
            _array.check_axes(shape, name)
        self.operand = library.operand(array)
