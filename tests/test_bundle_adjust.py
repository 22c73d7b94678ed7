"""bundle_adjust, with every cost recomputed by SciPy from the file that it wrote."""

import bz2
import gzip

import numpy as np
import pytest
from programs import data, needs_bzip2, read_chart, run, run_json
from scipy.spatial.transform import Rotation

TINY = "1 1 1\n0 0 3 4\n" + "0\n0\n0\n0\n0\n-5\n100\n0\n0\n" + "1\n2\n3\n"


def read_bal(path):
    numbers = np.array(path.read_text().split(), dtype=float)
    cameras, _, count = numbers[:3].astype(int)
    observations, cameras, points = np.split(numbers[3:], [4 * count, 4 * count + 9 * cameras])
    return observations.reshape(-1, 4), cameras.reshape(-1, 9), points.reshape(-1, 3)


def write_bal(path, observations, cameras, points):
    with path.open("w") as file:
        print(len(cameras), len(points), len(observations), file=file)
        np.savetxt(file, observations, "%d %d %.17g %.17g")
        np.savetxt(file, np.r_[cameras.ravel(), points.ravel()], "%.17g")


def project(observations, cameras, points):
    camera, point = cameras[observations[:, 0].astype(int)], points[observations[:, 1].astype(int)]
    local = Rotation.from_rotvec(camera[:, :3]).apply(point) + camera[:, 3:6]
    p = -local[:, :2] / local[:, 2:]
    r2 = (p**2).sum(axis=1, keepdims=True)
    return camera[:, 6:7] * (1 + camera[:, 7:8] * r2 + camera[:, 8:] * r2**2) * p


def cost(observations, cameras, points):
    return ((project(observations, cameras, points) - observations[:, 2:]) ** 2).sum() / 2


def solve(folder, device, *arguments):
    got = run_json("bundle_adjust", *arguments, "--device", device, "-o", folder / "out.txt")
    solved = read_bal(folder / "out.txt")
    assert got["device"] == device and got["converged"]
    assert got["final_cost"] == pytest.approx(cost(*solved), rel=1e-9, abs=1e-12)
    costs = [step["cost"] for step in got["steps"]]
    assert costs == sorted(costs, reverse=True) and costs[-1] == got["final_cost"]
    return got, solved


@pytest.mark.parametrize("precision", ["f64", "f32"])
@pytest.mark.parametrize(
    ("name", "initial", "best"),
    [("21-11315", 4.413239e6, 3.037864e4), ("49-7776", 8.509125e5, 1.334432e4)],
)
def test_real_problems_reach_their_best_cost(name, initial, best, precision, device, tmp_path):
    got, _ = solve(tmp_path, device, data(f"bal/problem-{name}-pre.txt"), "--precision", precision)
    assert got["initial_cost"] == pytest.approx(initial, rel=1e-6)
    assert got["final_cost"] == pytest.approx(best, rel=1e-3)


def test_generated_scene_falls_to_its_noise(device, tmp_path):
    got, _ = solve(tmp_path, device, "--cameras", 40, "--points", 4000)
    freedom = 2 * got["observations"] - 9 * 40 - 3 * 4000 + 7
    assert got["final_cost"] == pytest.approx(0.5**2 * freedom / 2, rel=0.05)


def test_the_point_cloud_holds_the_points_and_the_cameras_centres(tmp_path):
    cloud = tmp_path / "scene.ply"
    _, (_, cameras, points) = solve(
        tmp_path, "cpu", "--cameras", 9, "--points", 300, "--cloud", cloud
    )
    header, body = cloud.read_text().split("end_header\n")
    vertices = np.array(body.split(), dtype=float).reshape(-1, 6)
    centres = -Rotation.from_rotvec(cameras[:, :3]).inv().apply(cameras[:, 3:6])
    assert header.startswith("ply\nformat ascii 1.0\nelement vertex 309\n")
    assert vertices[:, :3] == pytest.approx(np.r_[points, centres], abs=1e-9)
    assert (vertices[:, 4] == 0).sum() == 9


def test_any_order_and_any_track_length(device, tmp_path):
    """Exact pixels, so the best cost is 0. Point 0 is seen 2500 times, 1 once and 2 never."""
    rng = np.random.default_rng(1)
    cameras = rng.normal([0, 0, 0, 0, 0, -10, 800, 0, 0], [0.2] * 3 + [1] * 3 + [50, 0, 0], (31, 9))
    points = rng.normal(0, 1.5, (400, 3))
    tracks = [rng.integers(1, 31, 2500), [5], []]
    tracks += [1 + rng.permutation(30)[: rng.integers(3, 31)] for _ in points[3:]]
    pairs = np.array([(c, p) for p, track in enumerate(tracks) for c in track])
    observations = rng.permutation(np.c_[pairs, project(pairs, cameras, points)])
    cameras[:, :6] += rng.normal(0, 0.003, (31, 6))
    points += rng.normal(0, 0.03, points.shape)
    write_bal(tmp_path / "in.txt", observations, cameras, points)

    got, solved = solve(tmp_path, device, tmp_path / "in.txt")
    assert got["initial_cost"] == pytest.approx(cost(observations, cameras, points), rel=1e-10)
    assert got["final_cost"] < 1e-12 * got["initial_cost"]
    assert (solved[0] == observations).all()
    assert (solved[1][0] == cameras[0]).all() and (solved[2][2] == points[2]).all()


def test_no_observations_leave_nothing_to_do(device):
    text = TINY.replace("1 1 1\n0 0 3 4", "1 1 0")
    assert run_json("bundle_adjust", "-", "--device", device, input=text)["final_cost"] == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, ": cannot open: No such file"),
        ("\n", ":2: the file is empty"),
        (TINY[:-2], ":13: the file is cut off after 2 of 3 point coordinates"),
        (TINY + "7\n", ":15: there is more data"),
        (TINY.replace("0 0 3", "1 0 3"), ':2: an observation\'s camera is "1", not a whole'),
        (TINY.replace("0 0 3", "0 -1 3"), ':2: an observation\'s point is "-1"'),
        (TINY.replace("100", "NaN"), ':9: a camera\'s parameter is "NaN", not a finite'),
        ("9 9 2000000000\n0 0 1 1\n", ":1: the file is cut off: the header promises"),
        (TINY.replace("-5", "-3"), ": at the starting point, residual block 0"),
    ],
)
def test_bad_files_are_named_with_line_and_cause(content, message, tmp_path):
    path = tmp_path / "in.txt"
    if content is not None:
        path.write_text(content)
    done = run("bundle_adjust", path, "--json", status=1)
    assert f"{path}{message}" in done.stderr and done.stdout == ""


def test_running_out_of_steps_is_status_3():
    assert not run_json("bundle_adjust", "--points", 2000, "--max-steps", 1, status=3)["converged"]


@pytest.mark.parametrize(
    "save",
    [
        gzip.compress,
        bz2.compress,
        lambda text: bz2.compress(text[:999999]) + bz2.compress(text[999999:]),
        lambda text: text.replace(b" ", b"\r\n"),
        lambda text: text.replace(b"\n", b"\t"),
        lambda text: text.replace(b" ", b"\n", 60001),
    ],
    ids=["gzip", "bzip2", "two bzip2 streams", "a word a line", "one line", "broken lines"],
)
def test_a_scene_reads_the_same_however_it_is_saved(save, tmp_path):
    plain, saved = tmp_path / "plain.txt", tmp_path / "saved"
    run("bundle_adjust", "--points", 12000, "--max-steps", 1, "-o", plain, status=3)
    saved.write_bytes(save(plain.read_bytes()))
    if saved.read_bytes().startswith(b"BZh"):
        needs_bzip2()
    expected, got = (
        run_json("bundle_adjust", path, "--max-steps", 1, "--device", "cpu", status=None)
        for path in (plain, saved)
    )
    assert got["initial_cost"] == expected["initial_cost"]


def test_the_cost_is_drawn(tmp_path):
    got = run_json("bundle_adjust", "--cameras", 9, "--points", 300, "--plot", tmp_path / "a.svg")
    labels, points = read_chart(tmp_path / "a.svg")
    falls = np.diff(np.log([step["cost"] for step in got["steps"]]))
    drops = np.diff([y for _, y in points])
    assert "cost" in labels and drops == pytest.approx(falls * drops[0] / falls[0], abs=0.2)
