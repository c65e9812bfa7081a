"""Lets libFuzzer see inside Numba kernels: every block of a kernel is compiled to bump a counter of its own."""

import ctypes
import zlib
from functools import cache
from importlib.util import find_spec

import numpy as np
from llvmlite import binding, ir
from numba.core.lowering import Lower

_SYMBOL = "fuzz_kernel_counters"  # found by name at load time, so that compiled kernels can be cached
_COUNTERS = np.zeros(1 << 15, np.uint8)
_PLACES = np.zeros((len(_COUNTERS), 2), np.uintp)  # libFuzzer wants a table of addresses, but only prints them
_BYTE = ir.IntType(8)
_start_block = Lower.pre_block


def cover_kernels() -> None:
    """Call it before any kernel is compiled or loaded, with a kernel cache that nothing else uses."""
    binding.add_symbol(_SYMBOL, _COUNTERS.ctypes.data)
    Lower.pre_block = _count_block


@cache
def show_counters() -> None:
    """Call it once the fuzzing has begun: loaded any sooner, libFuzzer would not find a custom mutator."""
    libfuzzer = ctypes.CDLL(find_spec("atheris.core_with_libfuzzer").origin)
    for function, table in (("8bit_counters", _COUNTERS), ("pcs", _PLACES)):
        ends = table.ctypes.data, table.ctypes.data + table.nbytes
        getattr(libfuzzer, f"__sanitizer_cov_{function}_init")(*map(ctypes.c_void_p, ends))


def _count_block(lower: Lower, block: object) -> None:
    _start_block(lower, block)
    builder, kind = lower.builder, ir.ArrayType(_BYTE, len(_COUNTERS))
    counters = builder.module.globals.get(_SYMBOL) or ir.GlobalVariable(builder.module, kind, _SYMBOL)
    place = zlib.crc32(f"{lower.fndesc.modname} {lower.fndesc.qualname} {builder.block.name}".encode())
    counter = builder.gep(counters, [ir.IntType(32)(index) for index in (0, place % len(_COUNTERS))])
    builder.store(builder.add(builder.load(counter), _BYTE(1)), counter)
