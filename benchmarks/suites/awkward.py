"""`analyze` on traffic of shapes that tuning tends to miss, and on a tenth of each."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .. import awkward_inputs, tools
from ..growth import Growth
from ..inputs import kept
from ..measure import STDERR

_CASES = {
    "IPv6 only: a million flows": (awkward_inputs.ipv6_only, 1_000_000, ".pcap"),
    "All DNS: 2 million queries": (awkward_inputs.all_dns, 2_000_000, ".pcap"),
    "One flow of 10 million packets": (awkward_inputs.one_flow, 10_000_000, ".pcap"),
    "A flood from 10 million forged sources": (awkward_inputs.spoofed_flood, 10_000_000, ".pcap"),
    "100,000 hosts for three days": (awkward_inputs.many_hosts, 100_000, ".parquet"),
    "10,000 logs, one after another": (awkward_inputs.logs_in_turn, 10_000, ""),
    "10,000 logs of the same day": (awkward_inputs.logs_at_once, 10_000, ""),
    "10,000 captures of the same day": (awkward_inputs.captures_at_once, 10_000, ""),
}
_ANALYZE = 'ulimit -n 1024 && exec "$0" analyze "$1"'


def tables(folder: Path) -> Iterator[Growth]:
    paths = {
        label: [
            kept(folder / f"awkward/{write.__name__}-{size}{suffix}", partial(write, size))
            for size in (full // 10, full)
        ]
        for label, (write, full, suffix) in _CASES.items()
    }
    jobs = [[tools.shell(label, _ANALYZE, path, output=STDERR) for path in some] for label, some in paths.items()]
    title = "Awkward traffic: `redshank analyze`, with at most 1,024 open files"
    yield Growth(title, ["A tenth", "All"], jobs, [path for some in paths.values() for path in some])
