"""The programs when they are killed, when the disk is full, and when memory is short."""

import contextlib
import gzip
import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from programs import BUILD, build_setting, run, run_json

BANNER = "%%MatrixMarket matrix coordinate real general\n"
WIDE = BANNER + "1 1000000 1\n1 1 3\n"
WRITERS = {
    "x": ["keel", "solve", "-", "-o"],
    "x.gz": ["keel", "solve", "-", "-o"],
    "scene": ["bundle_adjust", "--points=50000", "--max-steps=1", "-o"],
    "cloud": ["bundle_adjust", "--points=50000", "--max-steps=1", "--cloud"],
}


def has_written_in(process, folder):
    with contextlib.suppress(OSError):
        files = Path(f"/proc/{process.pid}/fd").iterdir()
        return any(str(folder) in os.readlink(f) and f.stat().st_size > 0 for f in files)
    return False


@pytest.mark.parametrize("name", ["x", "scene", "cloud"])
def test_a_program_killed_while_it_writes_leaves_the_old_file(name, tmp_path):
    old, (program, *arguments) = tmp_path / name, WRITERS[name]
    for _ in range(20):  # it may finish first
        old.write_text("old")
        command = [BUILD / program, *arguments, old, "--device=cpu"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
            process.stdin.write(WIDE.encode())
            process.stdin.close()
            while process.poll() is None and not has_written_in(process, tmp_path):
                pass
            process.kill()
        if process.returncode == -signal.SIGKILL and old.read_text() == "old":
            return
        assert old.read_text().count("\n") > 50000
    pytest.fail("it was never caught writing")


@pytest.mark.parametrize("name", [*WRITERS, "plot"])
def test_a_full_disk_leaves_the_old_file_and_nothing_else(name, tmp_path):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    old, command = tmp_path / name, WRITERS.get(name, ["keel", "solve", "-", "--plot"])
    old.write_text("old")
    done = run(*command, old, "--device=cpu", input=WIDE, status=1, preexec_fn=fill_disk)
    assert f"{old}: cannot write" in done.stderr
    assert old.read_text() == "old" and list(tmp_path.iterdir()) == [old]


@pytest.mark.parametrize("arguments", [["--json"], ["-o", "-"], ["-o", "/dev/full"]])
def test_output_that_has_nowhere_to_go_is_a_failure(arguments):
    with open("/dev/full", "w") as full:
        command = [BUILD / "keel", "solve", "-", *arguments]
        done = subprocess.run(command, input=WIDE, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "No space left" in done.stderr


def capped(mebibytes):
    if build_setting("KEEL_SANITIZE"):
        pytest.skip("sanitizers need more address space")

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20, mebibytes << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    return cap


ENTRIES = "1 1 1\n" * 100000
TOO_LARGE = [
    ("keel solve", BANNER + "3000000000 1 1\n1 1 1\n", "the number of rows"),
    ("keel solve", BANNER + "20000000 20000000 1\n1 1 1\n", "takes about 5.7 GiB, but cpu has 1.0"),
    ("keel inspect", BANNER + "9 9 100000000\n" + ENTRIES, "promises 1.5 GiB"),
    ("keel inspect", BANNER.replace("coordinate", "array") + "50000 50000\n", "over 2^31 - 1"),
    ("bundle_adjust", "1 1 3000000000\n", "the number of observations"),
    ("bundle_adjust", "1 1 100000000\n" + ENTRIES, "promises 2.2 GiB"),
    ("bundle_adjust", "2000000000 1 0\n" + ENTRIES, "promises 134.1 GiB"),
    ("bundle_adjust --points 100000000", None, "does not fit in 1.0 GiB"),
    ("bundle_adjust --cameras 2000000000", None, "does not fit in 1.0 GiB"),
]


@pytest.mark.parametrize(("command", "text", "message"), TOO_LARGE, ids=[c[2] for c in TOO_LARGE])
def test_input_past_a_limit_is_refused_with_little_memory_or_work(command, text, message, tmp_path):
    (tmp_path / "in").write_bytes(gzip.compress((text or "").encode()))
    files = [tmp_path / "in"] if text else []
    assert message in run(*command.split(), *files, status=1, preexec_fn=capped(1024)).stderr


@pytest.mark.parametrize("asked", ["", "64"])
def test_a_program_takes_no_more_threads_than_fit_under_a_cap_on_addresses(asked):
    found = run_json("keel", "info", preexec_fn=capped(256), env={"OMP_NUM_THREADS": asked})
    assert found["devices"][0]["processors"] == 1
