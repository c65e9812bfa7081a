"""The population of detectors, on a clock of its own that counts the seconds in which traffic was watched."""

import numpy as np

from redshank.detect.immune.kernels import lifecycle
from redshank.detect.immune.kernels.lifecycle import ACTIVATED, COLUMNS, MASK, MATCHED, MEMORY, NAIVE, SINCE, STAGE
from redshank.learn.scorers.scorer import require
from redshank.learn.state import State
from redshank.native.jit import Array
from redshank.schema.errors import UsageError
from redshank.schema.settings import NegativeSelectionSettings

_HOUR = 3600
_LONGEST_STEP = _HOUR  # a longer silence is a gap in the logs, and teaches nothing about self
_MOST_DETECTORS, _RUNS = 100_000, range(8, 33)
_MEMORY_SHARE = 0.25


class Repertoire:
    def __init__(self, settings: NegativeSelectionSettings) -> None:
        if settings.contiguous_bits not in _RUNS or settings.detectors > _MOST_DETECTORS:
            raise UsageError(
                f"negative_selection takes 8 to 32 contiguous_bits and up to {_MOST_DETECTORS:,} detectors"
            )
        self._run = settings.contiguous_bits
        hours = settings.tolerisation_hours, settings.costimulation_hours, 24 * settings.lifetime_days
        self._tolerisation, self._patience, lifetime = (round(each * _HOUR) for each in hours)
        thresholds = settings.activation_matches, settings.memory_matches
        decay = max(round(settings.decay_seconds), 1)
        self._rules = self._run, *thresholds, self._tolerisation, self._patience, lifetime, decay
        self.receptors = np.zeros(settings.detectors, np.int64)
        self.cells = np.zeros((settings.detectors, len(COLUMNS)), np.int64)
        self.now = 0
        self._latest: int | None = None  # in seconds from 1970
        self._kill(np.arange(settings.detectors))

    @property
    def mature(self) -> int:
        is_old_enough = self.now - self.cells[:, SINCE] >= self._tolerisation
        return int(np.count_nonzero(is_old_enough | (self.cells[:, STAGE] != NAIVE)))

    def expose(self, triples: Array, tissues: Array, seconds: Array) -> Array:
        """For connections in order of time: 0, or the stage of the detector that each activated."""
        steps = np.diff(seconds, prepend=seconds[0] if self._latest is None else self._latest)
        clock = self.now + steps.clip(0, _LONGEST_STEP).cumsum()
        self.now, self._latest = int(clock[-1]), int(seconds[-1])
        hits, alarms = np.zeros(-(-len(self.receptors) // 8) * 8, np.uint8), np.zeros(len(triples), np.uint8)
        seen = np.ascontiguousarray(np.column_stack([triples, tissues, clock]), np.int64)
        lifecycle.expose(self.receptors, self.cells, seen, self._rules, hits, alarms)
        return alarms

    def costimulate(self, triples: Array, confirmed: bool) -> int:
        """Remember or kill the detectors that these triples activated. Returns their number."""
        matches, stages = self._matching(triples), self.cells[:, STAGE]
        is_waiting = (stages == ACTIVATED) & (self.now - self.cells[:, SINCE] < self._patience)
        judged = np.flatnonzero(matches & (is_waiting | (stages == MEMORY)))
        if confirmed:
            stages[judged] = MEMORY
            self._forget_idlest()
        else:
            self._kill(judged)
        return len(judged)

    def retract(self, triples: Array) -> None:
        """The memory detectors that match these wait for a verdict again."""
        remembered = self._matching(triples) & (self.cells[:, STAGE] == MEMORY)
        self.cells[remembered, STAGE], self.cells[remembered, SINCE] = ACTIVATED, self.now

    def _matching(self, triples: Array) -> Array:
        matches = np.zeros(len(self.receptors), np.bool_)
        lifecycle.mark_matches(self.receptors, np.array(triples, np.int64), self._run, matches)
        return matches

    def _forget_idlest(self) -> None:
        memory = np.flatnonzero(self.cells[:, STAGE] == MEMORY)
        latest_first = memory[np.argsort(-self.cells[memory, MATCHED], kind="stable")]
        self._kill(latest_first[max(int(_MEMORY_SHARE * len(self.cells)), 1) :].copy())

    def _kill(self, dead: Array) -> None:
        lifecycle.replace(self.receptors, self.cells, dead, self.now)

    def state(self) -> State:
        latest = np.array([] if self._latest is None else [self._latest], np.int64)
        arrays = {"receptors": self.receptors.copy(), "cells": self.cells.copy(), "latest": latest}
        return State.of({"contiguous_bits": self._run, "now": self.now}, arrays)

    def resume(self, state: State) -> None:
        require(state.count("contiguous_bits") == self._run, "it was learnt with other contiguous_bits")
        receptors = state.array("receptors", np.int64, len(self.receptors))
        cells, latest = state.array("cells", np.int64, *self.cells.shape), state.array("latest", np.int64, None)
        is_sound = (receptors & ~MASK == 0).all() and (cells >= 0).all() and (cells[:, STAGE] <= MEMORY).all()
        require(is_sound, "a detector is out of range")
        self.now, self._latest = state.count("now"), int(latest[0]) if len(latest) else None
        self.receptors, self.cells = receptors.copy(), cells.copy()
