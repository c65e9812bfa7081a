"""`redshank watch`."""

from pathlib import Path
from typing import Any

import click

from redshank.cli import options
from redshank.cli.models import with_access
from redshank.cli.options import FILE


@click.command()
@click.argument("pipe", metavar="[-]", required=False)
@click.option("--interface", metavar="NAME", help="Capture on this network interface (Linux).")
@click.option("--filter", "capture_filter", metavar="BPF", help="Capture only these packets, such as 'not port 22'.")
@click.option("--listen", metavar="HOST:PORT", help="Receive NetFlow and IPFIX on this UDP port.")
@click.option("--follow", metavar="PATH", help="Follow this log, or folder of logs, of Zeek, Suricata or auditd.")
@click.option("--store", metavar="PATH|URL", help="Keep incidents, flows and checkpoints in this folder or database.")
@click.option("--name", help="What the store calls this sensor.  [default: its input]")
@click.option("--format", "format_name", type=click.Choice(options.FORMATS), default="text", show_default=True)
@click.option("--metrics", metavar="[HOST:]PORT", help="Serve /metrics and /health; on loopback if no host is given.")
@click.option("--user", metavar="NAME", help="Whom to become once the socket is open, if started as root.")
@options.only
@options.model
@with_access
@options.rules
@click.option("--host", metavar="NAME", help="The name or address of the host whose system-call logs name none.")
@options.home_net
@click.option("--config", type=FILE, metavar="FILE", help="A TOML file of settings.")
def watch(
    pipe: str | None,
    capture_filter: str | None,
    host: str | None,
    home_net: tuple[str, ...],
    config: Path | None,
    **chosen: Any,
) -> None:
    """Keep watch on live traffic, and print each incident as it is raised.

    Give one input: --interface, --listen, --follow, or - for a capture or a log on standard input.
    """
    places = {kind: chosen.pop(kind) for kind in ("interface", "listen", "follow")} | {"pipe": pipe}
    given: list[Any] = [(kind, place) for kind, place in places.items() if place is not None]
    if pipe not in (None, "-"):
        raise click.UsageError(f"to follow a log, use --follow {pipe}; to read a file once, use `redshank analyze`")
    if len(given) != 1:
        raise click.UsageError("give one input: --interface NAME, --listen HOST:PORT, --follow PATH, or -")
    if capture_filter is not None and not places["interface"]:
        raise click.UsageError("--filter goes with --interface")

    from redshank.cli.session import stop_on_signals
    from redshank.pipeline.cluster.broker.access import find_access
    from redshank.pipeline.run import chosen_settings
    from redshank.pipeline.watching import starting
    from redshank.pipeline.watching.live_run import LiveRun, Source

    [(kind, place)] = given
    broker, credential = chosen.pop("broker"), chosen.pop("credential")
    chosen["models_from"] = find_access(broker, credential) if broker or credential else None
    run = LiveRun(Source(kind, place, capture_filter), chosen_settings(config=config, home_net=home_net), host)
    stop_on_signals(run)
    starting.watch(run, starting.WatchOptions(**chosen))
