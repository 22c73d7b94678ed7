"""Several ranks on one machine give the results of one process, and fail together."""

import bz2
import functools
import json
import re
import subprocess

import numpy as np
import pytest
from programs import BUILD, ROOT, data, mpirun, needs_bzip2, run

RANKS = [1, 2, 3, 4]
SCENE = ["--cameras", 12, "--points", 2000]
ONE_POINT = "2 1 2\n0 0 3 4\n1 0 -9 5\n" + "0 0 0 0 0 -5 100 0 0\n" * 2 + "0.1 0.2 1\n"
CASES = re.findall(r"TEST\((\w+)\)", (ROOT / "tests/test_mpi.c").read_text())


@functools.cache
def verdicts(ranks, place):
    done = mpirun(ranks, "keel-tests-mpi", "--device", place, status=None)
    return done, re.findall(r"(PASS|FAIL|SKIP) \w+ (\w+) (.*)", done.stdout)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("ranks", RANKS)
def test_library(ranks, name, device):
    done, lines = verdicts(ranks, "none" if "balanced" in name else device.split(":")[0])
    found = [line for line in lines if line[1] == name]
    if found and found[0][0] == "SKIP":
        pytest.skip(found[0][2])
    assert [line[0] for line in found] == ["PASS"] * ranks, done.stdout + done.stderr


def numbers(path):
    return np.array(path.read_text().split("end_header")[-1].split(), dtype=float)


def check_same_as_one_process(ranks, device, folder, *arguments, **options):
    def outputs(name):
        return ["-o", folder / name, "--cloud", folder / f"{name}.ply", "--json"]

    arguments = [*arguments, "--max-steps", 4, "--device", device.split(":")[0]]
    one = run("bundle_adjust", *arguments, *outputs("one"), status=None, **options)
    many = mpirun(
        ranks, "bundle_adjust_mpi", *arguments, *outputs("many"), status=one.returncode, **options
    )
    expected, got = json.loads(one.stdout), json.loads(many.stdout)
    assert got.keys() == expected.keys() and got["ranks"] == ranks
    for key in ("device", "cameras", "points", "observations", "converged"):
        assert got[key] == expected[key]
    costs = [[step["cost"] for step in summary["steps"]] for summary in (got, expected)]
    assert costs[0] == pytest.approx(costs[1], rel=1e-7, abs=1e-9)
    for suffix in ("", ".ply"):
        pair = numbers(folder / f"many{suffix}"), numbers(folder / f"one{suffix}")
        np.testing.assert_allclose(*pair, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("ranks", RANKS)
def test_a_published_problem(ranks, device, tmp_path):
    check_same_as_one_process(ranks, device, tmp_path, data("bal/problem-21-11315-pre.txt"))


@pytest.mark.parametrize(
    ("ranks", "options"),
    [(2, ["--method", "dense-schur"]), (3, ["--loss", "huber"]), (4, ["--precision", "f32"])],
)
def test_a_generated_scene(ranks, options, device, tmp_path):
    check_same_as_one_process(ranks, device, tmp_path, *SCENE, *options)


def test_shuffled_observations_in_several_batches(tmp_path):
    run(
        "bundle_adjust",
        "--cameras",
        9,
        "--points",
        170000,
        "--max-steps",
        1,
        "-o",
        tmp_path / "in",
        status=3,
    )
    header, *lines = (tmp_path / "in").read_text().splitlines(keepends=True)
    count = int(header.split()[2])
    order = np.random.default_rng(1).permutation(count)
    (tmp_path / "in").write_text("".join([header, *(lines[i] for i in order), *lines[count:]]))
    assert count > 400000
    check_same_as_one_process(2, "cpu", tmp_path, tmp_path / "in")


def test_ranks_without_rows_and_a_packed_file(device, tmp_path):
    needs_bzip2()
    (tmp_path / "in.bz2").write_bytes(bz2.compress(ONE_POINT.encode()))
    check_same_as_one_process(4, device, tmp_path, tmp_path / "in.bz2")


def test_standard_input(tmp_path):
    check_same_as_one_process(3, "cpu", tmp_path, "-", input=ONE_POINT)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "rank 0: .*cannot open"),
        (ONE_POINT[:-3], "rank 0: .*in:6: the file is cut off"),
        (ONE_POINT.replace("1 0 -9", "1 7 -9"), "rank 0: .*in:3: an observation's point"),
        (ONE_POINT.replace("0.2 1", "0.2 5"), "rank 1: at the starting point"),
    ],
    ids=["missing", "cut off", "out of range", "not finite"],
)
def test_bad_input_ends_all_ranks_with_one_message(content, message, tmp_path):
    if content:
        (tmp_path / "in").write_text(content)
    done = mpirun(3, "bundle_adjust_mpi", tmp_path / "in", "--json", status=1)
    assert len(re.findall(message, done.stderr)) == 1 and done.stdout == ""


def test_help_and_wrong_usage_are_printed_once():
    assert mpirun(2, "bundle_adjust_mpi", "--help").stdout == run("bundle_adjust", "--help").stdout
    assert mpirun(2, "bundle_adjust_mpi", "--dance", status=2).stderr.count("unknown option") == 1


def test_the_core_library_does_not_link_mpi():
    assert "mpi" not in subprocess.check_output(["readelf", "-d", BUILD / "libkeel.so"], text=True)
