"""Reports each C test as a test of its own. They run in one process for each kind of device."""

import functools

import pytest
from programs import run

CASES = [line.split() for line in run("keel-tests", "--list").stdout.splitlines()]


@functools.cache
def results(place):
    done = run("keel-tests", "--device", place, status=None)
    lines = [line.split(" ", 3) for line in done.stdout.splitlines()]
    return done, {w[2]: (w[0], w[3]) for w in lines if w[0] in ("PASS", "FAIL", "SKIP")}


@pytest.mark.parametrize(("place", "name"), CASES)
def test_c(place, name):
    done, verdicts = results(place)
    verdict, detail = verdicts.get(name, ("FAIL", "the process died first:\n" + done.stderr))
    if verdict == "SKIP":
        pytest.skip(detail)
    assert verdict == "PASS", detail


@pytest.mark.parametrize("place", sorted({place for place, _ in CASES}))
def test_c_tests_end_without_leak_or_crash(place):
    done, verdicts = results(place)
    if all(verdict == "SKIP" for verdict, _ in verdicts.values()) and done.returncode == 0:
        pytest.skip("none of them ran")
    assert done.returncode == 0, done.stderr
