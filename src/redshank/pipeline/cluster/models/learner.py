"""One round of the learner: train on the earlier flows, compare on the later ones, and publish what is no worse."""

import logging
import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, NoReturn

import polars as pl

from redshank.detect.model_habits import habits_state
from redshank.features.flows import flow_features
from redshank.learn.model_file import save_model
from redshank.pipeline.cluster.broker.access import Access
from redshank.pipeline.cluster.models.catalogue import Catalogue, Comparison, Round, Version, open_edition, version_of
from redshank.pipeline.cluster.models.comparing import compare, objection, round_lines
from redshank.pipeline.cluster.models.examples import stored_examples
from redshank.pipeline.cluster.models.shelf import Shelf
from redshank.pipeline.training import train_model
from redshank.pipeline.watching.troubles import Troubles
from redshank.schema.dataset import ENDS, Dataset
from redshank.schema.errors import RedshankError
from redshank.schema.settings import StoreSettings
from redshank.schema.wording import counted, printable
from redshank.sources.labels.rules import NORMAL
from redshank.store import open_store

_log = logging.getLogger(__name__)
_TRAINING_SHARE = 0.8
FEWEST_FLOWS = 1000  # benign ones, to train on and as many to compare on
_RETRY_SECONDS = 600
_IS_BENIGN = pl.col("label") == NORMAL


class _Candidate(NamedTuple):
    content: bytes
    version: Version
    comparison: Comparison


class Learner(NamedTuple):
    store: str
    settings: StoreSettings
    access: Access
    detector: str = "auto"

    def keep_learning(self, seconds: float) -> NoReturn:
        troubles = Troubles()
        while True:
            began = time.monotonic()
            with troubles.guarding("finish a round"):
                self.learn()
            pause = min(seconds, _RETRY_SECONDS) if troubles else seconds
            time.sleep(max(began + pause - time.monotonic(), 0))

    def learn(self) -> Round:
        """The broker is let go of while a model is trained."""
        with Shelf(self.access) as shelf:
            catalogue = shelf.catalogue()
            content = shelf.fetch(catalogue.current) if catalogue.current else None
        with open_store(self.store, self.settings, create=False) as store:
            examples = stored_examples(store)
        found = self._candidate(examples, catalogue, content)
        with Shelf(self.access) as shelf:
            if isinstance(found, str):
                done = _record(shelf, found)
            elif cause := objection(found.comparison):
                done = _record(shelf, cause, found.comparison)
            else:
                done = _publish(shelf, found, catalogue)
        for line in round_lines(done):
            _log.info("%s", printable(line))
        return done

    def _candidate(self, examples: pl.DataFrame, catalogue: Catalogue, current: bytes | None) -> _Candidate | str:
        """Or why there is none."""
        benign, version = examples.filter(_IS_BENIGN), catalogue.current
        if len(benign) < 2 * FEWEST_FLOWS:
            return f"the store has {counted(len(benign), 'benign flow')}, and {2 * FEWEST_FLOWS:,} are needed"
        cut = _cut(benign, version)
        training = examples.filter(pl.col("end") <= cut)
        if (later := int((benign["start"] > cut).sum())) < FEWEST_FLOWS:
            flows = f"{counted(later, 'benign flow')} began after {cut:%Y-%m-%d %H:%M:%S} UTC"
            return f"{flows}, and a fair comparison needs {FEWEST_FLOWS:,}"
        if shunned := _too_like(training, catalogue):
            return (
                f"version {shunned.number} was rolled back, and most of the flows are still those that it learnt from"
            )
        content = _trained(training, self.detector)
        if content == current:
            return "nothing has changed since the current version was trained"
        rival = open_edition(current, f"version {catalogue.current_number}") if current else None
        new = open_edition(content, self.detector)
        comparison = compare(examples, cut, new, rival, catalogue.current_number)
        return _Candidate(content, version_of(content, new, "the learner", cut), comparison)


def _publish(shelf: Shelf, candidate: _Candidate, seen: Catalogue) -> Round:
    content, version, comparison = candidate
    outcome = f"Published version {seen.with_version(version).current_number}"
    done = Round(at=version.published_at, outcome=outcome, comparison=comparison)

    def unless_overtaken(catalogue: Catalogue) -> Catalogue:
        if (catalogue.versions, catalogue.current_number) != (seen.versions, seen.current_number):
            raise RedshankError("the current version changed during the round, so its model was not published")
        return catalogue.model_copy(update={"last_round": done})

    shelf.publish(content, version.model_copy(update={"comparison": comparison}), unless_overtaken)
    return done


def _cut(benign: pl.DataFrame, current: Version | None) -> datetime:
    """Training ends here, and the comparison begins."""
    cut: datetime = benign["end"][max(int(_TRAINING_SHARE * len(benign)), FEWEST_FLOWS) - 1]
    spare: datetime = benign["start"].sort()[-FEWEST_FLOWS - 1]
    cut = max(min(cut, spare), benign["end"][FEWEST_FLOWS - 1])
    return max(cut, current.learnt_until) if current else cut


def _too_like(training: pl.DataFrame, catalogue: Catalogue) -> Version | None:
    """A version that was rolled back and would only come again. Publishing by hand since then lifts this."""
    ends = training.filter(_IS_BENIGN)["end"]
    middle, last = ends[len(ends) // 2], catalogue.versions[-1].published_at if catalogue.versions else None
    shunned = (each for each in catalogue.versions if each.comparison and each.learnt_until >= middle)
    return next((each for each in shunned if each.rolled_back_at and last and each.rolled_back_at >= last), None)


def _trained(flows: pl.DataFrame, detector: str) -> bytes:
    features = flow_features(flows)
    features = features.select(column for column in features if column.count())
    dataset = Dataset("the store", "stored flows", features, flows["label"], NORMAL, ends=flows.select(ENDS))
    model = train_model(replace(dataset, times=flows["start"], hosts=flows["src_ip"]), detector)
    with TemporaryDirectory() as folder:
        save_model(
            replace(model, baseline=habits_state(model, flows.filter(_IS_BENIGN))), path := Path(folder, "model")
        )
        return path.read_bytes()


def _record(shelf: Shelf, cause: str, comparison: Comparison | None = None) -> Round:
    done = Round(at=datetime.now(UTC), outcome=f"Published nothing: {cause}", comparison=comparison)
    shelf.change(lambda catalogue: catalogue.model_copy(update={"last_round": done}))
    return done
