"""From opened tables to features and labels."""

from collections.abc import Sequence
from pathlib import Path
from threading import Event

import polars as pl

from redshank.schema.dataset import Dataset
from redshank.schema.errors import FileError, UsageError
from redshank.schema.ledger import Account, Ledger
from redshank.schema.settings import Settings
from redshank.schema.wording import listed
from redshank.sources.formats import refuse_if_unread
from redshank.sources.inputs import Input, Location, find_inputs
from redshank.sources.reading import Reading
from redshank.sources.tables import roles
from redshank.sources.tables.labels import benign_class, one_spelling, tidy_labels
from redshank.sources.tables.number_cells import parse_numbers, read_numbers, skip_where
from redshank.sources.tables.opening import open_table
from redshank.sources.tables.plan import Plan, label_column, plan_columns
from redshank.sources.tables.table import LINE, Table
from redshank.sources.text.cells import AmbiguousCellError
from redshank.sources.text.lines import why_unrecognised
from redshank.sources.text.times import Clock

_SAMPLE = 5000
_BLANK_CLASS = "normal"
_NUMERIC_SHARE = 0.8  # of a column's cells; the others are then taken for damage


def read_dataset(
    locations: Sequence[Location], label: str | None = None, normal: str | None = None, ledger: Ledger | None = None
) -> Dataset:
    """One or more tables with the same columns, in the order given. `ledger` gets the account of each."""
    return dataset_of(open_tables(find_inputs(locations, Event()), ledger or Ledger()), label, normal)


def open_tables(inputs: Sequence[Input], ledger: Ledger) -> list[Table]:
    """What a folder holds besides tables is passed over."""
    if not inputs:
        raise UsageError("no input was given")
    opened = {source: open_table(source) for source in inputs}
    has_published = any(table and table.published for table in opened.values())
    tables = []
    for source, table in opened.items():
        if table and (table.published or not (source.in_folder and has_published)):
            tables.append(table)
        elif source.in_folder and any(opened.values()):
            ledger.ignored.append(source.account.name)
        else:
            cause = why_unrecognised(source, "not a table, a capture or a flow log of a kind that Redshank reads")
            raise FileError(source.account.name, cause)
    ledger.accounts.extend(table.account for table in tables)
    return tables


def dataset_of(tables: Sequence[Table], label: str | None, normal: str | None, like: Dataset | None = None) -> Dataset:
    """For test rows, `like` is the training set: its features keep their kinds, whatever these rows hold."""
    settled = like.features.schema if like else pl.Schema()
    first, plan = tables[0], plan_columns(tables[0], label)
    if not plan.label and (labelled := next((table for table in tables if label_column(table, None)), None)):
        raise FileError(labelled.account.name, f"it has labels and {first.account.name} has none; give only one kind")
    if not (plan.numbers or plan.categories or plan.unknown):
        raise _no_features(first.account.name, plan.left_out)
    parts = [_read(table, plan, first, _BLANK_CLASS if normal == "" else None) for table in tables]
    normal = _BLANK_CLASS if normal == "" else normal
    numbers = [
        name
        for name in plan.unknown
        if (settled[name].is_numeric() if name in settled else _holds_numbers(name, tables, parts))
    ]
    rows = pl.concat(
        parse_numbers(part, numbers, table.numbers, table.account) for table, part in zip(tables, parts, strict=True)
    )
    origin = origin_of([table.account for table in tables], rows)
    rows = rows.with_columns(one_spelling(rows[name]) for name in plan.categories)
    labels = one_spelling(rows[plan.label]) if plan.label else None
    if labels is not None:
        usual = first.published.benign if first.published else like.normal if like else None
        normal = benign_class(origin, labels, normal, usual)
    elif normal is not None:
        raise FileError(origin, "it has no label column for --normal to apply to; name one with --label")
    left_out = plan.left_out | _left_out_by_content(
        rows.select(plan.unknown).drop(settled, strict=False), labels, normal
    )
    features = [name for name in first.names if name != plan.label and name not in left_out]
    if not features:
        raise _no_features(origin, left_out)
    clocks = (rows[name].cast(pl.String) for name, reason in left_out.items() if reason == roles.TIME and name in rows)
    times = next((found for cells in clocks if (found := read_times(cells, first)) is not None), None)
    name = listed([Path(table.account.name).name for table in tables])
    hosts = rows[plan.host] if plan.host and plan.time else None
    ends = pl.DataFrame({end: rows[own] for end, own in plan.ends.items()}) if plan.ends else None
    kept = rows.select(features).rechunk()
    return Dataset(name, first.account.format, kept, labels, normal, times, left_out, hosts, ends)


def _no_features(origin: str, left_out: dict[str, str]) -> FileError:
    reasons = f": {listed([*map(': '.join, left_out.items())])}" if left_out else ""
    return FileError(origin, f"none of its columns can be a feature{reasons}")


def origin_of(accounts: Sequence[Account], rows: pl.DataFrame) -> str:
    """The inputs by name, for messages. Refuses them if they gave no rows."""
    origin = listed([account.name for account in accounts])
    if rows.is_empty():
        refuse_if_unread(accounts)
        raise FileError(origin, "it has no rows")
    return origin


def _read(table: Table, plan: Plan, first: Table, blank_class: str | None) -> pl.DataFrame:
    """The columns of the plan, under the names that they have in the first table."""
    texts = [*plan.categories, *plan.unknown, *filter(None, [plan.label])]
    own = {name: table.find(name) for name in (*plan.numbers, *texts)}
    if missing := [name for name, found in own.items() if not found]:
        raise FileError(table.account.name, f"it lacks columns of {first.account.name}: {listed(missing, most=8)}")
    own |= {name: table.find(name) for name in (plan.time, plan.host, *plan.ends.values()) if name}
    names = {found: name for name, found in own.items() if found}
    numbers = [found for found, name in names.items() if name in plan.numbers]
    blocks = table.blocks(numbers, [found for found in names if found not in numbers])
    schema = {name: pl.Float64 if name in plan.numbers else pl.String for name in own} | {LINE: pl.Int64}
    rows = pl.concat([pl.DataFrame(schema=schema), *(block.rename(names) for block in blocks)], how="diagonal")
    if not plan.label:
        return rows
    labels, published = tidy_labels(rows[plan.label]), table.published
    if blank_class:
        labels = labels.fill_null(blank_class)
    if published and published.blank_is_benign and plan.label == published.labels[0]:
        labels = labels.fill_null(published.benign)
    return skip_where(rows.with_columns(labels), labels.is_null(), f"no {plan.label}", table.account)


def _holds_numbers(name: str, tables: Sequence[Table], parts: Sequence[pl.DataFrame]) -> bool:
    readable = unreadable = 0
    for table, part in zip(tables, parts, strict=True):
        cells = part[name].drop_nulls()
        try:
            values, is_unreadable = read_numbers(cells.gather_every(len(cells) // _SAMPLE + 1), table.numbers)
        except AmbiguousCellError:
            return True  # parsing the column will say where
        readable, unreadable = readable + values.count(), unreadable + int(is_unreadable.sum())
    return readable >= _NUMERIC_SHARE * (readable + unreadable)


def _left_out_by_content(rows: pl.DataFrame, labels: pl.Series | None, normal: str | None) -> dict[str, str]:
    def reason(column: pl.Series) -> str | None:
        found = roles.reason_by_content(column)
        if labels is None or normal is None:
            return found
        return roles.LABEL if found == roles.LABEL_LIKE or roles.repeats_label(column, labels, normal) else found

    return {column.name: found for column in rows if (found := reason(column))}


def read_times(cells: pl.Series, table: Table) -> pl.Series | None:
    """Times only put rows in order, so a column that cannot be read as times is no fault."""
    clock = Clock(Reading(Settings(), Ledger()), Account(""), table.numbers, "day-first", bool(table.published))
    try:
        times = clock(cells)
    except AmbiguousCellError:
        return None
    return times if times.null_count() < len(times) / 2 else None
