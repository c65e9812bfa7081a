"""What a million indicators and 200 Sigma rules add to `analyze`."""

from collections.abc import Iterator
from pathlib import Path

from .. import inputs, rule_files, tools
from ..measure import STDERR, Comparison
from ..zeek_logs import conn_log


def comparisons(folder: Path) -> Iterator[Comparison]:
    sigma, indicators = ["--rules", rule_files.sigma_rules(folder)], ["--rules", rule_files.indicators(folder)]
    choices = {
        "`redshank analyze`": [],
        "with 200 Sigma rules": sigma,
        "with a million indicators": indicators,
        "with both": sigma + indicators,
    }
    for title, source in (("the backbone capture", inputs.backbone(folder)), ("Zeek TSV", conn_log(folder, ".log"))):
        commands = [
            tools.redshank(label, "analyze", source, "--format", "json", *options, output=STDERR)
            for label, options in choices.items()
        ]
        yield Comparison(f"Signatures: {title}", commands, [source])
