"""`redshank sensor`."""

from pathlib import Path
from typing import Any

import click

from redshank.cli import live_options, options


@click.command()
@click.argument("inputs", metavar="[INPUT]...", nargs=-1)
@live_options.feeds
@live_options.access
@click.option("--name", help="What this sensor is called.  [default: as the credential says, or the machine's name]")
@click.option("--spool", type=Path, metavar="FOLDER", help="Where rows wait.  [default: ~/.local/state/redshank]")
@click.option(
    "--spool-limit",
    type=click.FloatRange(0.001, 1e9),
    default=1000,
    show_default=True,
    metavar="MB",
    help="Past this, the oldest rows are dropped.",
)
@click.option("--details", is_flag=True, help="Send all columns of flows, and HTTP requests, for models and rules.")
@click.option("--ipfix", metavar="HOST:PORT", help="Also export flows as IPFIX over UDP; only that, without a broker.")
@options.host
@options.config
def sensor(inputs: tuple[str, ...], host: str | None, config: Path | None, **chosen: Any) -> None:
    """Meter traffic or read logs, and send the rows to the broker for `redshank engine`.

    Give one input: --interface, --listen, --follow, - for standard input, or files and folders.
    """
    source = live_options.take_source(chosen, inputs, "-, or files")

    from redshank.cli.session import stop_on_signals
    from redshank.pipeline.cluster.sensor.inputs import FileRun
    from redshank.pipeline.cluster.sensor.starting import SensorOptions, sense
    from redshank.pipeline.run import chosen_settings
    from redshank.pipeline.watching.live_run import LiveRun

    settings = chosen_settings(config=config)
    run = LiveRun(source, settings, host) if source else FileRun(inputs, settings, host)
    stop_on_signals(run)
    sense(run, SensorOptions(**chosen))
