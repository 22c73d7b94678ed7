"""Times the Python package beside SciPy and CuPy, and prints a JSON line for each case.

usage: python.py [calls] [lstsq] [dense] [read] [--device cpu|cuda:0]
"""

import argparse
import functools
import importlib.util
import json
import os
import tempfile
import timeit
from collections.abc import Callable, Iterator
from typing import Any

import keel
import numpy as np
import scipy.io
import scipy.sparse
import scipy.sparse.linalg

Row = dict[str, Any]


def seconds(work: Callable[[], object], wait: Callable[[], object] = lambda: None) -> float:
    """The median of five batches, each of which ends with `wait`."""

    def batch(count: int) -> float:
        start = timeit.default_timer()
        for _ in range(count):
            work()
        wait()
        return (timeit.default_timer() - start) / count

    batch(1)
    once = batch(1)
    return float(
        np.median([batch(int(min(500, 0.02 / once)) + 1) for _ in range(5 if once < 0.3 else 1)])
    )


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


def calls(device: str) -> Iterator[Row]:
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


def problems(largest: int) -> Iterator[tuple[str, Any]]:
    random = np.random.default_rng(1)
    for rows in (1000, 30000, 1000000, 10000000):
        if rows > largest:
            return
        places = np.repeat(np.arange(rows), 6), random.integers(0, rows // 4, 6 * rows)
        yield "random", scipy.sparse.csr_array((random.normal(size=6 * rows), places))
        side = int((rows / 3) ** 0.5)
        step, eye = (
            scipy.sparse.diags([-1.0, 1.0], [0, 1], (side - 1, side)),
            scipy.sparse.eye(side),
        )
        parts = [
            scipy.sparse.kron(step, eye),
            scipy.sparse.kron(eye, step),
            scipy.sparse.eye(side**2) / 10,
        ]
        smoothing = scipy.sparse.vstack(parts, format="csr")
        smoothing.eliminate_zeros()
        yield "smoothing", smoothing


def compare_lsmr(name: str, a: Any, device: str) -> Row:
    """keel gets the loosest tolerance at which its error is no larger than the peer's."""
    b = np.random.default_rng(2).normal(size=a.shape[0])
    peer, lsmr, norm, wait = "SciPy", scipy.sparse.linalg.lsmr, np.linalg.norm, waiter(device)
    if device != "cpu":
        sparse, cupy = (
            importlib.import_module("cupyx.scipy.sparse"),
            importlib.import_module("cupy"),
        )
        peer, lsmr = "CuPy", importlib.import_module("cupyx.scipy.sparse.linalg").lsmr
        a, b, norm = (
            sparse.csr_matrix(scipy.sparse.csr_matrix(a)),
            cupy.asarray(b),
            cupy.linalg.norm,
        )
    theirs = functools.partial(lsmr, a, b, atol=1e-10, btol=1e-10)
    ours = functools.partial(keel.lstsq, a, b, device=device)
    exact = ours().x
    error = float(norm(theirs()[0] - exact) / norm(exact))
    tolerances = (10 ** (-k / 2) for k in range(12, 29))
    equal = next(t for t in tolerances if norm(ours(tolerance=t).x - exact) <= error * norm(exact))
    return {
        "op": "lstsq",
        "case": name,
        "size": a.nnz,
        "error": error,
        "keel_s": seconds(lambda: ours(tolerance=equal)),
        "default_s": seconds(ours),
        "peer": peer,
        "peer_s": seconds(theirs, wait),
    }


def lstsq(device: str) -> Iterator[Row]:
    for name, a in problems(1000000 if device == "cpu" else 10000000):
        yield compare_lsmr(name, a, device)


def dense(device: str) -> Iterator[Row]:
    library = importlib.import_module("numpy" if device == "cpu" else "cupy")
    for shape in [(100, 10), (100000, 8), (5000, 500), (2000, 2000)]:
        random = np.random.default_rng(1)
        a, b = (
            library.asarray(random.normal(size=shape)),
            library.asarray(random.normal(size=shape[0])),
        )
        yield {
            "op": "lstsq",
            "case": f"dense {shape[0]} by {shape[1]}",
            "size": a.size,
            "keel_s": seconds(functools.partial(keel.lstsq, a, b, device=device)),
            "peer": library.__name__,
            "peer_s": seconds(
                functools.partial(library.linalg.lstsq, a, b, rcond=None), waiter(device)
            ),
        }


def read(device: str) -> Iterator[Row]:
    random = np.random.default_rng(1)
    for count in (1000, 14500000):
        places = np.sort(random.integers(0, 10**6, count)), random.integers(0, 10**6, count)
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "a.mtx")
            scipy.io.mmwrite(path, scipy.sparse.coo_array((random.normal(size=count), places)))
            both = [functools.partial(reader, path) for reader in (keel.read_mtx, scipy.io.mmread)]
            ours, theirs = np.median([[seconds(f) for f in both] for _ in range(3)], axis=0)
            size = os.path.getsize(path)
        yield {"op": "read", "size": size, "keel_s": ours, "peer": "SciPy", "peer_s": theirs}


def main() -> None:
    suites = {suite.__name__: suite for suite in (calls, lstsq, dense, read)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=list(suites))
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    for name in options.suites:
        for row in suites[name](options.device):
            print(json.dumps({"suite": name, "device": options.device, **row}), flush=True)


if __name__ == "__main__":
    main()
