"""Returning freed memory to the system. The allocators would keep it for their own threads."""

import ctypes
from contextlib import suppress

import pyarrow as pa


def give_back() -> None:
    pa.default_memory_pool().release_unused()
    with suppress(AttributeError, TypeError):  # only glibc has this
        ctypes.CDLL(None).malloc_trim(0)
