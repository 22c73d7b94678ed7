"""Each way to install keel, used from outside the checkout with the manual's own code."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest
from programs import BUILD, MPI_VARIABLES, ROOT, code_blocks, needs_mpi

pytestmark = pytest.mark.installs

((_, PROGRAM, OUTPUT),) = code_blocks("first-program.md")
PROJECT, FETCHING = (code for language, code, _ in code_blocks("installing.md"))
MATRIX = "%%MatrixMarket matrix array real general\n1 1\n4\n"


def sh(*command, cwd=None, input=None, **variables):
    env = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "MAKEFLAGS")} | variables
    done = subprocess.run(command, cwd=cwd, env=env, input=input, text=True, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a git repository of its own."""
    copy = tmp_path_factory.mktemp("repository")
    for name in sh("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    commit = "git -c user.name=test -c user.email=test@invalid commit -qm copy"
    sh("sh", "-c", f"git init -qb main && git add -A && {commit}", cwd=copy)
    return copy


@pytest.fixture(scope="module", params=["install", "deb"])
def prefix(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "install":
        sh("make", "install", f"BUILD={BUILD}", f"PREFIX={folder}/first", cwd=ROOT)
        return (folder / "first").rename(folder / "moved")
    sh("make", "deb", f"BUILD={BUILD}", cwd=ROOT)
    package = max(BUILD.glob("keel_*.deb"), key=os.path.getmtime)
    depends = sh("dpkg-deb", "--field", package, "Depends")
    assert "blas" in depends and "mpi" not in depends
    for part in BUILD.glob(package.name.replace("keel_", "keel*_")):
        sh("dpkg-deb", "--extract", part, folder)
    return folder / "usr"


def build_and_run(folder, project, *options):
    (folder / "CMakeLists.txt").write_text(project)
    (folder / "fit.c").write_text(PROGRAM)
    sh("cmake", "-S", folder, "-B", folder / "build", *options)
    sh("cmake", "--build", folder / "build", "--parallel", str(os.cpu_count()))
    assert sh(folder / "build/fit") == OUTPUT
    return sh("readelf", "-d", folder / "build/fit")


def test_find_package_with_embedding(prefix, tmp_path):
    project = PROJECT + "keel_embed(fit own_text fit.c)\n"
    assert "[libkeel.so.0]" in build_and_run(tmp_path, project, f"-DCMAKE_PREFIX_PATH={prefix}")


def test_find_package_static(prefix, tmp_path):
    project = PROJECT.replace("REQUIRED", "REQUIRED COMPONENTS static")
    project = project.replace("keel::keel", "keel::keel_static")
    assert "libkeel" not in build_and_run(tmp_path, project, f"-DCMAKE_PREFIX_PATH={prefix}")


@pytest.mark.parametrize("static", [False, True])
def test_pkg_config(prefix, static, tmp_path):
    (tmp_path / "fit.c").write_text(PROGRAM)
    (folder,) = prefix.glob("lib*/**/pkgconfig")
    query = ["pkg-config", "--cflags", "--libs", "keel", *["--static"] * static]
    flags = sh(*query, PKG_CONFIG_PATH=str(folder))
    sh(
        "cc",
        "fit.c",
        *(flags.replace("-lkeel", "-l:libkeel.a") if static else flags).split(),
        cwd=tmp_path,
    )
    assert sh(tmp_path / "a.out", LD_LIBRARY_PATH="" if static else str(folder.parent)) == OUTPUT


def test_mpi(prefix, tmp_path):
    needs_mpi()
    _, program, output = code_blocks("mpi.md")[1]
    project = PROJECT.replace("REQUIRED", "REQUIRED COMPONENTS mpi").replace("::keel", "::mpi")
    (tmp_path / "CMakeLists.txt").write_text(project)
    (tmp_path / "fit.c").write_text(program)
    (folder,) = prefix.glob("lib*/**/pkgconfig")
    script = """cmake -S . -B build && cmake --build build
        mpicc fit.c $(pkg-config --cflags --libs keel_mpi)"""
    sh("sh", "-ec", script, cwd=tmp_path, CMAKE_PREFIX_PATH=prefix, PKG_CONFIG_PATH=folder)
    for built in ("build/fit", "a.out"):
        variables = {**MPI_VARIABLES, "LD_LIBRARY_PATH": folder.parent}
        assert sh("mpirun", "-n", "4", tmp_path / built, **variables) == output
    installed = ["mpirun", "-n", "2", prefix / "bin/bundle_adjust_mpi", "--points=2000"]
    assert "converged" in sh(*installed, "--cameras=9", **MPI_VARIABLES)


def test_the_installed_commands_run(prefix):
    assert sh(prefix / "bin/keel", "solve", "-", "-o", "-", input=MATRIX).endswith("\n0.25\n")
    assert "converged" in sh(prefix / "bin/bundle_adjust", "--points", "2000", "--cameras", "9")


def test_fetch_content(repository, tmp_path):
    project = PROJECT.replace("find_package(keel REQUIRED)\n", FETCHING)
    build_and_run(tmp_path, project, f"-DKEEL_URL=file://{repository}", "-DKEEL_COMMIT=main")


def check_python_install(folder, *what, **variables):
    sh(sys.executable, "-m", "venv", folder / "env")
    sh(folder / "env/bin/pip", "install", "--quiet", *what, **variables)
    code = "import keel; print(keel.lstsq([[1, 0], [1, 1], [1, 2]], [1, 3, 5]).x.round(9))"
    assert sh(folder / "env/bin/python", "-c", code, cwd=folder) == "[1. 2.]\n"
    command = folder / "env/bin/keel"
    assert sh(command, "solve", "-", "-o", "-", input=MATRIX, cwd=folder).endswith("\n0.25\n")
    assert "built without" not in sh(command, "info")

    own = re.findall(r"=> (\S+)", sh("ldd", *folder.glob("env/lib/*/site-packages/keel/_core*.so")))
    foreign = {re.sub(r".*/lib|\.so.*", "", path) for path in own if str(folder) not in path}
    assert foreign <= {"c", "m", "z", "dl", "pthread", "gcc_s"}


def test_pip_install_from_the_folder(repository, tmp_path):
    check_python_install(tmp_path, repository)


def test_pip_install_from_git(repository, tmp_path):
    check_python_install(tmp_path, f"git+file://{repository}")


def test_the_wheel_installs_without_a_compiler(repository, tmp_path):
    sh("make", "wheel", cwd=repository)
    (wheel,) = repository.glob("build/keel-*-abi3-manylinux*.whl")
    assert "keel/py.typed" in zipfile.ZipFile(wheel).namelist()
    check_python_install(tmp_path, "--only-binary=:all:", wheel, PATH="")
