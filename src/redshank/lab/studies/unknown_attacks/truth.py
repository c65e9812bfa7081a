"""Reads `truth.json`, which lists the recordings and the attacks in each."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from redshank.lab.studies.finding import nearest
from redshank.pipeline.run import start_run
from redshank.schema.errors import FileError
from redshank.schema.tables import CLOCKS, TABLES, Batch, Table, conform, empty

SPLICED: tuple[Table, ...] = ("flows", "dns")
TRUTH = "truth.json"
DAY_HOURS = 12


@dataclass(frozen=True)
class Attack:
    kind: str
    sources: tuple[str, ...]
    targets: tuple[str, ...]


@dataclass(frozen=True)
class Case:
    name: str
    files: tuple[Path, ...]
    hours: float
    benign: bool
    benign_hosts: tuple[str, ...]  # known to do no harm, in a case that is not benign as a whole
    harmless: tuple[str, ...]  # kinds of attack that a benign case really holds
    attacks: tuple[Attack, ...]  # without the Internet's background

    @property
    def is_day(self) -> bool:
        return (self.benign or bool(self.benign_hosts)) and self.hours >= DAY_HOURS

    def read(self) -> Batch:
        """The tables that can be spliced, whole and in order of time."""
        batches = list(start_run(self.files).batches())
        whole: Batch = {}
        for table in SPLICED:
            parts = [conform(batch[table], TABLES[table]) for batch in batches if table in batch]
            whole[table] = pl.concat([empty(TABLES[table]), *parts]).sort(CLOCKS[table], maintain_order=True)
        return whole


def find_truth(folder: Path) -> Path:
    if path := nearest(folder, TRUTH):
        return path
    raise FileError(folder, f"found no {TRUTH} in or below it; docs/training.md says what that file holds")


def read_cases(path: Path) -> list[Case]:
    try:
        return [_case(entry, path.parent) for entry in json.loads(path.read_bytes())]
    except OSError as error:
        raise FileError(path, error.strerror or "cannot be read") from None
    except KeyError as error:
        raise FileError(path, f"an entry lacks the field {error}") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise FileError(path, f"is not a JSON list of cases: {error}") from None


def _case(entry: dict[str, Any], root: Path) -> Case:
    attacks = (each for each in entry["attacks"] if not each.get("background"))
    return Case(
        name=str(entry["name"]),
        files=tuple(root / name for name in entry["files"]),
        hours=float(entry["hours"]),
        benign=bool(entry["benign"]),
        benign_hosts=tuple(entry.get("benign_hosts", ())),
        harmless=tuple(entry.get("harmless", ())),
        attacks=tuple(Attack(each["kind"], tuple(each["sources"]), tuple(each["targets"])) for each in attacks),
    )
