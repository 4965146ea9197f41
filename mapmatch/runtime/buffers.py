"""Reusable thread-local buffers. Allocating new ones would zero memory while holding the GIL."""

import threading

import numpy as np

MAX_BUFFER_BYTES = 64 << 20

_thread_local = threading.local()


def get_buffer(count: int, dtype: np.dtype) -> np.ndarray:
    """Return `count` uninitialized elements, valid until this thread next requests `dtype`."""
    buffers = vars(_thread_local).setdefault("arrays", {})
    if count * dtype.itemsize > MAX_BUFFER_BYTES:
        return np.empty(count, dtype)
    if dtype not in buffers:
        buffers[dtype] = np.empty(MAX_BUFFER_BYTES // dtype.itemsize, dtype)
    return buffers[dtype][:count]
