"""Verdicts and allow rules for the terminal, as lines of text or of JSON."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import UTC, datetime

from redshank.schema.stored import StoredIncident
from redshank.schema.verdicts import Preview, StoredRule, Verdict, rule_text
from redshank.schema.wording import counted, printable

_SHOWN = 5


def verdict_line(verdict: Verdict) -> str:
    note = f' "{verdict.note}"' if verdict.note else ""
    head = f"{verdict.incident_id}  {verdict.verdict:<9}  {_minute(verdict.given_at)}  {verdict.given_by}"
    return printable(f"{head}{note}{_undoing(verdict)}") + f"\n    {printable(verdict.incident.title)}"


def rule_line(stored: StoredRule) -> str:
    tense = "expires" if stored.expires_at > datetime.now(UTC) else "expired"
    end = _undoing(stored) or f", {tense} {_minute(stored.expires_at)}"
    reason = f' "{stored.rule.reason}"' if stored.rule.reason else ""
    head = printable(f"{stored.id:>3}  {rule_text(stored.rule)}")
    return f"{head}\n     " + printable(f"{_minute(stored.given_at)}  {stored.given_by}{reason}{end}")


def json_line(record: Verdict | StoredRule) -> str:
    fields = dict(vars(record))
    if isinstance(record, Verdict):
        fields["title"] = fields.pop("incident").title
    else:
        fields["rule"] = {key: value for key, value in asdict(record.rule).items() if value}
    return json.dumps(fields, default=datetime.isoformat)


def preview_lines(preview: Preview) -> Iterator[str]:
    for rule in preview.rules:
        yield printable(f"  allow {rule_text(rule)}")
    yield f"Hides {counted(preview.hidden_count, 'open incident')} from the past"
    yield from _titles(preview.hidden, preview.hidden_count)
    if preview.kept_count:
        yield f"Matches part of {counted(preview.kept_count, 'incident')}, which other evidence keeps in the queue"
    if preview.confirmed_count:
        yield f"Warning: matches {counted(preview.confirmed_count, 'confirmed incident')}, whose like would go unseen"
        yield from _titles(preview.confirmed, preview.confirmed_count)


def _titles(found: Sequence[StoredIncident], count: int) -> Iterator[str]:
    yield from (printable(f"  {each.incident.id}  {each.incident.title}") for each in found[:_SHOWN])
    if count > _SHOWN:
        yield f"  and {count - _SHOWN:,} more"


def _undoing(record: Verdict | StoredRule) -> str:
    return f", undone {_minute(record.undone_at)} by {record.undone_by}" if record.undone_at else ""


def _minute(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"
