"""The Numba decorators that compile the matcher's inner loops."""

from typing import Any

from numba import njit

from fleettopics.common.kernel_cache import compile_kernel

# Kernels allocate no memory, so reference counting is disabled: its atomic operations would cause
# contention between threads that share a network.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
kernel: Any = compile_kernel(**_OPTIONS)

# Only kernels call an inlined kernel. It is cached as part of them, and needs no Python wrapper.
_INLINED: dict[str, Any] = {"no_cpython_wrapper": True, "forceinline": True}
inlined_kernel: Any = njit(**_OPTIONS, **_INLINED)
