"""Label files, which say of traffic which flows are attacks.

`mawilab` and `attack_list` each read one kind of file into the same table of `rules`, and `matching` lays that table
over flows.
"""

from collections.abc import Iterable
from threading import Event

import polars as pl

from redshank.schema.errors import FileError
from redshank.schema.ledger import Account
from redshank.sources.formats import refuse_if_unread
from redshank.sources.inputs import Input, Location, find_inputs
from redshank.sources.labels import attack_list, mawilab
from redshank.sources.labels.matching import Labels
from redshank.sources.reading import Reading

_UNKNOWN = "not a label file: that is a MAWILab CSV, or a CSV with headings such as attacker, victim, start, end, label"


def read_labels(locations: Iterable[Location], reading: Reading) -> Labels:
    """What a folder holds besides label files is passed over."""
    inputs = find_inputs(locations, Event())
    found: list[tuple[Account, pl.DataFrame]] = []
    for source in inputs:
        if (rules := _read(source, reading)) is not None:
            found.append((source.account, rules))
        elif not source.in_folder:
            raise FileError(source.account.name, _UNKNOWN if source.head else "it is empty")
    if not found:
        raise FileError(inputs[0].account.name, _UNKNOWN)
    return Labels([account for account, _ in found], pl.concat(rules for _, rules in found))


def _read(source: Input, reading: Reading) -> pl.DataFrame | None:
    for kind in (mawilab, attack_list):
        if layout := kind.layout_of(source.head):
            source.account.format = kind.NAME
            rules: pl.DataFrame = kind.read_rules(source, layout, reading)
            refuse_if_unread([source.account])
            if not source.account.read:
                raise FileError(source.account.name, "it has no rows")
            return rules
    return None
