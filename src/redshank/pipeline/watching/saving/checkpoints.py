"""Saves a snapshot of a watch, and restores as much of one as still fits."""

import json
import logging
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from redshank import __version__
from redshank.detect.engine import Engine
from redshank.detect.popularity import hash_mark
from redshank.pipeline.watching.anatomy import is_of_rules
from redshank.pipeline.watching.bookmark import Bookmark
from redshank.pipeline.watching.case import Case
from redshank.pipeline.watching.marks import mark_of_files, mark_of_settings
from redshank.pipeline.watching.printer import Size
from redshank.pipeline.watching.saving.archive import ArchiveReader, ArchiveWriter
from redshank.pipeline.watching.saving.engines import Blueprint, Decoder, Encoder
from redshank.pipeline.watching.saving.lasting import restore_baseline, restore_findings, write_lasting
from redshank.schema.tables import Batch
from redshank.schema.wording import printable
from redshank.store import Store
from redshank.store.checkpoints import find_checkpoint, saving_checkpoint
from redshank.store.documents import decode, encode

_log = logging.getLogger(__name__)
_NOT_FOR_DETECTORS = ("allow", "hosts", "watch", "store", "output", "blocking")  # settings


@dataclass(frozen=True)
class Snapshot:
    """Nothing in it changes once it is made."""

    case: Case | None  # a copy, if the engine has changed since the last snapshot
    first: datetime
    open_rows: Batch = field(default_factory=dict)
    unsettled: list[Batch] = field(default_factory=list)
    bookmark: Bookmark = field(default_factory=Bookmark)
    told: dict[str, Size] = field(default_factory=dict)


class Checkpoints:
    def __init__(
        self, store: Store, origin: str, fresh: Case, model: Path | None = None, rules: Sequence[Path] = ()
    ) -> None:
        self._store, self._origin, self._blueprint = store, origin, Blueprint(fresh.engine)
        self._fit = {
            "the release": __version__ + hash_mark(),
            "the settings": mark_of_settings(fresh.settings, but=_NOT_FOR_DETECTORS),
            "the model": mark_of_files([model] if model else []),
            "the share": str(fresh.engine.site.share),
            "the detectors": self._blueprint.shape,
        }
        self._rules = mark_of_files(rules)
        self._slot: int | None = None  # that `open` names
        self._token = ""

    def save(self, snapshot: Snapshot) -> None:
        slot, token = self._slot, self._token
        if snapshot.case:
            slot, token = int(slot == 0), secrets.token_hex(8)
            self._save_case(snapshot.case, slot, token)
        with self._writing("open") as archive:
            batches = [
                {table: archive.frame(rows) for table, rows in batch.items()}
                for batch in (snapshot.open_rows, *snapshot.unsettled)
            ]
            position = snapshot.bookmark.position or {}
            frames = {name: archive.frame(each) for name, each in position.items() if isinstance(each, pl.DataFrame)}
            bookmark = replace(snapshot.bookmark, position=position | frames) if frames else snapshot.bookmark
            facts = {"first": snapshot.first, "bookmark": bookmark, "told": snapshot.told, "frames": list(frames)}
            archive.facts(encode(facts | {"slot": slot, "token": token, "batches": batches}))
        self._slot, self._token = slot, token

    def restore(self, case: Case) -> Snapshot:
        """Into a fresh case, as much as fits. The open rows are left to the caller.

        If the engine could not be restored exactly, the snapshot has this case, which is then worth saving anew.
        """
        saved, is_exact = Snapshot(None, case.first), False
        if not find_checkpoint(self._store, self._name("open")):
            return saved
        with _reporting("our place in the input is lost"):
            saved = self._restore_open()
            is_exact = True
        slot = self._slot if is_exact else self._newest_slot()
        self._slot = slot
        if slot is not None:
            is_exact = is_exact and self._restore_engine(case, slot)
            with _reporting("the evidence so far is lost" if is_exact else "the baseline starts afresh"):
                lasting = self._read(f"lasting {slot}")
                restore_findings(case, lasting)
                if not is_exact and restore_baseline(case, lasting):
                    _log.info("Kept the baseline and the evidence; the other detectors start afresh")
        case.first = saved.first
        return saved if is_exact else replace(saved, case=case)

    def _save_case(self, case: Case, slot: int, token: str) -> None:
        with self._writing(f"lasting {slot}") as archive:
            write_lasting(case, archive)
        case.engine.drop_open_rows()
        case.engine.allowances = []
        with self._writing(f"engine {slot}") as archive:
            tree = Encoder(self._blueprint, case.engine, archive).node(case.engine)
            archive.facts(json.dumps({"token": token, "fit": self._fit, "rules": self._rules, "engine": tree}))

    def _restore_open(self) -> Snapshot:
        archive = self._read("open")
        facts = archive.facts
        batches: list[Any] = [{table: archive.frame(name) for table, name in each.items()} for each in facts["batches"]]
        told = {name: Size(*size) for name, size in facts["told"].items()}
        for name in facts["frames"]:
            facts["bookmark"]["position"][name] = archive.frame(facts["bookmark"]["position"][name])
        first, bookmark = decode(datetime, facts["first"]), decode(Bookmark, facts["bookmark"])
        self._slot, self._token = facts["slot"], facts["token"]
        return Snapshot(None, first, batches[0], batches[1:], bookmark, told)

    def _restore_engine(self, case: Case, slot: int) -> bool:
        with _reporting("it is used only in part"):
            archive = self._read(f"engine {slot}")
            for name, mark in self._fit.items():
                if archive.facts["fit"].get(name) != mark:
                    raise _MisfitError(f"{name} changed")
            if archive.facts["token"] != self._token:
                raise ValueError("its files do not belong together")
            engine = Decoder(self._blueprint, archive).value(archive.facts["engine"])
            if archive.facts["rules"] != self._rules:
                _renew_rule_detectors(engine, case.engine)
            engine.allowances, case.engine = case.engine.allowances, engine
            return True
        return False

    def _newest_slot(self) -> int | None:
        paths = {slot: find_checkpoint(self._store, self._name(f"lasting {slot}")) for slot in (0, 1)}
        times = {slot: path.stat().st_mtime for slot, path in paths.items() if path}
        return max(times, key=times.__getitem__, default=None)

    def _name(self, part: str) -> str:
        return f"{self._origin}\n{part}"

    def _read(self, part: str) -> ArchiveReader:
        if not (path := find_checkpoint(self._store, self._name(part))):
            raise ValueError("a file is missing")
        return ArchiveReader(path)

    @contextmanager
    def _writing(self, part: str) -> Iterator[ArchiveWriter]:
        with saving_checkpoint(self._store, self._name(part)) as stream, ArchiveWriter(stream) as archive:
            yield archive


def _renew_rule_detectors(engine: Engine, fresh: Engine) -> None:
    """They know rules by their numbers, which an edit may have changed."""
    for index, detector in enumerate(fresh.detectors):
        if is_of_rules(type(detector)):
            detector.site, engine.detectors[index] = engine.site, detector


class _MisfitError(Exception):
    pass


@contextmanager
def _reporting(consequence: str) -> Iterator[None]:
    """Whatever is wrong with a checkpoint, the service starts."""
    try:
        yield
    except _MisfitError as misfit:
        _log.warning("Warning: %s since the checkpoint, so %s", misfit, consequence)
    except Exception as error:
        _log.warning("Warning: the checkpoint is damaged (%s), so %s", printable(str(error))[:200], consequence)
