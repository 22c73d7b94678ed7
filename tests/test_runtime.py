"""keel doctor, occupancy and cache, and users' own programs."""

import shutil
import subprocess

import pytest
from programs import BUILD, build_setting, info, run, run_json


@pytest.fixture
def simulated():
    if not (BUILD / "sim/libcuda.so.1").exists():
        pytest.skip("this build has no CUDA toolkit")
    return {"LD_LIBRARY_PATH": str(BUILD / "sim")}


def details(report, status):
    return {c["name"]: c["detail"] for c in report["checks"] if c["status"] == status}


def test_doctor_passes_a_healthy_machine():
    report = run_json("keel", "doctor")
    parts = {"pool", "copy", "kernel", "blas", "lapack"}
    if not info()["cuda_unavailable"]:
        parts |= {"driver", "nvrtc", "cache"}
    assert report["ok"] and set(details(report, "ok")) == parts


def test_doctor_says_how_to_mend_a_driver_that_does_not_start(simulated):
    report = run_json("keel", "doctor", env={**simulated, "SIM_INIT_ERROR": "803"}, status=1)
    assert not report["ok"] and "reboot" in details(report, "failed")["driver"]
    assert run_json("keel", "doctor", env={**simulated, "SIM_INIT_ERROR": "100"})["ok"]


def test_an_old_driver_is_named_and_auto_falls_to_the_cpu(simulated):
    env = {**simulated, "SIM_VERSION": "11080"}
    assert "the driver, for CUDA 11.8" in run("keel", "cache", "warm", env=env, status=1).stderr
    scene = ["--points", 30000, "--max-steps", 1]
    env["OMP_NUM_THREADS"] = "1"  # so that the job would repay a GPU
    assert run_json("bundle_adjust", *scene, env=env, status=3)["device"] == "cpu"


def test_info_lists_every_device(simulated):
    devices = run_json("keel", "info", "--verbose", env=simulated)["devices"]
    assert [d["sm_version"] for d in devices] == [0, 900, 500, 1200]
    assert "Memory pools supported: Yes" in devices[1]["configuration"]


@pytest.mark.parametrize("choice", [["--device", "cpu"], []])
def test_a_small_or_cpu_only_run_never_starts_the_driver(choice, simulated):
    env = {**simulated, "SIM_ABORT_ON_INIT": "1"}
    scene = ["--cameras", 12, "--points", 300]
    assert run_json("bundle_adjust", *scene, *choice, env=env)["device"] == "cpu"


@pytest.mark.parametrize(
    ("variable", "folder"),
    [
        ("CUDA_HOME", "lib64"),
        ("CONDA_PREFIX", "lib"),
        ("VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib"),
    ],
)
def test_nvrtc_12_is_found_off_the_loaders_path(variable, folder, simulated, tmp_path):
    """A stand-in that supports only sm_35 shows, by the message, that it was the one loaded."""
    if "libnvrtc.so.12" in subprocess.check_output(["/sbin/ldconfig", "-p"], text=True):
        pytest.skip("a real NVRTC 12 comes first")
    unused = "GetErrorString CreateProgram DestroyProgram CompileProgram GetProgramLogSize"
    unused += " GetProgramLog GetCUBINSize GetCUBIN"
    source = "".join(f"void nvrtc{name}(void) {{}}" for name in unused.split())
    source += "int nvrtcVersion(int *major, int *minor) { *major = 12; *minor = 77; return 0; }"
    source += "int nvrtcGetNumSupportedArchs(int *count) { *count = 1; return 0; }"
    source += "int nvrtcGetSupportedArchs(int *list) { *list = 35; return 0; }"
    prefix = tmp_path / "my [env]"
    (prefix / folder).mkdir(parents=True)
    compiler = [build_setting("CMAKE_C_COMPILER"), "-shared", "-fPIC", "-xc", "-", "-o"]
    library = prefix / folder / "libnvrtc.so.12"
    subprocess.run([*compiler, library], input=source, text=True, check=True)
    env = {**simulated, "SIM_VERSION": "12040", variable: str(prefix)}
    assert "NVRTC 12.77 cannot compile" in run("keel", "cache", "warm", env=env, status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "blocks", "limit", "best"),
    [
        ("--arch 90 --threads 256 --registers 64 --shared 0", 4, "registers", 1024),
        ("--arch sm_90 --threads 128 --registers 32 --shared 32768", 6, "shared", 1024),
        ("--arch 8.6 --threads 32 --registers 16", 16, "blocks", 768),
        ("--arch 90 --threads 2048 --registers 16", 0, "warps", 1024),
        ("--arch 50 --threads 32 --shared 99999999999", 0, "shared", 0),
    ],
)
def test_occupancy(arguments, blocks, limit, best):
    got = run_json("keel", "occupancy", *arguments.split())
    assert (got["blocks_per_sm"], got["limited_by"], got["best_block_size"]) == (
        blocks,
        limit,
        best,
    )


def test_cache_is_warmed_shown_and_cleared(tmp_path):
    env = {"KEEL_CACHE_DIR": str(tmp_path / "cache")}
    assert run_json("keel", "cache", env=env)["entries"] == 0
    warmed = run("keel", "cache", "warm", "--arch", 80, env=env, status=None)
    if "without CUDA" in warmed.stderr:
        pytest.skip("this build has no CUDA toolkit")
    shown = run_json("keel", "cache", "show", env=env)
    assert shown["entries"] == len(list((tmp_path / "cache").iterdir())) > 10, warmed.stderr
    assert run_json("keel", "cache", "clear", env=env)["bytes"] == 0


def test_a_cpp_program_with_objects_alive_at_exit(device):
    assert run("user-cpp", device).stdout == "all held\n"


def test_a_program_built_by_nvcc():
    if info()["cuda_unavailable"] or not (BUILD / "user-nvcc").exists():
        pytest.skip("it needs nvcc and a GPU")
    assert run("user-nvcc").stdout == "all held\n"


def test_gemm_inside_a_kernel_links_from_the_device_library():
    if not (BUILD / "device_link").exists():
        pytest.skip("it needs nvcc")
    if info()["cuda_unavailable"]:
        assert run("device_link", status=77).stdout.startswith("skipped: ")
        pytest.skip("it linked, but needs a GPU to run")
    assert "is right" in run("device_link").stdout


def test_cusparse_takes_a_crs_view():
    if info()["cuda_unavailable"] or not (BUILD / "user-cusparse").exists():
        pytest.skip("it needs cuSPARSE and a GPU")
    run("user-cusparse")


def test_the_debug_pool_lets_checkers_see_an_overrun(device):
    env = {"KEEL_POOL": "debug"}
    if device == "cpu":
        if "address" not in build_setting("KEEL_SANITIZE"):
            pytest.skip("it needs a build with AddressSanitizer")
        done = run("user-cpp", device, "overrun", env=env, status=99)
        assert "heap-buffer-overflow" in done.stderr
    else:
        checker = shutil.which("compute-sanitizer") or pytest.skip("it needs compute-sanitizer")
        done = run(checker, BUILD / "user-cpp", device, "overrun", env=env, status=None)
        assert "Invalid __global__ write of size 8" in done.stdout


def test_a_sticky_error_is_explained_and_leaves_the_cpu_working():
    if info()["cuda_unavailable"]:
        pytest.skip(info()["cuda_unavailable"])
    *failures, last = run("user-sticky").stdout.splitlines()
    assert len(failures) == 2 and last == "cpu: KEEL_OK 2"
    for line in failures:
        assert "KEEL_ERR_BACKEND" in line and "can no longer use the GPU" in line
