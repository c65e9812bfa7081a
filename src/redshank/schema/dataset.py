"""A table to learn from, and the names of its benign class."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import polars as pl

HOST, TIME = SENDER = "src_ip", "start"
"""The columns that say who sent a row, and when. They are no features, and only put a host's rows in sequence."""

ADDRESSES, PORTS = ("src_ip", "dst_ip"), ("src_port", "dst_port")
ENDS = (*ADDRESSES, *PORTS)
"""The two ends of a connection. They go only to the detectors that have the setting `endpoints`."""

# fmt: off
_BENIGN_NAMES = {
    "normal", "benign", "legitimate", "legit", "good", "clean", "ok", "background", "0", "0.0", "false", "no",
    "normaltraffic", "benigntraffic", "nonattack", "noattack", "notattack", "nonmalicious", "notmalicious",
}
# fmt: on
_LABEL_NAME = re.compile(
    r"(.* )?(label|labels)|((?!port).* )?class|label .*"
    r"|(is )?(attack|malicious|malware|anomaly|anomalous|intrusion|benign|normal)"
    r"|(attack|threat|class) ?(cat|category|code|type|name|family|map|flag)|attempted category"
    r"|ground ?truth|gt|compromised|is (bad|d?dos|bot|botnet|fraud|scan)"
)
_JOINERS = str.maketrans("", "", " _-")


@dataclass(frozen=True)
class Dataset:
    """Identifiers, addresses, times and labels are never among the `features`."""

    name: str
    format: str
    features: pl.DataFrame  # numbers as floats, with NaN, infinity or null as they come; categories as text
    labels: pl.Series | None = None  # class names; without them the rows count as mostly benign
    normal: str | None = None  # the benign class, whenever there are labels
    times: pl.Series | None = None  # for time-ordered protocols, and with `hosts` for sequences
    left_out: Mapping[str, str] = field(default_factory=dict)  # the other columns, and why each is no feature
    hosts: pl.Series | None = None  # who sent each row
    ends: pl.DataFrame | None = None  # the `ENDS`, where the input has all four

    def with_senders(self) -> pl.DataFrame:
        """The features and, where both are known, the `SENDER` columns."""
        if self.hosts is None or self.times is None:
            return self.features
        return self.features.with_columns(self.hosts.alias(HOST), self.times.alias(TIME))

    def with_ends(self, rows: pl.DataFrame) -> pl.DataFrame:
        """These columns of every row, and those of the `ENDS` that are known and not among them."""
        return rows if self.ends is None else rows.with_columns(*self.ends.drop(rows.columns, strict=False))


def benign_candidates(classes: Iterable[object]) -> list[object]:
    """Those classes that have one of the usual names of the benign one."""
    return [name for name in classes if str(name).strip(" .").lower().translate(_JOINERS) in _BENIGN_NAMES]


def words_of(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def is_label_name(name: str) -> bool:
    return bool(_LABEL_NAME.fullmatch(words_of(name)))
