"""Incidents as mail and chat messages, in which text from traffic can be neither markup, a mention nor a link."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from redshank.respond.phrases import step
from redshank.respond.terminal import named_title
from redshank.schema.findings import Incident
from redshank.schema.severity import SEVERITIES
from redshank.schema.wording import counted, period, printable, shortened

_ACTIVE = re.compile(r"[<>@`*~|\[\]&]|=(?=\?)|(?<!\w)_")  # in some chat's markup, or in a mail header
_LINK = re.compile(r"://|(?<=[\w-])\.(?=[^\W\d_]{2})")  # a chat server would fetch it for a preview
_LONGEST_SUBJECT, _LONGEST_LINE, _LONGEST_BODY = 150, 400, 1700  # the strictest chats take 2,000 in all


class Message(NamedTuple):
    subject: str
    body: str


def inert(text: str, longest: int = _LONGEST_LINE) -> str:
    text = _ACTIVE.sub(lambda found: f"\\x{ord(found[0]):02x}", printable(text))
    return shortened(_LINK.sub(r"[\g<0>]", text), longest)


def compose(incidents: Sequence[Incident], console_url: str) -> Message:
    return _digest(incidents, console_url) if incidents[1:] else _single(incidents[0], console_url)


def _single(incident: Incident, console_url: str) -> Message:
    title = named_title(incident)
    facts = f"{period(incident.start, incident.end)}, score {incident.score:.2f}, id {incident.id}"
    link = [f"{console_url.rstrip('/')}/incidents/{incident.id}"] if console_url else []
    steps = [f"{each.start:%H:%M:%S}  {inert(step(each))}" for each in incident.evidence]
    subject = f"Redshank, {incident.severity}: {inert(title, _LONGEST_SUBJECT)}"
    return Message(subject, _fitted([inert(title), facts, *link, ""], steps))


def _digest(incidents: Sequence[Incident], console_url: str) -> Message:
    counts = Counter(each.severity for each in incidents)
    tally = ", ".join(f"{counts[severity]:,} {severity}" for severity in reversed(SEVERITIES) if counts[severity])
    ranked = sorted(incidents, key=lambda each: -each.score)
    lines = [f"{each.severity}, id {each.id}: {inert(named_title(each), _LONGEST_SUBJECT)}" for each in ranked]
    span = period(min(each.start for each in incidents), max(each.end for each in incidents))
    head = [f"{span}, most urgent first", *([console_url] if console_url else []), ""]
    return Message(f"Redshank: {counted(len(incidents), 'incident')} ({tally})", _fitted(head, lines))


def _fitted(head: list[str], lines: Sequence[str]) -> str:
    body = "\n".join(head)
    for shown, line in enumerate(lines):
        if len(body) + len(line) > _LONGEST_BODY:
            return f"{body}\nand {len(lines) - shown:,} more; see the console or redshank incidents"
        body += f"\n{line}"
    return body
