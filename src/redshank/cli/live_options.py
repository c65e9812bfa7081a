"""Arguments that the commands which run all day share."""

from typing import TYPE_CHECKING, Any

import click

from redshank.cli.options import FILE, together

if TYPE_CHECKING:
    from redshank.pipeline.watching.live_run import Source

feeds = together(
    click.option("--interface", metavar="NAME", help="Capture on this network interface (Linux)."),
    click.option("--filter", "bpf", metavar="BPF", help="Capture only these packets, such as 'not port 22'."),
    click.option("--listen", metavar="HOST:PORT", help="Receive NetFlow and IPFIX on this UDP port."),
    click.option("--follow", metavar="PATH", help="Follow this log, or folder of logs, of Zeek, Suricata or auditd."),
    click.option("--user", metavar="NAME", help="Whom to become once the socket is open, if started as root."),
)
access = together(
    click.option("--credential", type=FILE, metavar="FILE", help="A credential from `redshank broker`."),
    click.option("--broker", metavar="HOST[:PORT]", help="Where the broker is.  [default: as the credential says]"),
)
metrics = click.option(
    "--metrics", metavar="[HOST:]PORT", help="Serve /metrics and /health; on loopback if no host is given."
)


def take_source(given: dict[str, Any], inputs: tuple[str, ...], choices: str) -> "Source | None":
    """Removes the values of `feeds`, all but `--user`. None if the `inputs` are files."""
    places = {kind: place for kind in ("interface", "listen", "follow") if (place := given.pop(kind)) is not None}
    bpf = given.pop("bpf")
    if len(places) + bool(inputs) != 1 or ("-" in inputs and len(inputs) > 1):
        raise click.UsageError(f"give one input: --interface NAME, --listen HOST:PORT, --follow PATH, {choices}")
    if bpf is not None and "interface" not in places:
        raise click.UsageError("--filter goes with --interface")

    from redshank.pipeline.watching.live_run import Source

    if "-" in inputs:
        return Source("pipe", "-")
    chosen: list[Any] = [*places.items()]
    return Source(*chosen[0])._replace(capture_filter=bpf) if chosen else None
