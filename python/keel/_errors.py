"""keel's statuses as exceptions. Each is also the kind that NumPy or Python would raise."""

from typing import TYPE_CHECKING

from numpy.linalg import LinAlgError

if TYPE_CHECKING:
    from ._solver import Result


class Error(RuntimeError):
    """A call into keel failed."""


class ArgumentError(Error, ValueError):
    """An argument is wrong, or past a stated limit."""


class OutOfMemory(Error, MemoryError):
    """Host or device memory ran out."""


class Unavailable(Error):
    """The device, or a library that it needs, is not there."""


class FileError(Error, OSError):
    """A file could not be read."""


class FormatError(Error, ValueError):
    """A file's content is wrong."""


class NumericError(Error, LinAlgError):
    """A value is not finite."""


class NotConverged(Error, LinAlgError):
    """The solver could not confirm an answer. `result` has its last iterate."""

    result: "Result"


_BY_STATUS = {
    1: ArgumentError,
    2: OutOfMemory,
    3: Unavailable,
    6: FileError,
    7: FormatError,
    8: NumericError,
}


def error_for(status: int, message: str) -> Error:
    return _BY_STATUS.get(status, Error)(message)
