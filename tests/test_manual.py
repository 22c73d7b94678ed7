"""The manual's code runs and prints what the manual says, and its names and links exist."""

import functools
import importlib.util
import os
import re
import subprocess

import pytest
from programs import (
    BUILD,
    ROOT,
    build_setting,
    code_blocks,
    info,
    mpirun,
    needs_mpi,
    run,
    run_python,
)

PAGES = sorted(path.name for path in (ROOT / "docs").glob("*.md"))
COMPILERS = {"c": ("CMAKE_C_COMPILER", "-std=c11"), "cpp": ("CMAKE_CXX_COMPILER", "-std=c++17")}
HOST = """
#include <%s>
%s
static keel_status fragment(keel_stream *stream) { (void)stream; %s return KEEL_OK; }
int main(int argc, char **argv)
{
    keel_device device;
    keel_stream *stream = NULL;
    int64_t live = 0;
    if (argc < 2 || keel_device_parse(argv[1], &device) || keel_stream_create(device, &stream) ||
        fragment(stream) || keel_pool_report(NULL, &live))
        return fputs(keel_last_error(), stderr), 1;
    keel_stream_destroy(stream);
    return live != 0;
}
"""


def blocks(*languages):
    return [
        pytest.param(*block, id=f"{page} {number}")
        for page in PAGES
        for number, block in enumerate(code_blocks(page))
        if block[0] in languages
    ]


def whole_program(language, code):
    if "int main(" in code:
        return code
    outside, _, body = code.partition("\n\n") if re.match("#|KEEL_RANGE", code) else ("", "", code)
    return HOST % ("keel.h" if language == "c" else "keel.hpp", outside, body)


@pytest.mark.parametrize(("language", "code", "output"), blocks("c", "cpp"))
def test_c_and_cpp(language, code, output, device, tmp_path):
    source, program = tmp_path / f"main.{language}", tmp_path / "main"
    source.write_text(whole_program(language, code))
    compiler, standard = COMPILERS[language]
    flags = [standard, "-Wall", "-Wpedantic", "-Werror", f"-I{ROOT}/include", f"-Wl,-rpath,{BUILD}"]
    if sanitizers := build_setting("KEEL_SANITIZE"):
        flags.append(f"-fsanitize={sanitizers}")
    command = [build_setting(compiler), *flags, source, BUILD / "libkeel.so", "-lm", "-o", program]
    if "<keel/mpi.h>" in code:
        needs_mpi()
        command = [build_setting("MPI_C_COMPILER"), *command[1:], BUILD / "libkeel_mpi.so"]
    subprocess.run(command, check=True)
    launch = functools.partial(mpirun, 4) if "<keel/mpi.h>" in code else run
    assert launch(program, device, cwd=tmp_path).stdout == output


@pytest.mark.parametrize(
    "page", [p for p in PAGES if any(b[0] == "python" for b in code_blocks(p))]
)
def test_python(page):
    _, code, output = zip(*(b for b in code_blocks(page) if b[0] == "python"), strict=True)
    for module in re.findall(r"use_with_(\w+)", "".join(code)):
        if info()["cuda_unavailable"] or not importlib.util.find_spec(module):
            pytest.skip(f"it needs a GPU and {module}")
    assert run_python("".join(code)) == "".join(output)


@pytest.mark.parametrize(("language", "code", "output"), blocks("sh"))
def test_commands(language, code, output, tmp_path):
    path = f"{BUILD}{os.pathsep}{os.environ['PATH']}"
    assert run("/bin/sh", "-ec", code, cwd=tmp_path, env={"PATH": path}).stdout


def text_under(*patterns):
    return "".join(path.read_text() for pattern in patterns for path in ROOT.glob(pattern))


def test_every_name_of_keels_exists():
    sources = text_under(
        "include/**/*.h*",
        "CMakeLists.txt",
        "*/CMakeLists.txt",
        "cmake/*",
        "src/*/*.c",
        "tests/programs.py",
        "tests/test_faults.c",
    )
    known = set(re.findall(r"\w+", sources))
    named = set(re.findall(r"\b(?:keel|KEEL)_[a-zA-Z]\w*", text_under("README.md", "docs/*.md")))
    assert named - known == {
        "KEEL_URL",
        "KEEL_COMMIT",
        "keel_OBJECT_VERB",
        "keel_VERSION_amd64",
        "keel_s",
    }


def test_every_test_that_the_migration_tables_name_exists():
    tests = " ".join(
        re.findall(r"(?:TEST\(|def test_)(\w+)", text_under("tests/*.c", "tests/*.py"))
    )
    last_cells = re.findall(r"\| (`[^|]*`) \|$", text_under("docs/migrating.md"), re.M)
    names = re.findall(r"`(\w+)`", "".join(last_cells))
    assert len(names) > 50 and [name for name in names if name not in tests] == []


def test_every_link_leads_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            text = (page.parent / (target or page.name)).read_text()
            headings = [h.lower().replace(" ", "-") for h in re.findall(r"^#+ (.*)", text, re.M)]
            assert not anchor or anchor in headings, (page, target, anchor)
