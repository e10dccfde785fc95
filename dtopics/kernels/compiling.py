"""How kernels are compiled: once per machine, to run without the GIL or checks of division.

A first run waits for this. So the kernels of training are given their scratch space, which
compiles in half the time that code which allocates does.

Numba checks only a function's own file before it reuses a cached kernel, and not those of the
kernels that it calls. So the cache is in a folder that is named after the source of them all.
"""

import hashlib
import os
import shutil
import uuid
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
    package = Path(__file__).resolve().parent
    sources = b"".join(file.read_bytes() for file in sorted(package.rglob("*.py")))
    # Other installs may share a place outside the package, so there each has its own prefix.
    own = f"kernels-{_hash(os.fsencode(package))}-"
    places = [(package / "__pycache__", "kernels-")]
    if numba.config.CACHE_DIR:
        places.insert(0, (Path(numba.config.CACHE_DIR).absolute(), own))
    with suppress(RuntimeError):  # a container's user may have no home at all
        places.append((Path(platformdirs.user_cache_dir("dtopics")).expanduser(), own))
    for place, prefix in places:
        with suppress(OSError):
            return str(_make_folder(place, prefix, _hash(sources)))
    return None


def _make_folder(place: Path, prefix: str, version: str) -> Path:
    """A folder that can be written to. A new one replaces the others that have its prefix."""
    folder = place / f"{prefix}{version}"
    if not folder.is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        for earlier in set(place.glob(f"{prefix}*")) - {folder}:
            shutil.rmtree(earlier, ignore_errors=True)
    # Not `tempfile`, which on Windows goes on trying other names where it may not write.
    (probe := folder / uuid.uuid4().hex).touch()
    probe.unlink()
    return folder


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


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
