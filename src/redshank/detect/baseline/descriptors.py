"""The shape of a host's flows: moments and quantiles of four quantities, all from histograms of their logarithms."""

import numpy as np

from redshank.detect.baseline.counting.kernel import ROW
from redshank.detect.baseline.hosts import Hosts

QUANTITIES = {"packet length": "B", "gap between packets": "s", "flow size": "B", "packets per flow": "packets"}
STATISTICS = ("typical", "spread", "skew", "kurtosis", "median", "90th percentile")
"""The first two are the geometric mean and the geometric standard deviation."""

FEWEST_FLOWS = 10
_BINS = 32
_LOWEST, _HIGHEST = np.log([20, 0.01, 20, 1]), np.log([9000, 600, 1e9, 1e6])
_STEPS = (_HIGHEST - _LOWEST) / (_BINS - 1)
_CENTRES = _LOWEST[:, None] + _STEPS[:, None] * np.arange(_BINS)
_COLUMNS = [ROW.index(name) for name in ("client", "seconds", "sent", "received", "packets", "packets_back")]


class Descriptors:
    def __init__(self, hosts: Hosts) -> None:
        self._hosts = hosts
        self.recent = hosts.column("recent_shapes", len(QUANTITIES), _BINS)  # of the open tick
        self.past = hosts.column("past_shapes", len(QUANTITIES), _BINS)

    def add(self, rows: np.ndarray) -> None:
        client, seconds, sent, received, packets_out, packets_back = rows[rows[:, _COLUMNS[0]] >= 0][:, _COLUMNS].T
        size, packets = sent + received, np.maximum(packets_out + packets_back, 1)
        quantities = np.column_stack([size / packets, seconds / np.maximum(packets - 1, 1), size, packets])
        bins = np.rint((np.log(np.maximum(quantities, 1e-9)) - _LOWEST) / _STEPS).clip(0, _BINS - 1).astype(np.int64)
        cells = (client[:, None] * len(QUANTITIES) + np.arange(len(QUANTITIES))) * _BINS + bins
        np.add.at(self.recent.reshape(-1), cells.ravel(), np.float32(1))

    def close_tick(self) -> None:
        size = self._hosts.size
        self.past[:size] += self.recent[:size]
        self.recent[:size] = 0


def describe(histograms: np.ndarray) -> np.ndarray:
    """By host, quantity and statistic, on the scale of logarithms. NaN for a host with too few flows."""
    flows = histograms.sum(axis=2, keepdims=True)
    shares = histograms / np.maximum(flows, 1)
    mean = (shares * _CENTRES).sum(axis=2)
    offsets = _CENTRES - mean[:, :, None]
    squares = shares * offsets * offsets
    variance = squares.sum(axis=2) + _STEPS**2  # a bin's width, which also keeps the higher moments finite
    skew, kurtosis = (squares * offsets).sum(axis=2) / variance**1.5, (squares * offsets**2).sum(axis=2) / variance**2
    below = shares.cumsum(axis=2)
    quantiles = (_LOWEST + _STEPS * (below < share).sum(axis=2) for share in (0.5, 0.9))
    statistics = np.stack([mean, np.sqrt(variance), np.arcsinh(skew), np.log1p(kurtosis), *quantiles], axis=2)
    return np.where(flows >= FEWEST_FLOWS, statistics, np.nan)
