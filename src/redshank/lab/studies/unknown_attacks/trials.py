"""Runs every model on a benign day, as it is and with each episode spliced in."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing import get_context
from typing import TypeAlias

from redshank.lab.studies.unknown_attacks.alarms import Alarms
from redshank.lab.studies.unknown_attacks.days import Day
from redshank.lab.studies.unknown_attacks.detectors import run_detectors
from redshank.lab.studies.unknown_attacks.episodes import Episode
from redshank.lab.studies.unknown_attacks.plain import PlainMethods
from redshank.lab.studies.unknown_attacks.splicing import Splice, splice

ByModel: TypeAlias = Mapping[str, Alarms]
Runs: TypeAlias = Sequence[Sequence[str]]  # the detectors that share each pass over a day
Mapper: TypeAlias = Callable[[Callable[[Episode | None], ByModel], Sequence[Episode | None]], Iterator[ByModel]]

_PROGRESS_EVERY = 20
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DayTrials:
    day: Day
    unspliced: ByModel
    spliced: list[tuple[Splice, ByModel]]


@contextmanager
def parallel_map(workers: int) -> Iterator[Mapper]:
    """In processes, since a day is too small for the detectors to spend long outside the interpreter."""
    if workers == 1:
        yield map
        return
    pool = ProcessPoolExecutor(workers, get_context("spawn"))
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)


def try_day(day: Day, episodes: Sequence[Episode], runs: Runs, seed: int, mapper: Mapper = map) -> DayTrials:
    detected = mapper(partial(_detect, day, runs, seed), [None, *episodes])
    plain = PlainMethods(day, seed)
    trials = DayTrials(day, {**next(detected), **plain.run(None)}, [])
    for done, (episode, alarms) in enumerate(zip(episodes, detected, strict=True), 1):
        spliced = splice(day, episode, seed)
        trials.spliced.append((replace(spliced, batch={}), {**alarms, **plain.run(spliced)}))
        if done % _PROGRESS_EVERY == 0 or done == len(episodes):
            _log.info("%s: %d of %d splices", day.name, done, len(episodes))
    return trials


def _detect(day: Day, runs: Runs, seed: int, episode: Episode | None) -> ByModel:
    batch = splice(day, episode, seed).batch if episode else day.batch
    return {name: alarms for names in runs for name, alarms in run_detectors(batch, names).items()}
