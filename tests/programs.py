"""Runs the programs of the build under test, and finds the real inputs."""

import functools
import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / os.environ.get("KEEL_BUILD", "build")
os.environ.setdefault("KEEL_CACHE_DIR", str(BUILD / "test-cache"))
# A sanitizer's finding must not look like the exit status for bad input.
os.environ.setdefault("ASAN_OPTIONS", "exitcode=99:protect_shadow_gap=0")
os.environ.setdefault("UBSAN_OPTIONS", "exitcode=99")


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
