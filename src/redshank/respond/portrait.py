"""The portrait of a host, as a page for people or as JSON."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from rich.console import Console
from rich.text import Text

from redshank.respond.json_lines import incident_record, timestamp
from redshank.respond.terminal import named_title, print_evidence, print_wrapped, severity_label
from redshank.respond.text_output import text_output
from redshank.schema.findings import Incident
from redshank.schema.portrait import Contact, Identity, Portrait
from redshank.schema.wording import counted, period, printable, quantity, volume

_MOST_INCIDENTS, _MOST_EVIDENCE, _MOST_CONTACTS = 5, 6, 5
_BARS, _PLAIN_BARS = "·▁▂▃▄▅▆▇█", ".12345678"
_LEAST_SECONDS = {"five minutes": 0, "hour": 1800, "day": 12 * 3600}  # of a host's traffic, to show a window


def write_portrait(portrait: Portrait, format_name: str, path: Path | None) -> None:
    with text_output(path) as stream:
        if format_name == "json":
            incidents = {"incidents": list(map(incident_record, portrait.incidents))}
            print(json.dumps(asdict(replace(portrait, incidents=())) | incidents, default=timestamp), file=stream)
            return
        console = Console(file=stream, highlight=False)
        with console.capture() as capture:
            for section in (_verdict, _profile, _daily_cycle, _contacts, _shapes):
                section(console, portrait)
            console.print()
        stream.write(capture.get())


def _verdict(console: Console, portrait: Portrait) -> None:
    host = _named(portrait.address, portrait.name)
    print_wrapped(console, "", Text(f"{host} {_headline(portrait)}", "bold"))
    place = " ".join(filter(None, ("home" if portrait.is_home else "outside", portrait.role or "address")))
    facts = place, portrait.mac, counted(portrait.flows, "flow"), period(portrait.first_seen, portrait.last_seen)
    print_wrapped(console, "", Text(", ".join(filter(None, facts)), "dim"))
    for incident in portrait.incidents[:_MOST_INCIDENTS]:
        _incident(console, incident, Identity(portrait.address, portrait.mac))
    if rest := len(portrait.incidents[_MOST_INCIDENTS:]):
        print_wrapped(console, "  ", Text(f"and {rest:,} more, which --format json lists", "dim"))
    console.print()
    for reason in portrait.reasons:
        print_wrapped(console, "  ", Text(printable(reason)))


def _headline(portrait: Portrait) -> str:
    raised = [each for each in portrait.incidents if not each.is_lead]
    blamed, leads = sum(portrait.address in each.sources for each in raised), len(portrait.incidents) - len(raised)
    parts = [f"is blamed in {counted(blamed, 'incident')}"] if blamed else []
    parts += [f"is a target in {counted(len(raised) - blamed, 'incident')}"] if raised[blamed:] else []
    text = " and ".join(parts) or "was not flagged"
    return f"{text}, {'and' if parts else 'but'} is named in {counted(leads, 'lead')}" if leads else text


def _incident(console: Console, incident: Incident, who: Identity) -> None:
    console.print()
    title = Text.assemble(severity_label(incident), " ", (printable(named_title(incident)), "bold"))
    print_wrapped(console, "  ", title)
    part = "blamed" if who.is_source_of(incident) else "a target"
    print_wrapped(console, "    ", Text(f"{part}, {period(incident.start, incident.end)}, id {incident.id}", "dim"))
    own = list(filter(who.has_part_in, incident.evidence))
    own.sort(key=lambda each: -each.strength)
    best = {each.kind: each for each in reversed(own)}  # one of each kind is shown before a second of any
    own.sort(key=lambda each: (each.is_weak, each is not best[each.kind], not who.is_source_of(each)))
    for each in sorted(own[:_MOST_EVIDENCE], key=lambda each: each.start):
        print_evidence(console, each, incident)
    if rest := len(own[_MOST_EVIDENCE:]):
        print_wrapped(console, "    ", Text(f"and {rest:,} more, which --format json lists", "dim"))


def _profile(console: Console, portrait: Portrait) -> None:
    measures = [each for each in portrait.profile if each.matters]
    if not measures:
        return
    seconds = (portrait.last_seen - portrait.first_seen).total_seconds()
    nearest = portrait.nearest and portrait.nearest.window
    windows = [name for name, least in _LEAST_SECONDS.items() if seconds >= least or name == nearest]
    has_peers = any(level.alike is not None for level in measures[0].levels)
    columns = ("typical", "busiest", "alike")[: 2 + has_peers]
    titles = [name.replace("five minutes", "5 min") for name in windows]
    rows = [
        ["Profile", *("" if index else title for title in titles for index in range(len(columns)))],
        ["", *columns * len(windows)],
    ]
    for measure in measures:
        figures = [getattr(each, name) for each in measure.levels if each.window in windows for name in columns]
        rows.append([measure.metric, *(_figure(each, measure.unit) for each in figures)])
    _table(console, rows, headings=2)
    if has_peers:
        legend = f"alike: the busiest that a tenth of the site's {portrait.role}s, or two of them, reach"
        print_wrapped(console, "  ", Text(legend, "dim"))


def _daily_cycle(console: Console, portrait: Portrait) -> None:
    most = max(each or 0 for each in portrait.daily_cycle)
    if not most or portrait.daily_cycle.count(None) > 21:
        return
    bars = _PLAIN_BARS if console.options.ascii_only else _BARS
    line = "".join(2 * (" " if each is None else bars[math.ceil(8 * each / most)]) for each in portrait.daily_cycle)
    console.print()
    console.print(Text.assemble(("Daily cycle", "bold"), (f"  up to {counted(max(most, 1), 'flow')} an hour", "dim")))
    console.print(Text(f"  {line}".rstrip(), "cyan"), soft_wrap=True)
    console.print(Text("  " + "".join(f"{hour:02}    " for hour in range(0, 24, 3)) + "UTC", "dim"), soft_wrap=True)


def _contacts(console: Console, portrait: Portrait) -> None:
    def row(contact: Contact, ways: tuple[str, str]) -> list[str]:
        label = f"{ways[contact.is_inbound]:4} {_named(contact.label, contact.name)}"
        return [label, f"{contact.flows:,}", volume(contact.sent), volume(contact.received)]

    for title, contacts in (("Top peers", portrait.peers), ("Top services", portrait.services)):
        if contacts:
            rows = [row(each, ("to", "from") if title == "Top peers" else ("out", "in")) for each in contacts]
            _table(console, [[title, "flows", "sent", "received"], *rows[:_MOST_CONTACTS]])


def _shapes(console: Console, portrait: Portrait) -> None:
    rows = [["Shape of its flows, roughly", "typical", "median", "90%", "spread"]]
    for each in portrait.shapes:
        figures = (_figure(figure, each.unit) for figure in (each.typical, each.median, each.percentile_90))
        rows.append([each.quantity, *figures, f"x{each.spread:.1f}"])
    if portrait.shapes:
        _table(console, rows)


def _table(console: Console, rows: Sequence[Sequence[str]], headings: int = 1) -> None:
    """Never cut to the terminal's width, which would lose figures. The first cell is the title."""
    rows = [rows[0], *([f"  {first}", *rest] for first, *rest in rows[1:])]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    console.print()
    for number, (first, *cells) in enumerate(rows):
        figures = "".join(cell.rjust(width + 2) for cell, width in zip(cells, widths[1:], strict=True)).rstrip()
        label = first.ljust(widths[0]), "" if number else "bold"
        console.print(Text.assemble(label, (figures, "dim" if number < headings else "")), soft_wrap=True)


def _figure(value: float | None, unit: str) -> str:
    if value is None:
        return "-"
    return quantity(value, unit) if unit in ("B", "s") else f"{value:,.0f}"


def _named(address: str, name: str | None) -> str:
    return f"{address} ({printable(name)})" if name else address
