"""`redshank demo`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from redshank.cli.analyze import analyze

_HOSTS, _HOURS = 25, 8


def demo(
    write: Annotated[Path | None, typer.Option(metavar="FILE.pcap", help="Keep the capture in this file.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives another day.")] = 1,
) -> None:
    """Simulate an office day with an intrusion, and analyse it."""
    from redshank.lab.simulator import office_day
    from redshank.respond.files import replacing

    print(
        f"This traffic is simulated: {_HOURS} hours in an office of {_HOSTS} hosts, with one intrusion hidden among "
        "harmless look-alikes.\n",
        flush=True,
    )
    with tempfile.TemporaryDirectory() as folder:
        path = write or Path(folder, "simulated-office.pcap")
        with replacing(path) as stream:
            office_day(seed, _HOSTS, _HOURS).write_to(stream)
        analyze([str(path)])
