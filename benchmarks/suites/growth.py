"""Everything that reads traffic, on a tiny office's day, a usual one's and one with ten times the hosts."""

import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from redshank.detect.behaviours import BEHAVIOURS
from redshank.detect.hosts import HOST_DETECTORS
from redshank.detect.registry import ON_REQUEST, PROFILE_METHODS

from .. import rule_files, tools
from ..growth import Growth
from ..growth_inputs import Office
from ..measure import STDERR, Command

_HOSTS = {"Tiny": 3, "Usual": 25, "Ten times": 250}
_FORMATS = {
    "pcapng": "day.pcapng", "pcap, gzip": "day.pcap.gz", "Zeek TSV": "conn.log", "Zeek JSON": "conn.json",
    "Suricata EVE": "eve.json", "NetFlow v9": "netflow.v9", "nfdump CSV": "nfdump.csv", "Argus": "argus.csv",
    "CICFlowMeter": "cic.csv", "AWS VPC": "aws.log", "Flow file, Parquet": "flows.parquet",
    "Flow file, CSV": "flows.csv", "Flow file, JSON Lines": "flows.jsonl", "auditd": "audit.log",
    "strace": "strace.log",
}  # fmt: skip
_INCIDENT_FORMATS = ("text", "json", "eve", "ecs", "ocsf", "cef")


def tables(folder: Path) -> Iterator[Growth]:
    offices = [Office(folder, hosts) for hosts in _HOSTS.values()]
    model, rules = offices[1]["forest.model"], rule_files.sigma_rules(folder)
    parts: dict[str, Callable[[Office], Iterator[Command]]] = {
        "commands, on a pcap file": lambda office: _commands(office, model, rules),
        "`analyze` on each other format": _formats,
        "`analyze --only` each detector": _detectors,
        "output formats": _outputs,
        "Python, on a pcap file": _python,
    }
    for title, commands in parts.items():
        jobs = list(zip(*(commands(office) for office in offices), strict=True))
        read = {path for job in jobs for each in job for path in each.arguments[1:] if isinstance(path, Path)}
        yield Growth(f"Growth: {title}", list(_HOSTS), jobs, sorted(read))


def _analyze(label: str, source: Path, *options: str | Path) -> Command:
    return tools.redshank(label, "analyze", source, *options, output=STDERR)  # there may be no incident


def _commands(office: Office, model: Path, rules: Path) -> Iterator[Command]:
    capture, incident = office["day.pcap"], office.incident
    yield _analyze("`analyze`", capture)
    for option, value in {"--store": "store", "--report": "page.html", "--rules": rules, "--model": model}.items():
        yield _analyze(f"`analyze {option}`", capture, option, value)
    for features in ("core", "pisa", "kdd"):
        arguments = "--features", features, "-o", "flows.parquet"
        yield tools.redshank(f"`flows --features {features}`", "flows", capture, *arguments, output="flows.parquet")
    yield tools.redshank("`explain`", "explain", incident["sources"][0], capture)
    yield tools.redshank("`extract`", "extract", incident["id"], capture, "-o", "part.pcap", output="part.pcap")
    yield tools.shell("`watch -`", 'cat "$1" | "$0" watch -', capture)


def _formats(office: Office) -> Iterator[Command]:
    for label, name in _FORMATS.items():
        if name != "day.pcapng" or shutil.which("editcap"):
            yield _analyze(label, office[name])


def _detectors(office: Office) -> Iterator[Command]:
    on_traffic = [*(each.name for each in BEHAVIOURS), *PROFILE_METHODS, *ON_REQUEST]
    for names, source in ((on_traffic, "day.pcap"), ([each.name for each in HOST_DETECTORS], "audit.log")):
        yield from (_analyze(f"`{name}`", office[source], "--only", name) for name in names)


def _outputs(office: Office) -> Iterator[Command]:
    for name in _INCIDENT_FORMATS:
        arguments = "--store", office["store"], "--leads", "--format", name
        yield tools.redshank(f"`incidents --format {name}`", "incidents", *arguments)
    for name in ("flows.csv", "flows.jsonl"):
        yield tools.redshank(f"`flows -o {name}`", "flows", office["day.pcap"], "-o", name, output=name)


def _python(office: Office) -> Iterator[Command]:
    for name in ("analyze", "explain", "read_flows", "read_dns", "read_table"):
        arguments = [office.incident["sources"][0]] * (name == "explain")
        script = f"import sys, redshank; print(type(redshank.{name}(*sys.argv[1:])))"
        yield Command("redshank", f"`redshank.{name}`", [sys.executable, "-c", script, *arguments, office["day.pcap"]])
