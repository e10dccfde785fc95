"""How kernels are compiled: once per machine, to run without the GIL or checks of division.

A first run waits for this. So the kernels of training are given their scratch space, which
compiles in half the time that code which allocates does.

Numba checks only a function's own file before it reuses a cached kernel, and not those of the
kernels that it calls. So the cache is in a folder that is named after the source of them all.
"""

import hashlib
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba import njit

_ALL: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def cache_folder() -> str | None:
    """The first that can be written to, of the user's choice, the package's and the user's own."""
    package = Path(__file__).parent
    sources = b"".join(file.read_bytes() for file in sorted(package.glob("*.py")))
    name = f"kernels-{hashlib.sha256(sources).hexdigest()[:16]}"
    places = numba.config.CACHE_DIR, package / "__pycache__", platformdirs.user_cache_dir("dtopics")
    for folder in (os.path.join(place, name) for place in places if place):
        with suppress(OSError):
            os.makedirs(folder, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


def cached(**options: Any) -> Callable[[Any], Any]:
    """`njit` with a cache. With nowhere to write, each process compiles for itself."""

    def compiled(function: Any) -> Any:
        # Numba reads this when it meets the function, and the user's own functions need theirs.
        before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, cache_folder() or ""
        try:
            return njit(cache=bool(cache_folder()), **options)(function)
        finally:
            numba.config.CACHE_DIR = before

    return compiled


kernel = cached(nogil=True, **_ALL)
#: A kernel that allocates nothing, and returns only numbers.
lean = cached(nogil=True, _nrt=False, **_ALL)
#: The same, for other kernels alone to call.
inner = njit(_nrt=False, no_cpython_wrapper=True, **_ALL)
#: As `inner`, and always made part of its caller.
inlined = njit(_nrt=False, no_cpython_wrapper=True, forceinline=True, **_ALL)
