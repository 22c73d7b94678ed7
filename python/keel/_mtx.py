"""Matrix Market files."""

import os
from typing import Any

import numpy as np

from . import _core


class _Borrowed:
    """Shows NumPy an array that `owner` frees."""

    def __init__(self, owner: object, address: int, count: int, kind: str) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "shape": (count,),
            "typestr": np.dtype(kind).str,
            "data": (address, False),
        }


def read_mtx(path: str | os.PathLike[str]) -> Any:
    """A plain, gzip or bzip2 file of any real form, as a SciPy coo_array."""
    import scipy.sparse

    owner, rows, cols, count, *addresses = _core.mtx_read(os.fsencode(path))
    if count == 0:
        return scipy.sparse.coo_array((rows, cols))
    row, col, value = (
        np.asarray(_Borrowed(owner, address, count, kind))
        for address, kind in zip(addresses, ("i4", "i4", "f8"), strict=True)
    )
    return scipy.sparse.coo_array((value, (row, col)), shape=(rows, cols))
