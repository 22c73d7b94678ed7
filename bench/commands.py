"""Times the commands on the PATH as whole processes, and prints a JSON line for each case.

The suites are start, files, bundle and together. For files the peer does the same job by SciPy, in
this process, and so pays nothing for starting Python.
"""

import functools
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse.linalg
from common import Row, main, row_of, seconds, tall_matrices


def time_command(*command: Any) -> float:
    words = list(map(str, command))
    return seconds(lambda: subprocess.run(words, check=True, stdout=subprocess.DEVNULL))


def start(device: str, scale: float) -> Iterator[Row]:
    nothing = time_command("true")
    for command in ["--version", "info", "doctor", "cache", "occupancy --arch 90"]:
        yield row_of(command, "", 1, time_command("keel", *command.split()), "true", nothing)


def inspect_by_scipy(a: str) -> object:
    values = scipy.io.mmread(a, spmatrix=False).tocsr().data
    return values.sum(), np.linalg.norm(values)


def solve_by_scipy(a: str, b: str, x: str) -> None:
    found = scipy.sparse.linalg.lsmr(
        scipy.io.mmread(a, spmatrix=False).tocsr(),
        scipy.io.mmread(b, spmatrix=False),
        0,
        1e-14,
        1e-14,
    )
    scipy.io.mmwrite(x, found[0][:, None])


def files(device: str, scale: float) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        a, b, x = (os.path.join(folder, name + ".mtx") for name in "abx")
        for rows in (1000, 30000, 10**6):
            for name, matrix in tall_matrices(int(rows * scale)):
                scipy.io.mmwrite(a, matrix.tocsc())  # by columns, as collections have them
                scipy.io.mmwrite(b, np.random.default_rng(2).normal(size=(matrix.shape[0], 1)))
                cases: list[tuple[list[str], Callable[[], object]]] = [
                    (["inspect", a], functools.partial(inspect_by_scipy, a)),
                    (
                        ["solve", a, b, "-o", x, "--device", device],
                        functools.partial(solve_by_scipy, a, b, x),
                    ),
                ]
                for command, peer in cases:
                    ours = time_command("keel", *command)
                    yield row_of(command[0], name, matrix.nnz, ours, "SciPy", seconds(peer))


def together(device: str, scale: float) -> Iterator[Row]:
    """As many solves at once as there are cores, beside the same with one thread for each."""

    def run_all(command: list[str], settings: dict[str, str]) -> None:
        start = functools.partial(
            subprocess.Popen, stdout=subprocess.DEVNULL, env=os.environ | settings
        )
        for process in [start(command) for _ in os.sched_getaffinity(0)]:
            if process.wait():
                raise subprocess.CalledProcessError(process.returncode, command)

    for cameras in (5, 30, 100):
        for method in ("schur", "dense-schur"):
            points = int(400 * cameras * scale)
            words = [
                "bundle_adjust",
                "--cameras",
                str(cameras),
                "--points",
                str(points),
                "--method",
                method,
                "--device",
                device,
            ]
            ours, single = (
                seconds(functools.partial(run_all, words, settings))
                for settings in ({}, {"OMP_NUM_THREADS": "1"})
            )
            yield row_of(method, f"{cameras} cameras", points, ours, "one thread each", single)


def bundle(device: str, scale: float) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        scene, out = os.path.join(folder, "scene"), os.path.join(folder, "out")
        for cameras in (5, 100, 500):
            points = int(400 * cameras * scale)
            making = ["--cameras", cameras, "--points", points, "-o", scene, "--max-steps", 1]
            subprocess.run(["bundle_adjust", *map(str, making)], capture_output=True)
            for output in ([], ["-o", out], ["--cloud", out]):
                ours = time_command("bundle_adjust", scene, "--device", device, *output)
                op = " ".join(["bundle_adjust", *output[:1]])
                yield row_of(op, f"{cameras} cameras", os.path.getsize(scene), ours, None, None)


if __name__ == "__main__":
    main(__doc__, [start, files, bundle, together])
