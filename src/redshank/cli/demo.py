"""`redshank demo`."""

import tempfile
from pathlib import Path

import click

from redshank.cli.analyze import analyze
from redshank.cli.options import FILE

_HOSTS, _HOURS = 25, 8


@click.command()
@click.option("--write", type=FILE, metavar="FILE.pcap", help="Keep the capture in this file.")
@click.option("--seed", type=click.IntRange(min=0), default=1, help="Another seed gives another day.")
@click.pass_context
def demo(context: click.Context, write: Path | None, seed: int) -> None:
    """Simulate an office day with an intrusion, and analyse it."""
    from redshank.lab.simulator import office_day
    from redshank.schema.files import replacing

    print(
        f"This traffic is simulated: {_HOURS} hours in an office of {_HOSTS} hosts, with one intrusion hidden among "
        "harmless look-alikes.\n",
        flush=True,
    )
    with tempfile.TemporaryDirectory() as folder:
        path = write or Path(folder, "simulated-office.pcap")
        with replacing(path) as stream:
            office_day(seed, _HOSTS, _HOURS).write_to(stream)
        context.invoke(analyze, inputs=(str(path),))
