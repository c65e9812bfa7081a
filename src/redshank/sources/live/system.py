"""The few calls of the C library that Python does not offer."""

import ctypes
import os

_LIBC = ctypes.CDLL(None, use_errno=True)


def call(name: str, *arguments: bytes | int | None) -> None:
    """Raises `OSError` if it fails."""
    if getattr(_LIBC, name)(*(ctypes.c_ulong(each) if isinstance(each, int) else each for each in arguments)) < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
