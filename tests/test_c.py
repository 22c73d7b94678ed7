"""Reports each C test as a test of its own. They run in one process for each kind of device."""

import functools

import pytest
from programs import BUILD, run

PROGRAMS = [name for name in ("keel-tests", "keel-tests-simulated") if (BUILD / name).exists()]
CASES = [(p, *line.split()) for p in PROGRAMS for line in run(p, "--list").stdout.splitlines()]
CASES = [case for case in CASES if case[:2] != ("keel-tests-simulated", "cpu")]


@functools.cache
def results(program, place):
    done = run(program, "--device", place, status=None)
    lines = [line.split(" ", 3) for line in done.stdout.splitlines()]
    return done, {w[2]: (w[0], w[3]) for w in lines if w[0] in ("PASS", "FAIL", "SKIP")}


@pytest.mark.parametrize(("program", "place", "name"), CASES)
def test_c(program, place, name):
    done, verdicts = results(program, place)
    verdict, detail = verdicts.get(name, ("FAIL", "the process died first"))
    if verdict == "SKIP":
        pytest.skip(detail)
    assert verdict == "PASS", f"{detail}\n{done.stderr}"


@pytest.mark.parametrize(("program", "place"), sorted({case[:2] for case in CASES}))
def test_c_tests_end_without_leak_or_crash(program, place):
    done, verdicts = results(program, place)
    if all(verdict == "SKIP" for verdict, _ in verdicts.values()) and done.returncode == 0:
        pytest.skip("none of them ran")
    assert done.returncode == 0, done.stderr
