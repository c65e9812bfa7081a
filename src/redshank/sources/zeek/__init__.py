"""Zeek's logs, as TSV or JSON: conn and dns, with names and logins from ssl, http and ssh.

`tsv` and `json_log` give rows under Zeek's own field names. `rows` tells which log each row is from by the fields that
it has, since JSON need not name its log, and hands it to `conn`, `dns` or `sessions`.
"""

import re
from collections.abc import Iterator, Sequence

from redshank.schema.errors import FileError
from redshank.schema.tables import Batch
from redshank.sources.ahead import ahead
from redshank.sources.inputs import Input
from redshank.sources.reading import Format, Reading
from redshank.sources.text.lines import first_lines
from redshank.sources.text.notes import Parsed, read_joined
from redshank.sources.zeek.fields import MARKS
from redshank.sources.zeek.json_log import json_rows
from redshank.sources.zeek.rows import interpret
from redshank.sources.zeek.tsv import tsv_rows

TSV, JSON, SUMMARY = "Zeek TSV", "Zeek JSON", "Zeek summary"
_OPENINGS = {
    TSV: r"#separator |#fields\t",
    JSON: r'\{.*"(ts|_path)"\s*:|\{"name":".*\.(zeek|bro)"',  # the list of loaded scripts has no times
    SUMMARY: r">== Total ===",
}


def _recognise(head: bytes) -> str | None:
    lines = first_lines(head, 20)
    return next((name for line in lines for name, opening in _OPENINGS.items() if re.match(opening, line)), None)


def _read(inputs: Sequence[Input], reading: Reading) -> Iterator[Batch]:
    is_alone = len(inputs) == len(reading.ledger.accounts)
    useful = _set_others_aside(inputs, reading)
    has_rows = False
    for batch in read_joined(_read_log, useful, reading):
        has_rows = True
        yield batch
    if is_alone and not has_rows and not any(shows(source.head, "conn", "dns") for source in useful):
        raise FileError(inputs[0].account.name, "no Zeek conn or dns log was found, and the others add only to those")


def _set_others_aside(inputs: Sequence[Input], reading: Reading) -> list[Input]:
    """Most of an archive is logs of no use. One that is named outright is read, as it may be several joined."""
    useful = []
    for source in inputs:
        if source.account.format == SUMMARY or (source.in_folder and not shows(source.head, *MARKS)):
            reading.ledger.ignored.append(source.account.name)
        else:
            useful.append(source)
    unread = {id(source.account) for source in inputs} - {id(source.account) for source in useful}
    reading.ledger.accounts[:] = [account for account in reading.ledger.accounts if id(account) not in unread]
    return useful


def shows(head: bytes, *logs: str) -> bool:
    marks = "|".join(mark for log in logs for mark in MARKS[log])
    return re.search(rf'\t({marks})\s|"({marks})"\s*:|"_path"'.encode(), head) is not None


def _read_log(source: Input, reading: Reading) -> Iterator[Parsed]:
    source.account.unit = "lines"
    for rows in ahead((json_rows if source.account.format == JSON else tsv_rows)(source), depth=1):
        yield interpret(rows, source.account, reading)


FORMAT = Format(_recognise, _read)
