"""The kernels behind `Rhythms`. A row is a channel, a time, a source port or -1, a size, and 1 if answered."""

import math

from redshank.native.jit import Array, Record, inlined, kernel
from redshank.native.machine import prefetch
from redshank.packets.records import record
from redshank.schema.protocols import SECOND

WAYS = 4  # the slots that one channel may take
CHANNEL_STATE = record(
    channel="i8", start="i8", last_event="i8", last_flow="i8", log_gaps="f8", last_gap="f4", last_size="f4",
    last_port="i4", events="i4", failed="i4", steps="i4", steady="i4", exact="i4", same_size="i4",
)  # fmt: skip
_SAME_BURST = SECOND
_RETRY = 130 * SECOND  # for how long a stack repeats one SYN
_EXACT = 0.02
_LATENCY = 0.75  # seconds by which the work of a check-in delays an exact timer
_BUSY = 5


@inlined
def _first_slot(channels: Array, channel: int) -> int:
    return ((channel & 0x7FFFFFFF) * (len(channels) // WAYS) >> 31) * WAYS


@inlined
def _slot_for(channels: Array, channel: int, forgotten: int) -> int:
    """The channel's own slot, or else the one that is least worth keeping."""
    first = _first_slot(channels, channel)
    weakest, least = first, (1 << 62, 0)
    for slot in range(first, first + WAYS):
        state = channels[slot]
        if state.channel == channel:
            return slot
        worth = (int(state.steady + state.failed // 2) if state.last_flow >= forgotten else -1, state.last_flow)
        if worth < least:
            weakest, least = slot, worth
    return weakest


@inlined
def _step(state: Record, gap: float, size: int) -> None:
    if state.last_gap:
        state.steps += 1
        state.exact += abs(gap - state.last_gap) <= max(_EXACT * gap, _LATENCY)
        if state.last_gap / 2 <= gap <= 2 * state.last_gap:
            state.steady += 1
            state.log_gaps += math.log(gap)
    state.same_size += abs(size - state.last_size) <= 0.2 * size
    state.last_gap = gap


@kernel
def take_steps(rows: Array, order: Array, channels: Array, memory: int, gaps: Array, slots: Array) -> int:
    """Give each row that begins a burst its gap and slot, and others -1. Returns how many busy channels were lost."""
    evicted = 0
    for position in range(len(order)):
        ahead = _first_slot(channels, rows[order[min(position + 8, len(order) - 1)], 0])
        for way in range(WAYS):
            prefetch(channels, ahead + way)
        row = order[position]
        channel, time, port, size = rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3]
        slots[row], gaps[row] = _slot_for(channels, channel, time - memory), math.nan
        state = channels[slots[row]]
        pause = time - state.last_flow
        if state.channel != channel or pause > memory:
            evicted += pause <= memory and max(state.steady, state.failed) >= _BUSY
            state.channel, state.start, state.last_gap, state.log_gaps = channel, time, 0.0, 0.0
            state.events = state.failed = state.steps = state.steady = state.exact = state.same_size = 0
        elif pause < _SAME_BURST or (port == state.last_port >= 0 and pause < _RETRY):
            state.last_flow, state.last_port, slots[row] = max(time, state.last_flow), port, -1
            continue
        else:
            gaps[row] = (time - state.last_event) / SECOND
            _step(state, gaps[row], size)
        state.events += 1
        state.failed += rows[row, 4] == 0
        state.last_event, state.last_flow, state.last_port, state.last_size = time, time, port, size
    return evicted


@kernel
def find_busy(rows: Array, channels: Array, slots: Array) -> None:
    """Set to -1 the slots of rows whose channel has shown too little to be judged."""
    for row in range(len(rows)):
        prefetch(channels, slots[min(row + 8, len(rows) - 1)])
        state = channels[slots[row]]
        if state.channel != rows[row, 0] or max(state.steady, state.failed) < _BUSY:
            slots[row] = -1
