"""An archive of rotated captures on one Dask worker, and on two."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from .. import inputs, tools
from ..clusters import running_cluster
from ..measure import STDERR, Command, Comparison

_TITLE = "An archive of 20 gzipped captures, {} million packets in all (memory is the command's)"


def comparisons(folder: Path) -> Iterator[Comparison]:
    """Scheduler and command are held to the workers' cores, or a lone worker would have the help of a second core."""
    first, second = map(str, sorted(os.sched_getaffinity(0))[:2])
    both = f"{first},{second}"
    with (
        running_cluster([_on(first), _on(second)], _on(both)) as two,
        running_cluster([_on(first)], _on(first)) as one,
    ):
        for million_flows in (1, 3):
            archive = inputs.archive(folder, million_flows)
            helped = _analyze("One worker, the command on a second core", archive, one.address, second)
            commands = [
                _analyze("Two workers, all on two cores", archive, two.address, both),
                _analyze("One worker, all on one core", archive, one.address, first),
                replace(helped, warm_up=False),
            ]
            yield Comparison(_TITLE.format(16 * million_flows), commands, sorted(archive.iterdir()))


def _on(cores: str) -> list[str]:
    return ["taskset", "--cpu-list", cores]


def _analyze(label: str, archive: Path, address: str, cores: str) -> Command:
    command = tools.redshank(label, "analyze", archive, "--format", "json", "--cluster", address, output=STDERR)
    return replace(command, arguments=[*_on(cores), *command.arguments])
