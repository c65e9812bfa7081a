"""The kernel that follows templates over sets of records."""

from redshank.native.jit import Array, Bytes, inlined, kernel
from redshank.native.machine import be16, be32, u8

VARIABLE = 65535
ABSENT = -(1 << 63)
IGNORED = -1


@inlined
def _number(data: Bytes, at: int, size: int) -> int:
    if size == 4:
        return be32(data, at)
    value = 0
    for offset in range(size):
        value = value << 8 | u8(data, at + offset)
    return value


@inlined
def _unpack_record(data: Bytes, at: int, steps: Array, columns: Array, row: int) -> int:
    """Returns where the record ends, which is beyond `data` if it is not whole."""
    for step in range(len(steps)):
        size, column = steps[step, 0], steps[step, 1]
        if size == VARIABLE and at < len(data):
            at, size = at + 1, u8(data, at)
            if size == 255 and at + 2 <= len(data):
                at, size = at + 2, be16(data, at)
        if at + size > len(data):
            return len(data) + 1
        if column != IGNORED and row < columns.shape[1]:
            columns[column, row] = _number(data, at, size)
        at += size
    return at


@kernel
def unpack(data: Bytes, sets: Array, plans: Array, steps: Array, columns: Array, counts: Array) -> int:
    """Fill `columns` as far as they reach, and `counts` with each set's records. Returns how many were cut off.

    `plans` has for each set the range of its `steps` and its shortest record. A step is a size and a column.
    """
    row = cut = 0
    for index in range(len(sets)):
        records = data[sets[index].at : sets[index].at + sets[index].size]
        own_steps, shortest = steps[plans[index, 0] : plans[index, 1]], plans[index, 2]
        at, first = 0, row
        while at + shortest <= len(records):
            at = _unpack_record(records, at, own_steps, columns, row)
            if at <= len(records):
                row += 1
            else:
                cut += 1
                if row < columns.shape[1]:
                    for column in range(len(columns)):
                        columns[column, row] = ABSENT
        counts[index] = row - first
    return cut
