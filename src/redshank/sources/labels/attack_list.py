"""A CSV file of who attacked whom, and when."""

import polars as pl

from redshank.schema.dataset import benign_candidates
from redshank.schema.errors import FileError
from redshank.schema.wording import listed
from redshank.sources.inputs import Input
from redshank.sources.labels.rules import NORMAL, as_rules, rule_rows
from redshank.sources.reading import Reading
from redshank.sources.tables.labels import one_spelling, tidy_labels
from redshank.sources.text.cells import Parser
from redshank.sources.text.delimited import Layout, find_header
from redshank.sources.text.numbers import Numbers
from redshank.sources.text.records import skip_rows
from redshank.sources.text.times import Clock

NAME = "list of attacks"
_DATE_ALONE, _NO_SECONDS = r"^(\d{1,4}[-/.]\d\d?[-/.]\d{1,4})$", r"^([^:]+:\d\d)($|[^:\d])"


def _spelt(stems: str, *endings: str) -> list[str]:
    return [stem + ending for stem in stems.split() for ending in endings]


_SOURCE, _TARGET, _ADDRESS = "attacker source src", "victim target destination dest dst", ("", "ip", "address", "addr")
_COLUMNS = {
    "src_ip": _spelt(_SOURCE, *_ADDRESS, "s"),
    "dst_ip": _spelt(_TARGET, *_ADDRESS, "s"),
    "src_port": [*_spelt(_SOURCE, "port"), "sport"],
    "dst_port": [*_spelt(_TARGET, "port"), "dport", "port"],
    "proto": ["proto", "protocol"],
    "start": _spelt("start begin from since first", "", "time", "utc", "timeutc", "seen"),
    "end": _spelt("end stop finish to until last", "", "time", "utc", "timeutc", "seen"),
    "label": _spelt("label class attack kind type category name", "", "type", "name"),
}
_REMARKS = ("incident", "givenby", "givenat", "note")  # as `redshank verdicts export` writes them


def layout_of(head: bytes) -> Layout | None:
    addresses = {*_COLUMNS["src_ip"], *_COLUMNS["dst_ip"]}
    known = {key for keys in _COLUMNS.values() for key in keys}
    return find_header(head, lambda keys: bool(keys & addresses) and len(keys & known) > 1)


def read_rules(source: Input, layout: Layout, reading: Reading) -> pl.DataFrame:
    account, places = source.account, layout.places(_COLUMNS)
    unused = (key for place, key in enumerate(layout.headings) if place not in places.values())
    others = [key for key in unused if key and key not in _REMARKS]
    if others:  # one may be a time or an address under another name, and the rows then match too much
        account.warn(f"these columns were not used: {listed(others, most=8)}")
    if not places.keys() & {"start", "end"} and (times := [key for key in others if "time" in key or "date" in key]):
        raise FileError(account.name, f"it is unclear what {times[0]!r} marks; name the times start and end")
    clock = Clock(reading, account, Numbers(layout.decimal_mark))
    faults = {"it ends before it starts": pl.col("end") < pl.col("start")}
    clocks = {"start": _filled(clock, "00:00", "00"), "end": _filled(clock, "23:59", "59")}
    blocks = rule_rows(source, layout, _COLUMNS, clocks)
    rules = as_rules([skip_rows(rows, faults, account) for rows in blocks])
    labels = one_spelling(tidy_labels(rules["label"]).fill_null("attack"))
    benign = dict.fromkeys(benign_candidates(labels.unique()), NORMAL)
    return rules.with_columns(label=labels.replace(benign), both_ways=True, is_doubtful=False)


def _filled(clock: Clock, time: str, second: str) -> Parser:
    """A spreadsheet saves times without their seconds, so a row covers the whole of the minutes or days it names."""
    return lambda cells: clock(
        cells.str.replace(_DATE_ALONE, f"$1 {time}").str.replace(_NO_SECONDS, f"${{1}}:{second}$2")
    )
