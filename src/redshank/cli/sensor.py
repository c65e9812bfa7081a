"""`redshank sensor`."""

from pathlib import Path
from typing import Any

import click

from redshank.cli.options import FILE


@click.command()
@click.argument("inputs", metavar="[INPUT]...", nargs=-1)
@click.option("--interface", metavar="NAME", help="Capture on this network interface (Linux).")
@click.option("--filter", "capture_filter", metavar="BPF", help="Capture only these packets, such as 'not port 22'.")
@click.option("--listen", metavar="HOST:PORT", help="Receive NetFlow and IPFIX on this UDP port.")
@click.option("--follow", metavar="PATH", help="Follow this log, or folder of logs, of Zeek, Suricata or auditd.")
@click.option("--credential", type=FILE, metavar="FILE", help="This sensor's, from `redshank broker`.")
@click.option("--broker", metavar="HOST:PORT", help="Where the broker is.  [default: as the credential says]")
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
@click.option("--user", metavar="NAME", help="Whom to become once the socket is open, if started as root.")
@click.option("--host", metavar="NAME", help="The name or address of the host whose system-call logs name none.")
@click.option("--config", type=FILE, metavar="FILE", help="A TOML file of settings.")
def sensor(
    inputs: tuple[str, ...], capture_filter: str | None, host: str | None, config: Path | None, **chosen: Any
) -> None:
    """Meter traffic or read logs, and send the rows to the broker for `redshank engine`.

    Give one input: --interface, --listen, --follow, - for standard input, or files and folders.
    """
    places = {kind: chosen.pop(kind) for kind in ("interface", "listen", "follow")}
    given: list[Any] = [(kind, place) for kind, place in places.items() if place is not None]
    if len(given) + bool(inputs) != 1 or ("-" in inputs and len(inputs) > 1):
        raise click.UsageError("give one input: --interface NAME, --listen HOST:PORT, --follow PATH, -, or files")
    if capture_filter is not None and not places["interface"]:
        raise click.UsageError("--filter goes with --interface")

    from redshank.cli.session import stop_on_signals
    from redshank.pipeline.cluster.sensor.inputs import FileRun
    from redshank.pipeline.cluster.sensor.starting import SensorOptions, sense
    from redshank.pipeline.run import chosen_settings
    from redshank.pipeline.watching.live_run import LiveRun, Source

    settings, is_live = chosen_settings(config=config), given or inputs == ("-",)
    source = Source(*given[0])._replace(capture_filter=capture_filter) if given else Source("pipe")
    run = LiveRun(source, settings, host) if is_live else FileRun(inputs, settings, host)
    stop_on_signals(run)
    sense(run, SensorOptions(**chosen))
