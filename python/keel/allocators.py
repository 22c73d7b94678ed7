"""keel's memory pool, and the plug-ins that make PyTorch and CuPy allocate from it."""

import dataclasses
from typing import Any

from . import _core
from ._errors import OutOfMemory
from ._runtime import index_of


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


def configure(device: Any = 0, source: str = "default", limit_bytes: int = 0) -> None:
    """Choose a device's source of memory (slabs, growable, driver or debug) before it is used."""
    _core.pool_configure(index_of(device), source, limit_bytes)


def stats(device: Any = 0) -> Stats:
    return Stats(*_core.pool_stats(index_of(device)))


def trim() -> None:
    """Give all spare memory back to the driver."""
    _core.pool_trim()


def use_with_torch() -> None:
    """Call this before PyTorch first uses a GPU; PyTorch raises an error if that is too late."""
    import torch

    record_stream, empty_cache = _core.torch_bind()
    plugin = torch.cuda.memory.CUDAPluggableAllocator(
        _core.__file__, "keel_torch_alloc", "keel_torch_free"
    )
    plugin.allocator().set_record_stream_fn(record_stream)
    plugin.allocator().set_reset_fn(empty_cache)
    torch.cuda.memory.change_current_allocator(plugin)


def use_with_cupy() -> None:
    """CuPy's C hooks know no stream and cannot fail, so this goes through its Python ones."""
    import cupy

    # Bound here, so that they are still there while Python shuts down.
    stream_on, native_free = cupy.cuda.get_current_stream, _core.native_free

    class OutOfMemoryError(cupy.cuda.memory.OutOfMemoryError):  # type: ignore[misc]
        def __init__(self, message: str, wanted: int, device: int) -> None:
            super().__init__(wanted, stats(device).reserved_bytes)
            self.args = (message,)

    def allocate(wanted: int, device: int) -> int:
        try:
            return _core.native_alloc(device, stream_on(device).ptr, wanted)
        except OutOfMemory as error:
            raise OutOfMemoryError(str(error), wanted, device) from None

    def free(memory: int, device: int) -> None:
        # The pool remembers the allocating stream, so this guards the current one as well.
        native_free(device, stream_on(device).ptr, memory)

    cupy.cuda.set_allocator(cupy.cuda.PythonFunctionAllocator(allocate, free).malloc)
