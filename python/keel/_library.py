"""The C library, through ctypes."""

import ctypes
import functools
import os

ERR_MEMORY = 2


class Error(RuntimeError):
    """A call into keel failed; `status` is its keel_status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@functools.cache
def library() -> ctypes.CDLL:
    """The file that KEEL_LIBRARY names, or else the one on the loader's path."""
    name = os.environ.get("KEEL_LIBRARY", "libkeel.so.0")
    try:
        loaded = ctypes.CDLL(name)
    except OSError as error:
        raise ImportError(f"{error}; set KEEL_LIBRARY to the path of libkeel.so") from error
    loaded.keel_last_error.restype = ctypes.c_char_p
    loaded.keel_pool_source_name.restype = ctypes.c_char_p
    return loaded


def check(status: int) -> None:
    if status != 0:
        raise Error(status, library().keel_last_error().decode(errors="replace"))
