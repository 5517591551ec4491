"""Tunes the process's memory, before anything that would use the defaults is imported."""

import ctypes
import gc
import os
import platform

_M_ARENA_MAX = -8

# A full collection walks all that was imported, which slows each start and stalls whichever request is running.
gc.set_threshold(50_000, 20, 100)
# Polars' allocator and the C library's give threads arenas of their own, and each keeps what was freed in it.
os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:2,muzzy_decay_ms:0")
if platform.libc_ver()[0] == "glibc":
    ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)
