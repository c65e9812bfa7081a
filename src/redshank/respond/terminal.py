"""Incidents as a ranked list for people."""

import re
from collections.abc import Sequence
from io import StringIO
from typing import TextIO

from rich.console import Console
from rich.text import Text

from redshank.schema.findings import Evidence, Incident
from redshank.schema.wording import counted, period, printable

_COLOURS = {"critical": "bold white on red", "high": "bold red", "medium": "bold yellow", "low": "bold cyan"}
_WIDTH = 120


def print_incidents(incidents: Sequence[Incident], stream: TextIO) -> None:
    console = Console(file=stream, highlight=False)
    with console.capture() as capture:
        _print_list(console, incidents)
    stream.write(capture.get())


def _print_list(console: Console, incidents: Sequence[Incident]) -> None:
    leads = sum(incident.is_lead for incident in incidents)
    raised = len(incidents) - leads
    heading = counted(raised, "incident") if raised else "No incidents"
    heading += f" and {counted(leads, 'lead')}" if leads else ""
    console.print(Text(heading + (", most urgent first" if len(incidents) > 1 else ""), "bold"))
    for rank, incident in enumerate(incidents, 1):
        console.print()
        _print_incident(console, f"{rank:>2}. ", incident)
    console.print()


def news_text(incident: Incident, has_grown: bool, is_terminal: bool) -> str:
    """One incident of a running watch."""
    console = Console(file=StringIO(), highlight=False, force_terminal=is_terminal)
    console.begin_capture()
    _print_incident(console, "Grown: " if has_grown else "New: ", incident)
    return console.end_capture() + "\n"


def _print_incident(console: Console, margin: str, incident: Incident) -> None:
    title = Text.assemble(severity_label(incident), " ", (printable(named_title(incident)), "bold"))
    print_wrapped(console, margin, title)
    details = f"{period(incident.start, incident.end)}, score {incident.score:.2f}, id {incident.id}"
    print_wrapped(console, " " * 4, Text(details, "dim"))
    for evidence in incident.evidence:
        print_evidence(console, evidence, incident)


def severity_label(incident: Incident) -> tuple[str, str]:
    """The text and its style."""
    return ("LEAD", "dim") if incident.is_lead else (incident.severity.upper(), _COLOURS[incident.severity])


def named_title(incident: Incident) -> str:
    """With each host's name after its first mention."""
    unnamed = dict(incident.names)

    def with_name(word: re.Match[str]) -> str:
        name = unnamed.pop(word[0], None)
        return f"{word[0]} ({name})" if name else word[0]

    return re.sub(r"[^\s,;]+", with_name, incident.title)


def print_evidence(console: Console, evidence: Evidence, incident: Incident) -> None:
    kind = evidence.kind.replace("_", " ") + (" (weak)" if evidence.is_weak else "")
    techniques = f" [{', '.join(evidence.techniques)}]" if evidence.techniques else ""
    text = Text.assemble((kind, "bold"), ": ", printable(evidence.summary), (techniques, "dim"))
    clock = format(evidence.start, "%H:%M:%S" if incident.start.date() == incident.end.date() else "%m-%d %H:%M:%S")
    margin = f"    {clock if evidence.end.timestamp() else '--:--:--'}  "
    print_wrapped(console, margin, text)
    if evidence.filter:  # never wrapped, so that it can be pasted
        console.print(Text(f"{' ' * len(margin)}filter: {evidence.filter}", "dim"), soft_wrap=True)


def print_wrapped(console: Console, margin: str, text: Text) -> None:
    """Wrap under the margin on a terminal. In a file a line stays whole, for grep."""
    lines = text.wrap(console, max(20, min(console.width, _WIDTH) - len(margin))) if console.is_terminal else [text]
    for number, line in enumerate(lines):
        line.rstrip()
        console.print(Text.assemble(" " * len(margin) if number else margin, line), soft_wrap=True)
