"""Support for the Numba kernels: compiler options, SIMD intrinsics and reusable buffers."""
