"""Trace `t` holds the calls from `bounds[t]` up to `bounds[t + 1]`."""

from redshank.native.jit import Array, kernel

_BASE, _PROGRAM = 0x5851F42D4C957F2D, 0x2545F4914F6CDD1D  # part of the model format


@kernel
def run_keys(calls: Array, bounds: Array, programs: Array, width: int, keys: Array) -> None:
    """A rolling hash of the program and the last `width` calls, or of as many as the trace has had."""
    leaving = 1
    for _ in range(width):
        leaving *= _BASE
    for trace in range(len(programs)):
        first, key, salt = bounds[trace], 0, programs[trace] * _PROGRAM
        for at in range(first, bounds[trace + 1]):
            key = key * _BASE + calls[at]
            if at - width >= first:
                key -= leaving * calls[at - width]
            keys[at] = key + salt


@kernel
def frame_peaks(values: Array, bounds: Array, frame: int, peaks: Array) -> None:
    """Each trace's greatest sum over `frame` calls in a row."""
    for trace in range(len(peaks)):
        first, total, peak = bounds[trace], 0.0, 0.0
        for at in range(first, bounds[trace + 1]):
            total += values[at]
            if at - frame >= first:
                total -= values[at - frame]
            peak = max(peak, total)
        peaks[trace] = peak
