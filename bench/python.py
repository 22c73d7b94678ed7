"""Times the Python package beside SciPy and CuPy, and prints a JSON line for each case.

The suites are calls, products, lstsq, definite, dense and read.
"""

import functools
import importlib.util
import inspect
import operator
import os
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

import keel
import numpy as np
import scipy.io
import scipy.sparse
import scipy.sparse.linalg
from common import Row, main, row_of, seconds, tall_matrices


def waiter(device: str) -> Callable[[], object]:
    return (
        (lambda: None)
        if device == "cpu"
        else importlib.import_module("cupy").cuda.Device().synchronize
    )


def libraries(device: str) -> Iterator[tuple[str, Callable[[Any], Any]]]:
    if device == "cpu":
        yield "NumPy", np.asarray
    else:
        yield "CuPy", importlib.import_module("cupy").asarray
    if importlib.util.find_spec("torch"):
        yield (
            "PyTorch",
            functools.partial(importlib.import_module("torch").as_tensor, device=device),
        )


def calls(device: str, scale: float) -> Iterator[Row]:
    """Whole calls on a 2 by 2 matrix; and as their floor, the binding alone on ready operands."""
    from keel import _core, _libraries

    a = scipy.sparse.csr_array([[2.0, 1], [0, 3]])
    solver, wait = keel.Solver(a, method="lu", device=device), waiter(device)
    matrix, stream = solver.matrix._handle, solver.matrix.stream._handle

    def cases(name: str, b: Any, x: Any) -> Iterator[Row]:
        given, room = (_libraries.Input(v, "v").operand for v in (b, x))

        def bare_solve(handle: Any = solver._handle) -> object:
            return _core.solve(handle, given, room, None, 0.0, None, False, 0.0, 0, None)

        def bare_lstsq() -> object:
            made = _core.matrix_create(stream, 2, 2, False, a.data, a.indptr, a.indices)
            return bare_solve(_core.solver_create(made, "lu", "auto"))

        pairs: dict[str, tuple[Callable[[], object], Callable[[], object]]] = {
            "A @ x": (
                lambda: solver.matrix @ b,
                lambda: _core.multiply(matrix, False, given, room),
            ),
            "Solver.lstsq": (lambda: solver.lstsq(b), bare_solve),
            "lstsq": (lambda: keel.lstsq(a, b, method="lu"), bare_lstsq),
        }
        for op, both in pairs.items():
            whole, bare = np.min([[seconds(f, wait) for f in both] for _ in range(9)], axis=0)
            yield {"op": op, "case": name, "keel_s": whole, "floor_s": bare}

    for name, convert in libraries(device):
        yield from cases(name, convert(np.ones(2)), convert(np.ones(2)))


def on_device(device: str, a: Any, b: Any) -> tuple[str, Any, Any, Any]:
    """The peer's name and its solvers, and its forms of a sparse matrix and an array."""
    if device == "cpu":
        return "SciPy", scipy.sparse.linalg, a, b
    cupy, sparse, solvers = map(
        importlib.import_module, ["cupy", "cupyx.scipy.sparse", "cupyx.scipy.sparse.linalg"]
    )
    return "CuPy", solvers, sparse.csr_matrix(scipy.sparse.csr_matrix(a)), cupy.asarray(b)


def sizes(device: str, scale: float) -> list[int]:
    return [int(scale * n) for n in (1000, 30000, 10**6, 10**7) if device != "cpu" or n < 10**7]


def products(device: str, scale: float) -> Iterator[Row]:
    for rows in sizes(device, scale):
        for name, host in tall_matrices(rows):
            peer, _, a, y = on_device(device, host, np.ones(host.shape[0]))
            ours, x = keel.Matrix(a, device=device), y[: a.shape[1]]
            pairs = {"A @ x": (ours, a, x), "A.T @ y": (ours.T, a.T, y)}
            for op, (*both, vector) in pairs.items():
                times = [
                    seconds(functools.partial(operator.matmul, m, vector), waiter(device))
                    for m in both
                ]
                yield row_of(op, name, a.nnz, times[0], peer, times[1])


def compare(name: str, host: Any, device: str, method: str) -> Row:
    """keel gets the loosest tolerance at which its error is no larger than the peer's."""
    peer, solvers, a, b = on_device(
        device, host, np.random.default_rng(2).normal(size=host.shape[0])
    )
    if method == "lsmr":
        theirs = functools.partial(solvers.lsmr, a, b, atol=1e-10, btol=1e-10)
        ours = functools.partial(keel.lstsq, a, b, device=device)
    else:
        relative = "rtol" if "rtol" in inspect.signature(solvers.cg).parameters else "tol"
        theirs = functools.partial(solvers.cg, a, b, atol=0, **{relative: 1e-10})
        ours = functools.partial(keel.solve, a, b, device=device)
    exact = ours().x

    def error_of(x: Any) -> float:
        return float((((x - exact) ** 2).sum() / (exact**2).sum()) ** 0.5)

    error = error_of(theirs()[0])
    tolerances = (10 ** (-k / 2) for k in range(12, 29))
    equal = next(t for t in tolerances if error_of(ours(tolerance=t).x) <= error)
    times = seconds(lambda: ours(tolerance=equal)), seconds(theirs, waiter(device))
    row = row_of(ours.func.__name__, name, a.nnz, times[0], peer, times[1])
    return {**row, "error": error, "default_s": seconds(ours)}


def lstsq(device: str, scale: float) -> Iterator[Row]:
    for rows in sizes(device, scale):
        for name, a in tall_matrices(rows):
            yield compare(name, a, device, "lsmr")


def definite(device: str, scale: float) -> Iterator[Row]:
    for rows in sizes(device, scale):
        a = dict(tall_matrices(rows))["smoothing"]
        yield compare("smoothing", (a.T @ a).tocsr(), device, "cg")


def dense(device: str, scale: float) -> Iterator[Row]:
    library = importlib.import_module("numpy" if device == "cpu" else "cupy")
    for shape in [(100, 10), (100000, 8), (5000, 500), (2000, 2000), (30, 30), (300, 300)]:
        rows, cols = (int(n * scale**0.5) for n in shape)
        random = np.random.default_rng(1)
        a, b = (library.asarray(random.normal(size=size)) for size in [(rows, cols), (rows,)])
        pairs: dict[str, tuple[Any, Any]] = {
            "lstsq": (keel.lstsq, functools.partial(library.linalg.lstsq, rcond=None))
        }
        if rows == cols:
            pairs["solve"] = keel.solve, library.linalg.solve
        for op, (ours, theirs) in pairs.items():
            keel_s = seconds(functools.partial(ours, a, b, device=device))
            peer_s = seconds(functools.partial(theirs, a, b), waiter(device))
            yield row_of(op, f"dense {rows} by {cols}", a.size, keel_s, library.__name__, peer_s)


def read(device: str, scale: float) -> Iterator[Row]:
    random = np.random.default_rng(1)
    for count in (int(1000 * scale), int(14500000 * scale)):
        places = np.sort(random.integers(0, 10**6, count)), random.integers(0, 10**6, count)
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "a.mtx")
            scipy.io.mmwrite(path, scipy.sparse.coo_array((random.normal(size=count), places)))
            both = [
                functools.partial(keel.read_mtx, path),
                functools.partial(scipy.io.mmread, path, spmatrix=False),
            ]
            ours, theirs = np.median([[seconds(f) for f in both] for _ in range(3)], axis=0)
            size = os.path.getsize(path)
        yield row_of("read", "random", size, ours, "SciPy", theirs)


if __name__ == "__main__":
    main(__doc__, [calls, products, lstsq, definite, dense, read])
