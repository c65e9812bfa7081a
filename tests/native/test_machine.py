import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from redshank.native.machine import be16, be32, be64, fold, le16, le32, le64, u8

WORDS = st.integers(0, 2**64 - 1)


@numba.njit
def read_all(data, at):
    return u8(data, at), be16(data, at), le16(data, at), be32(data, at), le32(data, at), be64(data, at), le64(data, at)


@numba.njit
def folded(left, right):
    return fold(left, right)


@given(st.binary(min_size=16, max_size=16), st.integers(0, 8))
def test_unaligned_reads(data, at):
    wanted = [int.from_bytes(data[at : at + n], order, signed=n == 8) for n in (2, 4, 8) for order in ("big", "little")]
    assert read_all(np.frombuffer(data, np.uint8), at) == (data[at], *wanted)


@given(WORDS, WORDS)
def test_fold_xors_the_halves_of_the_product(left, right):
    high, low = divmod(left * right, 2**64)
    assert folded(*np.array([left, right], np.uint64).view(np.int64)) % 2**64 == high ^ low
