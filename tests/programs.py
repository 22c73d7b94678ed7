"""Runs the programs of the build under test, and finds the real inputs."""

import csv
import functools
import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / os.environ.get("KEEL_BUILD", "build")
os.environ.setdefault("KEEL_CACHE_DIR", str(BUILD / "test-cache"))
# A sanitizer's finding must not look like the exit status for bad input.
os.environ.setdefault("ASAN_OPTIONS", "exitcode=99:protect_shadow_gap=0")
os.environ.setdefault("UBSAN_OPTIONS", "exitcode=99")


MPI_VARIABLES = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMP_NUM_THREADS": "1",
    "LSAN_OPTIONS": "detect_leaks=0",  # Open MPI has leaks of its own; the C tests check the pool
}


def run(program, *arguments, status=0, env=None, **options):
    """`status` is the exit status to insist on, or None for any."""
    done = subprocess.run(
        [BUILD / program, *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="replace",
        env={**os.environ, **(env or {})},
        **options,
    )
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


def run_json(program, *arguments, **options):
    return json.loads(run(program, *arguments, "--json", **options).stdout)


@functools.cache
def info():
    return run_json("keel", "info")


def data(name):
    if not os.environ.get("KEEL_DATA"):
        pytest.skip("KEEL_DATA does not name the folder of real inputs")
    return Path(os.environ["KEEL_DATA"]) / name


def build_setting(name):
    lines = (BUILD / "CMakeCache.txt").read_text().splitlines()
    return next((line.split("=", 1)[1] for line in lines if line.startswith(name + ":")), None)


def table(name):
    with data(name).open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def read_chart(path):
    """The texts of an SVG that a program drew, and the points of its curve."""
    svg = ElementTree.parse(path).getroot()
    points = re.findall(r"[ML]([\d.]+) ([\d.]+)", svg.find("*[@id='curve']").get("d"))
    return [text.text for text in svg.findall("{*}text")], [tuple(map(float, p)) for p in points]


def until_terminal_shows(word, program, *arguments, **options):
    """Runs a program with a terminal as its standard error, until the word is there."""
    ours, theirs = pty.openpty()
    with subprocess.Popen([BUILD / program, *arguments], stderr=theirs, **options) as process:
        os.close(theirs)
        shown = ""
        try:
            while word not in shown:
                shown += os.read(ours, 4096).decode()
        finally:
            process.kill()
            os.close(ours)
    return shown


def needs_bzip2():
    if "NOTFOUND" in build_setting("BZIP2_INCLUDE_DIR"):
        pytest.skip("this build has no libbz2")


def python_package():
    """The folder to import this build's keel from."""
    if not (BUILD / "python/keel/_core.abi3.so").exists():
        pytest.skip("this build has no Python package", allow_module_level=True)
    return str(BUILD / "python")


def run_python(code, **options):
    done = run(sys.executable, "-B", "-c", code, env={"PYTHONPATH": python_package()}, **options)
    assert done.stderr == ""
    return done.stdout


def code_blocks(page):
    """Each block's language and code, and the output that the page shows for it."""
    pattern = r"^```(\w+)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?"
    return re.findall(pattern, (ROOT / "docs" / page).read_text(), re.S | re.M)


def needs_mpi():
    if not (BUILD / "libkeel_mpi.so").exists():
        pytest.skip("this build has no MPI")


def mpirun(ranks, program, *arguments, **options):
    needs_mpi()
    command = [build_setting("MPIEXEC_EXECUTABLE"), "-n", ranks, BUILD / program, *arguments]
    return run(*command, env=MPI_VARIABLES, timeout=300, **options)
