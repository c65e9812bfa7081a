"""Single machine instructions that Numba does not offer, such as unaligned reads, prefetching and rotation."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from redshank.native.jit import Array, Bytes, inlined

_INT64 = ir.IntType(64)


def _reader(size: int, big_endian: bool) -> Callable[[Bytes, int], int]:
    """Make `read(data, at)`, which gives `size` bytes as an int64. The caller has checked that they are there."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0])
        if context.enable_boundscheck:
            for index in (arguments[1], builder.add(arguments[1], _INT64(size - 1))):
                cgutils.do_boundscheck(context, builder, index, data.nitems, 0)
        pointer = builder.bitcast(builder.gep(data.data, [arguments[1]]), ir.IntType(8 * size).as_pointer())
        value = builder.load(pointer, align=1)
        return builder.zext(builder.bswap(value) if big_endian else value, _INT64)

    def read(typing_context: Any, data: Any, at: Any) -> Any:
        return types.int64(data, types.int64), generate

    return cast(Callable[[Bytes, int], int], intrinsic(read))


def plain(constant: int) -> int:
    """A constant that Numba types as any int64. Given a literal, it would compile a helper again for that value."""
    return cast(int, np.int64(constant))


ZERO = plain(0)
u8 = _reader(1, big_endian=False)
be16, be32, be64 = (_reader(size, big_endian=True) for size in (2, 4, 8))
le16, le32, le64 = (_reader(size, big_endian=False) for size in (2, 4, 8))


def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        items = context.make_array(signature.args[0])(context, builder, arguments[0])
        first = builder.bitcast(builder.gep(items.data, [arguments[1]]), cgutils.voidptr_t)
        int32 = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        size = context.get_abi_sizeof(context.get_data_type(array.dtype))
        for offset in [*range(0, size, 64), *([size - 1] if size > 16 else [])]:  # a record may straddle lines
            builder.call(function, [builder.gep(first, [_INT64(offset)]), int32(0), int32(3), int32(1)])
        return context.get_dummy_value()

    return types.void(array, types.int64), generate


def _fold(typing_context: Any, left: Any, right: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(argument, wide) for argument in arguments))
        return builder.trunc(builder.xor(product, builder.lshr(product, wide(64))), _INT64)

    return types.int64(types.int64, types.int64), generate


def _rotate(typing_context: Any, word: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        int32 = ir.IntType(32)
        word, bits = (builder.trunc(argument, int32) for argument in arguments)
        function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(int32, [int32] * 3), "llvm.fshr.i32")
        return builder.zext(builder.call(function, [word, word, bits]), _INT64)

    return types.int64(types.int64, types.int64), generate


rotate = cast(Callable[[int, int], int], intrinsic(_rotate))
"""The low 32 bits of a word, rotated to the right."""

prefetch = cast(Callable[[Array, int], None], intrinsic(_prefetch))
"""Start loading `array[index]` into the cache. An index out of range is harmless."""

fold = cast(Callable[[int, int], int], intrinsic(_fold))
"""Both halves of a 128-bit product, xored: the mixing step of a hash."""


@inlined
def item(array: Array, index: int) -> Any:
    """`array[index]` for an index that is not negative, without the instructions that would count from the end."""
    return array[np.uint64(index)]
