"""What each column of a table is for, as far as the headings tell."""

from dataclasses import dataclass, field

from redshank.schema.dataset import is_label_name
from redshank.schema.errors import FileError
from redshank.sources.tables import roles
from redshank.sources.tables.table import Table
from redshank.sources.text.delimited import heading_key

_USUAL_LABELS = ("attack_cat", "attack_type", "attack_name", "label", "labels", "class", "attack")


@dataclass
class Plan:
    label: str | None
    time: str | None = None
    host: str | None = None  # the address that sent each row
    ends: dict[str, str] = field(default_factory=dict)  # the columns of its addresses and ports
    numbers: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)  # their content must tell
    left_out: dict[str, str] = field(default_factory=dict)


def plan_columns(table: Table, label: str | None) -> Plan:
    plan, published = Plan(label_column(table, label)), table.published
    for name, heading in zip(table.names, table.headings, strict=True):
        if name == plan.label:
            continue
        if reason := _reason(table, name, heading, bool(plan.label)):
            plan.left_out[name] = reason
        elif published and name in published.categories:
            plan.categories.append(name)
        else:
            (plan.numbers if published and name in published.spellings else plan.unknown).append(name)
    plan.time = next((name for name, reason in plan.left_out.items() if reason == roles.TIME), None)
    addresses = (name for name, reason in plan.left_out.items() if reason == roles.ADDRESS)
    plan.host = next(filter(roles.names_sender, addresses), None)
    plan.ends = roles.end_columns(table.names)
    return plan


def label_column(table: Table, asked: str | None) -> str | None:
    if asked is None:
        usual = (*(table.published.labels if table.published else ()), *_USUAL_LABELS)
        return next(filter(None, map(table.find, usual)), None)
    if not (found := table.find(asked)):
        raise FileError(table.account.name, table.lacks(asked))
    return found


def _reason(table: Table, name: str, heading: str, has_label: bool) -> str | None:
    published = table.published
    if published and name in published.left_out:
        return published.left_out[name]
    if is_label_name(name) or (published and name in published.labels):
        return roles.LABEL if has_label else roles.LABEL_LIKE
    return roles.reason_by_name(name) if heading_key(heading) else "it has no heading"
