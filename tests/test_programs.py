"""What holds for all the programs and for the library, with or without a GPU."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from programs import BUILD, ROOT, build_setting, info, needs_mpi, run, run_json

HIDDEN = {"CUDA_VISIBLE_DEVICES": ""}
SMALL_SCENE = ["--cameras", 12, "--points", 500]


def test_info_lists_the_cpu_then_gpus_or_the_reason_for_none():
    ids = [device["id"] for device in info()["devices"]]
    assert ids == ["cpu"] + [f"cuda:{i}" for i in range(len(ids) - 1)]
    assert (info()["cuda_unavailable"] is None) == (len(ids) > 1)


def test_a_gpu_that_was_asked_for_is_never_replaced_by_the_cpu():
    done = run("bundle_adjust", *SMALL_SCENE, "--device", "cuda:0", env=HIDDEN, status=1)
    assert "cuda:0 is not available: " in done.stderr


def test_programs_run_on_the_toolkits_stub_driver(tmp_path):
    toolkit = Path(build_setting("CUDAToolkit_BIN_DIR") or tmp_path).parent
    stubs = list(toolkit.glob("lib*/stubs/libcuda.so"))
    if not stubs:
        pytest.skip("this build has no CUDA toolkit")
    (tmp_path / "libcuda.so.1").symlink_to(stubs[0])
    env = {"LD_LIBRARY_PATH": str(tmp_path)}
    assert "stub" in run_json("keel", "info", env=env)["cuda_unavailable"]
    assert run_json("bundle_adjust", *SMALL_SCENE, env=env)["device"] == "cpu"


@pytest.mark.parametrize(
    "command",
    [
        "keel",
        "keel dance",
        "keel solve",
        "keel solve a b c",
        "keel solve a --method magic",
        "keel solve a --tolerance x",
        "keel info --nonsense",
        "bundle_adjust --device gpu7",
        "bundle_adjust --precision f16",
        "bundle_adjust -o",
        "keel-bench nothing",
    ],
)
def test_wrong_usage_is_status_2(command):
    assert "--help" in run(*command.split(), status=2).stderr


@pytest.mark.parametrize("suite", ["runtime", "arrays", "upkeep"])
def test_bench_runs_every_call_of_a_suite(device, suite):
    done = run("keel-bench", suite, "--largest", 56000, "--device", device, "--json")
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert len({row["op"] for row in rows}) >= 15
    assert all(row["suite"] == suite and row["keel_s"] > 0 for row in rows)


def test_bench_reports_the_schur_product_beside_its_floor(device):
    done = run("keel-bench", "sparse", "--largest", 100000, "--device", device, "--json")
    schur = next(r for r in map(json.loads, done.stdout.splitlines()) if r["op"] == "schur")
    assert schur["suite"] == "sparse" and schur["device"] == device
    assert schur["keel_s"] > 0 and schur["floor_s"] > 0
    assert schur["peer"] in ((None, "Eigen") if device == "cpu" else ("cuSPARSE",))


def core_headers():
    return [path for path in (ROOT / "include").rglob("*.h") if path.name != "mpi.h"]


@pytest.mark.parametrize("library", ["libkeel.so", "libkeel_mpi.so"])
def test_shared_library_exports_exactly_the_public_functions(library):
    if "mpi" in library:
        needs_mpi()
    paths = [ROOT / "include/keel/mpi.h"] if "mpi" in library else core_headers()
    headers = "".join(path.read_text() for path in paths)
    declared = set(re.findall(r"^KEEL_API [^(]*?(keel_\w+)\(", headers, re.M))
    listing = subprocess.check_output(["nm", "-D", "--defined-only", BUILD / library], text=True)
    assert set(re.findall(r" [TDBR] (\w+)", listing)) == declared


@pytest.mark.parametrize("example", ["curve_fit", "pose_graph"])
def test_an_example_finds_its_known_answer(example, device):
    assert run(example, device).stdout.startswith("after ")


def test_a_hosts_own_loop_reaches_the_same_cost(device):
    scene = ["--cameras", 50, "--points", 10000]
    expected = run_json("bundle_adjust", *scene, "--device", "cpu")["final_cost"]
    cost = float(re.search(r"-> (\S+)", run("inside_a_loop", device).stdout)[1])
    assert cost == pytest.approx(expected, rel=1e-3)


def test_static_library_defines_only_keels_names():
    listing = subprocess.check_output(
        ["nm", "-g", "--defined-only", BUILD / "libkeel.a"], text=True
    )
    names = re.findall(r" [A-Z] (?:__odr_asan\.)?(\S+)", listing)
    assert len(names) > 200 and [name for name in names if not name.startswith("keel_")] == []


@pytest.mark.parametrize("compiler", [["cc", "-std=c11", "-xc"], ["c++", "-std=c++17", "-xc++"]])
def test_each_header_compiles_by_itself(compiler):
    headers = [path for path in core_headers() if path.parent.name != "device"]
    flags = ["-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{ROOT}/include"]
    assert subprocess.run([*compiler, *flags, *headers]).returncode == 0
