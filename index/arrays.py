"""Names for the array types that pass between modules, and the one way to compile a kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Complexes = NDArray[np.complex64]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Records = NDArray[np.void]

# Casts that keep a kernel's arithmetic narrow enough to vectorise. To mypy they are plain numbers.
f32 = cast(Callable[[Any], float], np.float32)
i32, u16, u32 = (cast(Callable[[Any], int], kind) for kind in (np.int32, np.uint16, np.uint32))

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function with numba: cached on disk, and free of the GIL so that queries overlap.

    numba's cache misses an edit to a kernel or constant in another file, so kernels that call
    each other stay in one file, and settings reach them as arguments.
    """
    compiled = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")(function)
    return cast(Function, compiled)
