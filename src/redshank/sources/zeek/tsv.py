"""Zeek's tab-separated logs. Header lines may come again at any point, as they do where logs were joined."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from operator import itemgetter

import numpy as np
import polars as pl

from redshank.schema.ledger import Account
from redshank.sources.inputs import Input
from redshank.sources.text.lines import LineBlock, join_blocks, line_blocks
from redshank.sources.text.records import skip_rows
from redshank.sources.zeek.fields import FIELDS


def tsv_rows(source: Input) -> Iterator[pl.DataFrame]:
    log = TsvLog(source.account)
    for block in line_blocks(source):
        yield from log.rows(block)


class TsvLog:
    def __init__(self, account: Account) -> None:
        self._account, self._header = account, _Header()

    def rows(self, block: LineBlock) -> Iterator[pl.DataFrame]:
        """Neighbouring runs of lines under the same header are parsed as one, since each parse has a fixed cost."""
        for header, runs in groupby(self._runs(block), itemgetter(0)):
            if len(rows := _read(join_blocks([run for _, run in runs]), header, self._account)):
                yield rows if "_path" in rows else rows.with_columns(_path=pl.lit(header.path, pl.String))

    def _runs(self, block: LineBlock) -> Iterator[tuple["_Header", LineBlock]]:
        for part in _parts(block):
            if isinstance(part, str):
                self._header = self._header.after(part)
            else:
                yield self._header, part


@dataclass(frozen=True)
class _Header:
    separator: str = "\t"
    unset_field: str = "-"
    empty_field: str = "(empty)"
    path: str | None = None
    fields: str = ""

    def after(self, line: str) -> "_Header":
        if escaped := re.fullmatch(r"#separator \\x([0-7][0-9a-fA-F])", line):
            return replace(self, separator=chr(int(escaped[1], 16)))
        if re.fullmatch(r"#separator [!-~]", line):
            return replace(self, separator=line[-1])
        name, _, value = line[1:].partition(self.separator)
        return replace(self, **{name: value}) if name in ("unset_field", "empty_field", "path", "fields") else self

    @property
    def nulls(self) -> list[str]:
        return [self.unset_field, self.empty_field]

    @cached_property
    def names(self) -> list[str]:
        """A field that is not read is named by its place. IoT-23's labels, parted by spaces, are one such field."""
        fields = re.sub(r"\bid_(?=orig|resp)", "id.", self.fields).split(self.separator)
        places = {fields.index(name): name for name in FIELDS.keys() & fields}
        return [places.get(at, str(at)) for at in range(len(fields))]


def _parts(block: LineBlock) -> Iterator[str | LineBlock]:
    """Each header line, and the runs of lines between them."""
    data, line, done, end = block.data, block.first_line, 0, 0
    while (mark := data.find(b"#", end)) >= 0:
        start, end = data.rfind(b"\n", 0, mark) + 1, data.index(b"\n", mark) + 1
        if data[start:mark].strip():
            continue
        if done < start:
            yield (run := LineBlock(data[done:start], line))
            line += run.count
        yield data[mark:end].decode().rstrip()
        line, done = line + 1, end
    if done < len(data):
        yield LineBlock(data[done:], line) if done else block


def _read(block: LineBlock, header: _Header, account: Account) -> pl.DataFrame:
    names = header.names
    separators = np.count_nonzero(np.frombuffer(block.data, np.uint8) == ord(header.separator))
    if "ts" in names and separators == (len(names) - 1) * block.count:
        with suppress(pl.exceptions.PolarsError):
            rows = _read_sound(block, header)
            account.read += len(rows)
            return rows
    return _read_damaged(block, header, account)


def _read_sound(block: LineBlock, header: _Header) -> pl.DataFrame:
    schema = {name: FIELDS.get(name, pl.String()) for name in header.names}
    scan = pl.scan_csv(
        block.data, has_header=False, separator=header.separator, quote_char=None, schema=schema,
        null_values=header.nulls,
    )  # fmt: skip
    return scan.select(name for name in schema if name in FIELDS).collect().with_columns(block.numbers())


def _read_damaged(block: LineBlock, header: _Header, account: Account) -> pl.DataFrame:
    """Slower, but it can say which lines are wrong."""
    names = header.names
    text = pl.col("text").str.strip_chars_end(header.separator)  # labelling tools leave one at the end
    lines = block.texts().select("line", values=text.str.split(header.separator))
    account.read += len(lines)
    shapes = {
        "no #fields line above it": pl.col("line").is_not_null() & (names == ["0"]),
        "the wrong number of fields": pl.col("values").list.len() != len(names),
    }
    texts = {name: pl.col("values").list.get(at) for at, name in enumerate(names) if name in FIELDS}
    rows = skip_rows(lines, shapes, account).select(
        "line", **{name: pl.when(~text.is_in(["", *header.nulls])).then(text) for name, text in texts.items()}
    )
    typed = {name: pl.col(name).cast(FIELDS[name], strict=False) for name in texts}
    faults = {f"{name} is not a number": value.is_null() & pl.col(name).is_not_null() for name, value in typed.items()}
    return skip_rows(rows, faults, account).with_columns(**typed)
