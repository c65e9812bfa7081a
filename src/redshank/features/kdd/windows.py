"""The 9 time-based and 10 host-based features: counts among the flows that started just before."""

import numpy as np
import polars as pl

from redshank.features.kdd.vocabulary import FLAG, REJECTIONS, SYN_ERRORS
from redshank.schema.protocols import SECOND

_TIME_WINDOW, _CONNECTION_WINDOW = 2 * SECOND, 100
WINDOW_INPUTS = ("start", "src_port", "dst_ip", "dst_port", "proto", "state")
WINDOW_FEATURES = (
    "count", "srv_count", "serror_rate", "srv_serror_rate", "rerror_rate", "srv_rerror_rate", "same_srv_rate",
    "diff_srv_rate", "srv_diff_host_rate", "dst_host_count", "dst_host_srv_count", "dst_host_same_srv_rate",
    "dst_host_diff_srv_rate", "dst_host_same_src_port_rate", "dst_host_srv_diff_host_rate", "dst_host_serror_rate",
    "dst_host_srv_serror_rate", "dst_host_rerror_rate", "dst_host_srv_rerror_rate",
)  # fmt: skip
_PORT_VALUES = (1 << 16) + 1  # one more for a missing value


class _Alike:
    """Rows that share a key, laid side by side so that any window of them is one slice."""

    def __init__(self, keys: np.ndarray) -> None:
        self._order = np.argsort(keys, kind="stable")
        in_order = keys[self._order]
        self._group = np.cumsum(np.diff(in_order, prepend=in_order[:1]) != 0) * len(keys)

    def totals(self, firsts: np.ndarray, *marks: np.ndarray) -> list[np.ndarray]:
        """For each row, the rows from `firsts` up to itself that share its key, and those of them with each mark."""
        lows = np.searchsorted(self._group + self._order, self._group + firsts[self._order])
        totals = np.empty((1 + len(marks), len(firsts)), np.int64)
        totals[0, self._order] = np.arange(1, len(firsts) + 1) - lows
        for total, mark in zip(totals[1:], marks, strict=True):
            running = np.concatenate(([0], np.cumsum(mark[self._order])))
            total[self._order] = running[1:] - running[lows]
        return list(totals)


def window_features(flows: pl.DataFrame) -> pl.DataFrame:
    """The flows are in order of their start. Each counts itself."""
    host = flows["dst_ip"].rank("dense").fill_null(0).cast(pl.Int64).to_numpy()
    proto, port, src_port = (
        flows[name].cast(pl.Int64).fill_null(_PORT_VALUES - 1).to_numpy() for name in ("proto", "dst_port", "src_port")
    )
    service = proto * _PORT_VALUES + port
    groups = _Alike(host), _Alike(service), _Alike(host * _PORT_VALUES**2 + service)
    flags = flows.select(FLAG).to_series()
    marks = [
        each.fill_null(False).to_numpy() for each in (flags.is_not_null(), *map(flags.is_in, (SYN_ERRORS, REJECTIONS)))
    ]
    recent, last = _window_starts(flows)
    by_time, by_count = _rates(groups, recent, marks), _rates(groups, last, marks)
    by_count["same_src_port_rate"] = _Alike(host * _PORT_VALUES + src_port).totals(last)[0] / by_count["count"]
    features = by_time | {f"dst_host_{name}": values for name, values in by_count.items()}
    return pl.DataFrame({name: features[name] for name in WINDOW_FEATURES}, nan_to_null=True)


def still_in_window(flows: pl.DataFrame) -> pl.DataFrame:
    """Of flows in order of their start, those that a later one may count."""
    return flows[int(min(firsts[-1] for firsts in _window_starts(flows))) :]


def _window_starts(flows: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    times = flows["start"].dt.epoch("us").to_numpy()
    return np.searchsorted(times, times - _TIME_WINDOW), np.maximum(np.arange(len(times)) + 1 - _CONNECTION_WINDOW, 0)


def _rates(groups: tuple[_Alike, _Alike, _Alike], firsts: np.ndarray, marks: list[np.ndarray]) -> dict[str, np.ndarray]:
    hosts, services, both = groups
    (same,) = both.totals(firsts)
    rates = {}
    for prefix, group in (("", hosts), ("srv_", services)):
        rates[f"{prefix}count"], known, syn_errors, rejections = group.totals(firsts, *marks)
        judged = np.where(known > 0, known, np.nan)
        rates |= {f"{prefix}serror_rate": syn_errors / judged, f"{prefix}rerror_rate": rejections / judged}
    return rates | {
        "same_srv_rate": same / rates["count"],
        "diff_srv_rate": (rates["count"] - same) / rates["count"],
        "srv_diff_host_rate": (rates["srv_count"] - same) / rates["srv_count"],
    }
