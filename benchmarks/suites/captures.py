"""Large captures to flows, and to incidents."""

from collections.abc import Iterator
from pathlib import Path

from .. import inputs, tools
from ..measure import STDERR, Comparison


def backbone(folder: Path) -> Iterator[Comparison]:
    yield _meters("Backbone: 8 million packets cut at 96 bytes, a million flows", inputs.backbone(folder))


def whole_packets(folder: Path) -> Iterator[Comparison]:
    yield _meters("Whole packets: 5 GB, 5.6 million packets, 175,000 flows", inputs.whole_packets(folder))


def _meters(title: str, capture: Path) -> Comparison:
    commands = [
        tools.redshank("`redshank flows`", "flows", capture, "-o", "flows.parquet", output="flows.parquet"),
        # There may be no incident to print, but there is always a summary.
        tools.redshank("`redshank analyze`", "analyze", capture, "--format", "json", output=STDERR),
        tools.nfpcapd(capture),
        tools.suricata(capture),
        tools.nfstream(capture),
    ]
    return Comparison(title, commands, [capture])
