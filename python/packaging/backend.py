"""scikit-build-core, made to give a wheel that has CUDA and needs no library of the system's.

pip installs what this asks for. In a build without isolation, whatever is absent is left to the
system: its CUDA toolkit, its LAPACK, and a wheel that suits that machine alone.
"""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import (
    build_editable,
    build_sdist,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
]

# The first of version 13, so that the wheel asks no more than that of a driver.
CUDA_HEADERS = "cuda-toolkit[cccl,crt,cublas,cudart,cusolver,nvrtc]==13.0.*"


def has_toolkit() -> bool:
    return bool(shutil.which("nvcc")) or Path("/usr/local/cuda/bin/nvcc").exists()


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    needs = ["auditwheel>=6.8", "patchelf>=0.19", "scipy-openblas32>=0.3.34"]
    needs += [] if has_toolkit() else [CUDA_HEADERS]
    return [*build.get_requires_for_build_wheel(config_settings), *needs]


def installed(pattern: str) -> Path | None:
    return next((path for folder in sys.path for path in Path(folder).glob(pattern)), None)


def build_wheel(
    wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None
) -> str:
    settings = dict(config_settings or {})
    if not has_toolkit() and (header := installed("nvidia/cu13/include/cuda.h")):
        settings["cmake.define.KEEL_CUDA_HEADERS"] = str(header.parent)
    if blas := installed("scipy_openblas32/lib/libscipy_openblas*.so"):
        settings["cmake.define.KEEL_SCIPY_OPENBLAS"] = str(blas)
    if not importlib.util.find_spec("auditwheel"):
        return str(build.build_wheel(wheel_directory, settings))
    with tempfile.TemporaryDirectory() as folder:
        plain = os.path.join(folder, build.build_wheel(folder, settings))
        whole = os.path.join(folder, "whole")
        subprocess.run(
            [sys.executable, "-m", "auditwheel", "repair", "-w", whole, plain], check=True
        )
        (name,) = os.listdir(whole)
        shutil.move(os.path.join(whole, name), os.path.join(wheel_directory, name))
    return name
