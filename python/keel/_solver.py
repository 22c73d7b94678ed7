"""Linear systems and least squares."""

import dataclasses
from collections.abc import Callable
from typing import Any

from . import _core
from ._errors import NotConverged
from ._libraries import Input
from ._matrix import matrix_for

Callback = Callable[[str, int, float], object]


@dataclasses.dataclass(slots=True)
class Result:
    """With several right-hand sides, the iterations and norms are over all of them."""

    x: Any
    device: str
    converged: bool
    method: str
    preconditioner: str
    reason: str
    iterations: int
    residual_norm: float
    solution_norm: float
    seconds: float


class Solver:
    """A plan and its workspace, for many solves with one matrix. Each sees its present values.

    method: auto, cg, cgnr, lsmr, schur, dense-schur, cholesky, lu, qr or svd.
    preconditioner: for a named method, auto, none, jacobi or block-jacobi.
    """

    __slots__ = ("_handle", "matrix")

    def __init__(
        self, A: Any, *, method: str = "auto", preconditioner: str = "auto", device: Any = None
    ) -> None:
        self.matrix = matrix_for(A, device)
        self._handle = _core.solver_create(self.matrix._handle, method, preconditioner)

    def lstsq(
        self,
        b: Any,
        *,
        damp: Any = 0.0,
        x0: Any = None,
        tolerance: float = 0.0,
        max_iterations: int = 0,
        callback: Callback | None = None,
    ) -> Result:
        """See keel.lstsq."""
        return self._run(Input(b, "b"), damp, x0, False, tolerance, max_iterations, callback)

    def solve(
        self,
        b: Any,
        *,
        x0: Any = None,
        tolerance: float = 0.0,
        max_iterations: int = 0,
        callback: Callback | None = None,
    ) -> Result:
        """See keel.solve."""
        return self._run(Input(b, "b"), 0.0, x0, True, tolerance, max_iterations, callback)

    def _run(
        self,
        b: Input,
        damp: Any,
        x0: Any,
        consistent: bool,
        tolerance: float,
        max_iterations: int,
        callback: Callback | None,
    ) -> Result:
        matrix = self.matrix
        rows, cols = matrix.shape
        if consistent and rows != cols:
            raise ValueError(f"solve needs a square matrix, not {matrix.shape}; use lstsq")
        x, room = matrix._room_for(b, "b", rows, cols)
        guess = None if x0 is None else _shaped(x0, "x0", x.shape)
        is_number = type(damp) is float or not (
            isinstance(damp, list | tuple) or len(getattr(damp, "shape", ()))
        )
        diagonal = None if is_number else _shaped(damp, "damp", (cols,))
        summary, failure = _core.solve(
            self._handle,
            b.operand,
            room,
            guess and guess.operand,
            damp if is_number else 0.0,
            diagonal and diagonal.operand,
            consistent,
            tolerance,
            max_iterations,
            callback,
        )
        result = Result(b.library.result(x, b.given), matrix.stream._id, *summary)
        if failure is None:
            return result
        error = NotConverged(failure)
        error.result = result
        raise error


def _shaped(array: Any, name: str, shape: tuple[int, ...]) -> Input:
    given = Input(array, name)
    if given.shape != tuple(shape):
        raise ValueError(f"{name} has the shape {given.shape}, not {tuple(shape)}")
    return given


def _solver_for(a: Any, b: Input, method: str, preconditioner: str, device: Any) -> Solver:
    solver = Solver.__new__(Solver)
    solver.matrix = matrix = matrix_for(a, device, b.library.device(b.array))
    solver._handle = _core.solver_create(matrix._handle, method, preconditioner)
    return solver


def lstsq(
    A: Any,
    b: Any,
    *,
    method: str = "auto",
    preconditioner: str = "auto",
    device: Any = None,
    damp: Any = 0.0,
    x0: Any = None,
    tolerance: float = 0.0,
    max_iterations: int = 0,
    callback: Callback | None = None,
) -> Result:
    """The x that minimises |b - A x|^2 + |damp x|^2.

    Among several, the default method gives the shortest, or the nearest to x0.

    A: sparse or dense, of SciPy, NumPy, CuPy or PyTorch; or a Matrix, which explains `device`.
    b: a vector, or a matrix with a right-hand side in each column. x has its array type and device,
        and is float32 if A and b both are.
    damp: a number, or one for each column of A.
    tolerance: relative; by default, as far as rounding allows.
    max_iterations: of each method that is tried; by default 1000 + 100 min(rows, columns).
    callback: gets the method, the iterations and the relative residual. Raising cancels.

    Raises NotConverged unless the true residual confirms x.
    """
    given = Input(b, "b")
    solver = _solver_for(A, given, method, preconditioner, device)
    return solver._run(given, damp, x0, False, tolerance, max_iterations, callback)


def solve(
    A: Any,
    b: Any,
    *,
    method: str = "auto",
    preconditioner: str = "auto",
    device: Any = None,
    x0: Any = None,
    tolerance: float = 0.0,
    max_iterations: int = 0,
    callback: Callback | None = None,
) -> Result:
    """The x with A x = b, for a square A. Like lstsq, but raises NotConverged if there is none."""
    given = Input(b, "b")
    solver = _solver_for(A, given, method, preconditioner, device)
    return solver._run(given, 0.0, x0, True, tolerance, max_iterations, callback)
