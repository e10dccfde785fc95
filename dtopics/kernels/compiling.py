"""How kernels are compiled: once per machine, to run without the GIL or checks of division.

A first run waits for this. So the kernels of training are given their scratch space, which
compiles in half the time that code which allocates does.

Numba's cache survives an upgrade, and it looks up the classes of a kernel's arguments before it
checks that the source is unchanged. So when such a class is renamed, rename those kernels too.
"""

from typing import Any

from numba import njit

_ALL: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}

kernel = njit(cache=True, nogil=True, **_ALL)
#: A kernel that allocates nothing, and returns only numbers.
lean = njit(cache=True, nogil=True, _nrt=False, **_ALL)
#: The same, for other kernels alone to call.
inner = njit(_nrt=False, no_cpython_wrapper=True, **_ALL)
#: As `inner`, and always made part of its caller.
inlined = njit(_nrt=False, no_cpython_wrapper=True, forceinline=True, **_ALL)
