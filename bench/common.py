"""What the benchmarks in Python share."""

import argparse
import json
import timeit
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse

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


def row_of(op: str, case: str, size: int, keel_s: float, peer: str | None, peer_s: Any) -> Row:
    return {"op": op, "case": case, "size": size, "keel_s": keel_s, "peer": peer, "peer_s": peer_s}


def tall_matrices(rows: int) -> Iterator[tuple[str, Any]]:
    random = np.random.default_rng(rows)
    places = np.repeat(np.arange(rows), 6), random.integers(0, rows // 4, 6 * rows)
    yield "random", scipy.sparse.csr_array((random.normal(size=6 * rows), places))
    side = int((rows / 3) ** 0.5)
    step, eye = scipy.sparse.diags([-1.0, 1.0], [0, 1], (side - 1, side)), scipy.sparse.eye(side)
    parts = [
        scipy.sparse.kron(step, eye),
        scipy.sparse.kron(eye, step),
        scipy.sparse.eye(side**2) / 10,
    ]
    smoothing = scipy.sparse.vstack(parts, format="csr")
    smoothing.eliminate_zeros()
    yield "smoothing", smoothing


def main(description: str, suites: list[Callable[[str, float], Iterator[Row]]]) -> None:
    named = {suite.__name__: suite for suite in suites}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("suites", nargs="*", default=list(named))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--scale", type=float, default=1, help="makes the inputs larger")
    options = parser.parse_args()
    for name in options.suites:
        for row in named[name](options.device, options.scale):
            print(json.dumps({"suite": name, "device": options.device, **row}), flush=True)
