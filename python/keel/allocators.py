"""Makes PyTorch and CuPy allocate from keel's pool, which they then share."""

import ctypes
import dataclasses
from typing import Any

from ._library import ERR_MEMORY, Error, check, library


@dataclasses.dataclass(frozen=True)
class Stats:
    """The fields of keel_pool_stats."""

    source: str
    requested_bytes: int
    requested_peak: int
    reserved_bytes: int
    reserved_peak: int
    largest_free_block: int
    allocations: int
    frees: int
    driver_calls: int


class _Stats(ctypes.Structure):
    _fields_ = [
        ("source", ctypes.c_int),
        ("counts", ctypes.c_int64 * 8),
        ("reserved", ctypes.c_int64 * 8),
    ]


class _Options(ctypes.Structure):
    _fields_ = [
        ("source", ctypes.c_int),
        ("limit_bytes", ctypes.c_int64),
        ("reserved", ctypes.c_int64 * 6),
    ]


def configure(device: int = 0, source: str = "default", limit_bytes: int = 0) -> None:
    """Choose a GPU's source of memory (slabs, growable, driver or debug) before it is used."""
    parsed = ctypes.c_int()
    check(library().keel_pool_source_parse(source.encode(), ctypes.byref(parsed)))
    check(library().keel_pool_configure(device, 0, ctypes.byref(_Options(parsed, limit_bytes))))


def stats(device: int = 0) -> Stats:
    raw = _Stats()
    check(library().keel_pool_get_stats(device, 0, ctypes.byref(raw)))
    return Stats(library().keel_pool_source_name(raw.source).decode(), *raw.counts)


def trim() -> None:
    """Give all spare memory back to the driver."""
    check(library().keel_pool_trim_all())


def _address(name: str) -> int | None:
    return ctypes.cast(getattr(library(), name), ctypes.c_void_p).value


def use_with_torch() -> None:
    """Call this before PyTorch first uses a GPU; PyTorch raises an error if that is too late."""
    import torch

    check(library().keel_torch_bind())
    plugin = torch.cuda.memory.CUDAPluggableAllocator(
        library()._name, "keel_torch_alloc", "keel_torch_free"
    )
    plugin.allocator().set_record_stream_fn(_address("keel_torch_record_stream"))
    plugin.allocator().set_reset_fn(_address("keel_torch_empty_cache"))
    torch.cuda.memory.change_current_allocator(plugin)


def use_with_cupy() -> None:
    """CuPy's C hooks know no stream and cannot fail, so this goes through its Python ones."""
    import cupy

    keel = library()
    address, size = ctypes.c_void_p, ctypes.c_int64  # still there while Python shuts down

    class OutOfMemoryError(cupy.cuda.memory.OutOfMemoryError):  # type: ignore[misc]
        def __init__(self, message: str, wanted: int, device: int) -> None:
            super().__init__(wanted, stats(device).reserved_bytes)
            self.args = (message,)

    def stream_on(device: int) -> Any:
        return address(cupy.cuda.get_current_stream(device).ptr)

    def allocate(wanted: int, device: int) -> int:
        memory = address()
        try:
            status = keel.keel_native_alloc(
                device, stream_on(device), size(wanted), ctypes.byref(memory)
            )
            check(status)
        except Error as error:
            if error.status == ERR_MEMORY:
                raise OutOfMemoryError(str(error), wanted, device) from None
            raise
        return memory.value or 0

    def free(memory: int, device: int) -> None:
        # The pool remembers the allocating stream, so this guards the current one as well.
        check(keel.keel_native_free(device, stream_on(device), address(memory)))

    cupy.cuda.set_allocator(cupy.cuda.PythonFunctionAllocator(allocate, free).malloc)
