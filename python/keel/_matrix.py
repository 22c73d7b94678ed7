"""A matrix that has been planned on a device."""

import copy
from typing import Any, Self

from . import _core
from ._libraries import F32, F64, Input, library_of
from ._runtime import CPU, Device, Stream, index_of, scoped, stream_on


class Matrix:
    """A copy of a sparse or dense matrix of SciPy, NumPy, CuPy or PyTorch, for products and solves.

    It goes on `device`; else on that of the innermost `with`; else on A's GPU; else on a GPU if
    solving with it would repay starting one. float32 values are stored so, and summed in float64.
    `deterministic` gives the same bits from run to run, for slower products with the transpose.

    SciPy takes a Matrix wherever it takes a LinearOperator.
    """

    __array_ufunc__ = None  # so that NumPy leaves `x @ A` to this class
    ndim = 2

    def __init__(self, A: Any, *, device: Any = None, deterministic: bool = False) -> None:
        self._plan(A, device, deterministic, CPU)

    def _plan(self, a: Any, device: Any, deterministic: bool, nearby: int) -> Self:
        library = library_of(type(a))
        shape = getattr(a, "shape", None)
        csr = library.csr(a) if shape and len(shape) == 2 else None
        values = library.reals(csr[0] if csr else a, "A")
        shape = shape or values.shape
        if len(shape) != 2:
            raise ValueError(f"A must be a matrix, but has the shape {tuple(shape)}")
        rows, cols = int(shape[0]), int(shape[1])
        entries = values.shape[0] if csr else rows * cols
        self.shape = rows, cols
        self.dtype = F32 if library.is_single(values) else F64
        self.stream = _stream_for(device, library.device(values), nearby, entries)
        self._transposed = False
        operand = library.operand
        offsets, columns = (operand(csr[1]), operand(csr[2])) if csr else (None, None)
        self._handle = _core.matrix_create(
            self.stream._handle, rows, cols, deterministic, operand(values), offsets, columns
        )
        return self

    @property
    def device(self) -> Device:
        return self.stream.device

    @property
    def T(self) -> Self:
        """The transpose, for products. It shares the values."""
        turned = copy.copy(self)
        turned.shape, turned._transposed = (self.shape[1], self.shape[0]), not self._transposed
        return turned

    def set_values(self, values: Any) -> None:
        """Take a vector of new values: in the order of A's CSR form, or by rows if A was dense."""
        given = Input(values, "the values")
        if len(given.shape) != 1:
            raise ValueError(f"the values must be a vector, not {given.shape}")
        _core.matrix_set_values(self._handle, given.operand)

    def _room_for(self, given: Input, name: str, takes: int, gives: int) -> tuple[Any, Any]:
        """An array of the caller's kind for a result with `gives` rows, and its operand."""
        library, shape = given.library, given.shape
        if shape[0] != takes:
            raise ValueError(f"A has the shape {self.shape}, but {name} has {shape}")
        single = self.dtype is F32 and library.is_single(given.array)
        return library.empty(given, (gives,) if len(shape) == 1 else (gives, shape[1]), single)

    def _multiply(self, x: Any, transposed: bool) -> Any:
        given = Input(x, "x")
        y, operand = self._room_for(given, "x", self.shape[not transposed], self.shape[transposed])
        _core.multiply(self._handle, transposed != self._transposed, given.operand, operand)
        return given.library.result(y, x)

    def __matmul__(self, x: Any) -> Any:
        """A x for a vector or a matrix, in x's array type and on x's device."""
        return self._multiply(x, False)

    def rmatvec(self, y: Any) -> Any:
        return self._multiply(y, True)

    matvec = matmat = __matmul__
    rmatmat = rmatvec

    def __rmatmul__(self, y: Any) -> Any:
        return self.rmatvec(y.T).T if getattr(y, "ndim", 1) == 2 else self.rmatvec(y)

    def __repr__(self) -> str:
        return f"<keel.Matrix {self.shape} of {self.dtype} on {self.device}>"


def _stream_for(device: Any, own: int, nearby: int, entries: int) -> Stream:
    if device is not None and device != "auto":
        return stream_on(index_of(device))
    if stream := scoped():
        return stream
    index = own if own != CPU else nearby
    return stream_on(index if index != CPU else _core.device_for_solve(entries))


def matrix_for(a: Any, device: Any, nearby: int = CPU) -> Matrix:
    """`a` itself if it is a Matrix. `nearby` is the device of the vectors that it will meet."""
    if not isinstance(a, Matrix):
        return Matrix.__new__(Matrix)._plan(a, device, False, nearby)
    if a._transposed:
        raise ValueError("a Matrix's .T serves for products alone; make a Matrix of A.T")
    if device not in (None, "auto") and index_of(device) != a.stream._index:
        raise ValueError(f"the Matrix is on {a.device}, not on {device}")
    return a
