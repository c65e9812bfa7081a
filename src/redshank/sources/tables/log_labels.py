"""The labels of Zeek and Argus logs and of flow files, by line.

They are read in a pass of their own, so that the readers of flows, which feed the detectors, never see a label.
"""

import re
from collections.abc import Iterator
from copy import copy

import polars as pl

from redshank.schema.errors import FileError
from redshank.schema.ledger import Account
from redshank.sources.inputs import Input
from redshank.sources.tables.labels import tidy_labels
from redshank.sources.tables.opening import open_table
from redshank.sources.tables.plan import label_column
from redshank.sources.tables.table import LINE
from redshank.sources.text.delimited import heading_key
from redshank.sources.text.json_lines import read_json_lines
from redshank.sources.text.lines import line_blocks

_DETAILS = ("detailedlabel", "detailed-label", "detailed_label")
_ZEEK_SEPARATOR = "\t|   "  # IoT-23 parts its labels by three spaces
_UNSET = ["-", "(empty)", "Unknown", "unknown"]
_ARGUS_CLASS = r"(Background|Normal|Botnet|Malware|Malicious|Benign|Attack)"
_LABEL, _DETAIL, _NO_TEXT = pl.col("label"), pl.col("detail"), pl.lit(None, pl.String)


def labels_by_line(source: Input, asked: str | None) -> pl.DataFrame | None:
    """`line` and `label`, which is null where it is unknown. None if the log has no labels."""
    kind, source = source.account.format, copy(source)
    source.account = Account(source.account.name)  # the reader of the flows keeps the real one
    read = _zeek if kind == "Zeek TSV" else _json if "JSON" in kind else _argus if kind == "Argus" else _table
    if not (parts := list(read(source, asked))):
        return None
    rows = pl.concat(parts).with_columns(
        pl.when(~pl.col(name).is_in(_UNSET)).then(name) for name in ("label", "detail")
    )
    labels = tidy_labels(rows.select(_class_name()).to_series())
    return pl.DataFrame({"line": rows["line"], "label": labels}) if labels.count() else None


def _class_name() -> pl.Expr:
    """An attack's own name where the log gives it. Argus labels describe each flow at length; the class is one word."""
    attack = _DETAIL.str.replace_all(r"(From|To)_[a-z]+-?", "").replace("", None)
    return (
        pl.when(_LABEL.str.starts_with("flow="))
        .then(_LABEL.str.extract(_ARGUS_CLASS))
        .when(_LABEL.str.contains("(?i)^malicious$"))
        .then(pl.coalesce(attack, _LABEL))
        .otherwise(_LABEL)
    )


def _zeek(source: Input, asked: str | None) -> Iterator[pl.DataFrame]:
    header = re.search(r"(?m)^\W*#fields\t(.*)", source.head.decode(errors="replace"))
    keys = [heading_key(field) for field in re.split(_ZEEK_SEPARATOR, header[1].strip() if header else "")]
    if (label := heading_key(asked or "label")) not in keys:
        return
    cells = pl.col("text").str.replace_all(_ZEEK_SEPARATOR, "\t").str.split("\t")
    place = {"label": keys.index(label), "detail": keys.index(_DETAILS[0]) if _DETAILS[0] in keys else None}
    wanted = {name: _NO_TEXT if at is None else cells.list.get(at, null_on_oob=True) for name, at in place.items()}
    for block in line_blocks(source):
        rows = block.texts().filter(~pl.col("text").str.starts_with("#")).select("line", **wanted)
        yield rows.with_columns(detail=_NO_TEXT) if asked else rows


def _json(source: Input, asked: str | None) -> Iterator[pl.DataFrame]:
    label = asked or "label"
    if f'"{label}"'.encode() in source.head:
        for block in line_blocks(source):
            rows = read_json_lines(block, dict.fromkeys((label, *_DETAILS), pl.String()), source.account)
            yield rows.select("line", label=rows[label], detail=_NO_TEXT if asked else pl.coalesce(_DETAILS))


def _argus(source: Input, asked: str | None) -> Iterator[pl.DataFrame]:
    """Payload, which may hold separators, can come before the label; a last column is therefore taken from the end."""
    table = open_table(source)
    if not (table and table.find("srcudata") and label_column(table, asked) == table.names[-1]):
        yield from _table(source, asked)
        return
    for block in line_blocks(source):
        rows = block.texts().select("line", label=pl.col("text").str.extract(r"([^,;|\t]*)$"), detail=_NO_TEXT)
        yield rows.filter(table.headings[-1] != _LABEL)


def _table(source: Input, asked: str | None) -> Iterator[pl.DataFrame]:
    if not (table := open_table(source)):
        raise FileError(source.account.name, "its header cannot be read")
    if label := label_column(table, asked):
        for rows in table.blocks([], [label]):
            yield rows.select(line=rows[LINE], label=rows[label], detail=_NO_TEXT)
