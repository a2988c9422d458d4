"""Names for the array types that pass between modules, and the one way to compile a kernel."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Complexes = NDArray[np.complex64]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Records = NDArray[np.void]

# Casts that keep a kernel's arithmetic narrow enough to vectorise. To mypy they are plain numbers.
f32 = cast(Callable[[Any], float], np.float32)
i32, u16, u32, u64 = (
    cast(Callable[[Any], int], kind) for kind in (np.int32, np.uint16, np.uint32, np.uint64)
)


_FunctionCache: Any = FunctionCache  # which has no annotations


class _Cache(_FunctionCache):  # type: ignore[misc]
    """numba's cache, for which a damaged file or a full disk means compiling, not failing."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling can raise anything
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception:  # saving reads the index first
            with suppress(OSError):
                self.flush()
                super().save_overload(signature, compiled)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function with numba: cached on disk, and free of the GIL so that queries overlap.

    numba's cache misses an edit to a kernel or constant in another file, so kernels that call
    each other stay in one file, and settings reach them as arguments.
    """
    compiled: Any = numba.njit(nogil=True, fastmath=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # there is no folder that it can write
        compiled._cache = _Cache(function)
    return cast(Function, compiled)
