"""The levels of each disguise, and the search for the last at which an attack is still seen."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

import redshank
from benchmarks.evasion.trial import Seen, Stage
from redshank.lab.simulator import Scene, disguises
from redshank.lab.simulator.conversations import ARP
from redshank.schema.settings import MeterSettings, WindowSettings
from redshank.schema.wording import duration

SHRINKING = 200
_ROWS = WindowSettings.max_state_rows // SHRINKING
_SMALL = redshank.Settings(
    meter=MeterSettings(max_flows=MeterSettings.max_flows // SHRINKING),
    windows=WindowSettings(pane_rows=_ROWS, max_state_rows=_ROWS),
)
_FEW_FINDINGS = redshank.Settings(windows=WindowSettings(max_findings=3))
_GAPS = (0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 60, 180, 600, 1800, 3600, 7200, 14_400, 28_800)
_COUNTS = (2, 4, 8, 16, 32, 64, 128)
_TABLEFULS = (1, 3, 10, 30)
_BRIEF_STEPS, _LOUD_SOURCES, _LOUD_STEPS = 5, 10, 300
_OF_MANY_TARGETS = ("host_sweep", "lateral_movement", "generated_domains")


class Ladder(NamedTuple):
    levels: Sequence[Any]
    label: Callable[[Any], str]
    play: Callable[[Any], list[Seen]]

    def climb(self) -> str:
        """Takes it that a level which hides an attack is followed by none that shows it."""
        seen = cache(lambda level: self.play(level)[0])

        def last(least: Seen) -> str:
            if seen(self.levels[-1]) >= least:
                return "all"
            passed = bisect_left(self.levels, True, key=lambda level: seen(level) < least)
            return self.label(self.levels[passed - 1]) if passed else "none"

        return " / ".join(dict.fromkeys([last(Seen.INCIDENT), last(Seen.LEAD)])) if self.levels else "-"


def ladders(attack: Scene, day: Stage, week: Stage) -> dict[str, Ladder]:
    """By heading. A disguise that means nothing for this attack has no levels."""
    office, times = day.office, disguises.step_times(attack)
    gaps = [gap for gap in _GAPS if gap > 1.1 * np.diff(times).mean()]
    counts = sorted({min(count, len(times)) for count in _COUNTS})
    target_counts = () if attack.attacks[0].kind in _OF_MANY_TARGETS else counts
    sizes = () if attack.conversations["proto"][0] == ARP else (512, 256, 128, 64, 32, 24, 16, 8)

    def behind(tablefuls: int, steps: int, sources: int | None) -> list[Seen]:
        copies = tablefuls * _ROWS // min(steps, len(times))
        return day.play([attack], [disguises.copycats(office, attack, copies, steps, sources or copies)], _SMALL)

    def among(rivals: int) -> list[Seen]:
        cover = disguises.copycats(office, attack, rivals, _LOUD_STEPS, rivals).delayed(-60)
        return day.play([attack], [cover], _FEW_FINDINGS)

    return {
        "Slow": Ladder(gaps, _gap, lambda gap: week.play([disguises.paced(week.office, attack, gap)])),
        "Jitter": Ladder(
            (0.5, 0.6, 0.7, 0.8, 0.9, 1),
            "{:.0%}".format,
            lambda share: day.play([disguises.paced(office, attack, jitter=share)]),
        ),
        "Neighbours": Ladder(counts, str, lambda count: day.play([disguises.from_neighbours(attack, count)])),
        "Sources": Ladder(counts, str, lambda count: day.play([disguises.from_anywhere(office, attack, count)])),
        "Targets": Ladder(
            target_counts, str, lambda count: day.play([disguises.at_many_targets(office, attack, count)])
        ),
        "Fragments": Ladder(sizes, "{} B".format, lambda size: day.play([disguises.fragmented(attack, size)])),
        "Crowd": Ladder(_TABLEFULS, "{}x".format, lambda tablefuls: behind(tablefuls, _BRIEF_STEPS, None)),
        "Loud": Ladder(_TABLEFULS, "{}x".format, lambda tablefuls: behind(tablefuls, _LOUD_STEPS, _LOUD_SOURCES)),
        "Findings": Ladder((30,), str, among),
    }


def _gap(seconds: float) -> str:
    return duration(seconds) if seconds >= 1 else f"{1000 * seconds:.0f} ms"
