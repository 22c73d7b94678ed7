"""Devices and streams. As context managers they choose where a thread's new matrices go."""

import threading
from typing import Any, Self

from . import _core

CPU = -1


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.scopes: list[tuple[Stream, bytes]] = []
        self.streams: dict[int, Stream] = {}


_thread = _PerThread()


class Device:
    """The device "cpu", "cuda" or "cuda:N". Also takes a GPU's number, or PyTorch's or CuPy's."""

    __slots__ = ("index",)
    index: int

    def __init__(self, device: Any) -> None:
        self.index = index_of(device)

    @property
    def name(self) -> str:
        return _core.device_properties(self.index)[0]

    @property
    def memory_bytes(self) -> int:
        return _core.device_properties(self.index)[1]

    def __enter__(self) -> Self:
        stream_on(self.index).__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        _core.scope_leave(_thread.scopes.pop()[1])

    def __str__(self) -> str:
        return id_of(self.index)

    def __repr__(self) -> str:
        return f"keel.Device({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device | str) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))


class Stream:
    """An ordered queue of work: a new one, or on a GPU the caller's own.

    `borrow` is a PyTorch or CuPy stream, or a cudaStream_t as an integer. Threads that share a
    stream take turns.
    """

    def __init__(self, device: Any = None, *, borrow: Any = None) -> None:
        if device is None:
            device = getattr(borrow, "device", None) or (scoped() or stream_on(CPU)).device
        self._open(index_of(device), borrow)

    def _open(self, index: int, borrow: Any) -> Self:
        native = getattr(borrow, "cuda_stream", getattr(borrow, "ptr", borrow))
        self._index, self._id, self._borrowed = index, id_of(index), borrow
        self._handle, self.native = _core.stream_create(index, borrow is not None, native or 0)
        return self

    @property
    def device(self) -> Device:
        return Device(self._id)

    def wait(self) -> None:
        _core.stream_wait(self._handle)

    def __enter__(self) -> Self:
        _thread.scopes.append((self, _core.scope_enter(self._index)))
        return self

    def __exit__(self, *exception: object) -> None:
        _core.scope_leave(_thread.scopes.pop()[1])


def devices() -> list[Device]:
    """The CPU, then the GPUs."""
    return [Device("cpu"), *map(Device, range(_core.cuda_count()[0]))]


def cuda_unavailable() -> str | None:
    """Why there is no GPU, or None if there is one."""
    return _core.cuda_count()[1]


def id_of(index: int) -> str:
    return "cpu" if index == CPU else f"cuda:{index}"


def index_of(device: Any) -> int:
    device = getattr(device, "id", device)
    return _core.device_parse(f"cuda:{device}" if isinstance(device, int) else str(device))


def scoped() -> Stream | None:
    scopes = _thread.scopes
    return scopes[-1][0] if scopes else None


def stream_on(index: int) -> Stream:
    """The stream of the innermost scope if it is on this device; else the thread's own."""
    scopes, streams = _thread.scopes, _thread.streams
    if scopes and scopes[-1][0]._index == index:
        return scopes[-1][0]
    if index not in streams:
        streams[index] = Stream.__new__(Stream)._open(index, None)
    return streams[index]
