"""`redshank demo`."""

import tempfile
from pathlib import Path

import click

from redshank.cli.analyze import analyze
from redshank.cli.options import FILE

_HOSTS, _HOURS = 25, 8
_RULE = """\
title: Contact with a known command server
logsource: {{product: zeek, service: conn}}
detection:
  selection: {{id.resp_h: "{address}"}}
  condition: selection
level: high
"""


@click.command()
@click.option("--write", type=FILE, metavar="FILE.pcap", help="Keep the capture in this file.")
@click.option("--seed", type=click.IntRange(min=0), default=1, help="Another seed gives another day.")
@click.pass_context
def demo(context: click.Context, write: Path | None, seed: int) -> None:
    """Simulate an office day with an intrusion, and analyse it."""
    from redshank.lab.simulator import office_day
    from redshank.lab.simulator.audit import victim_log
    from redshank.schema.files import replacing

    print(
        f"This traffic is simulated: {_HOURS} hours in an office of {_HOSTS} hosts, with one intrusion hidden among "
        "harmless look-alikes. So are one server's audit log and a Sigma rule.\n",
        flush=True,
    )
    with tempfile.TemporaryDirectory() as folder:
        path = write or Path(folder, "simulated-office.pcap")
        day = office_day(seed, _HOSTS, _HOURS)
        with replacing(path) as stream:
            day.write_to(stream)
        log, rule = Path(folder, "audit.log"), Path(folder, "command-server.yml")
        log.write_text("".join(victim_log(day.attacks, _HOURS * 3600, seed)))
        theft = next(each for each in day.attacks if each.kind == "exfiltration")
        rule.write_text(_RULE.format(address=theft.targets[0]))
        context.invoke(analyze, inputs=(str(path), str(log)), rules=(rule,))
