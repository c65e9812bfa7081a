"""Who is at fault for marked traffic, and who only suffered it."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from redshank.detect.backbone.method import Mark, Reason
from redshank.detect.backbone.sketching import Array, heavy_keys
from redshank.detect.backbone.window import Side, Window

Role: TypeAlias = Literal["source", "target", "echo"]  # the last is a victim known from replies to forged packets
_MOSTLY = 0.7


class Party(NamedTuple):
    key: int
    side: Side
    role: Role


def by_party(window: Window, marks: Iterable[Mark]) -> dict[Party, list[Mark]]:
    parties: dict[Party, list[Mark]] = {}
    for mark in marks:
        party, mark = _blame(window, mark)
        parties.setdefault(party, []).append(mark)
    return parties


def merged(marks: list[Mark], score: float) -> Mark:
    reasons = strongest_reasons(reason for mark in marks for reason in mark.reasons)
    is_marked = np.bincount(np.concatenate([mark.pieces for mark in marks])) > 0
    return marks[0]._replace(pieces=np.flatnonzero(is_marked), score=score, reasons=reasons)


def strongest_reasons(reasons: Iterable[Reason]) -> tuple[Reason, ...]:
    """One for each method, the strongest first."""
    strongest: dict[str, Reason] = {}
    for reason in sorted(reasons, key=lambda each: -each.score):
        strongest.setdefault(reason.method, reason)
    return tuple(strongest.values())


def _blame(window: Window, mark: Mark) -> tuple[Party, Mark]:
    """A destination's traffic is laid at the door of its source, if it has one main source."""
    if mark.side == "dst_ip" and (pieces := _of_main_source(window, mark)) is not None:
        mark = mark._replace(side="src_ip", pieces=pieces)
    is_echo = window.flows.stray[window.rows[mark.pieces]].mean() > 0.5
    role: Role = "echo" if is_echo else "source" if mark.side == "src_ip" else "target"
    return Party(int(window.keys(mark.side, mark.pieces[:1])[0]), mark.side, role), mark


def _of_main_source(window: Window, mark: Mark) -> Array | None:
    amounts, sources = window.amounts[mark.measure][mark.pieces], window.keys("src_ip", mark.pieces)
    main = heavy_keys(sources, amounts, _MOSTLY * amounts.sum(), most=1)
    return mark.pieces[main[0]] if main else None
