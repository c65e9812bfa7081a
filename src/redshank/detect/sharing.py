"""Divides the detectors' work among several engines that are all given the same rows.

Every share cuts the same panes and holds the same site summary. A detector that `splits` then judges only the keys that
hash to its share. Any other compares keys with each other, and runs whole on one share. `joined` puts the shares'
evidence in the order, and under the ceiling, that one engine would have given it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import polars as pl

from redshank.schema.errors import UsageError
from redshank.schema.findings import Evidence
from redshank.schema.ledger import Ledger

MOST_SHARES = 64
_GOLDEN = 0x9E3779B97F4A7C15


class Share(NamedTuple):
    """One of `of` shares, counted from 1. The first draws on the false-alarm budget, and makes the incidents."""

    number: int = 1
    of: int = 1

    @classmethod
    def parse(cls, text: str) -> "Share":
        match = re.fullmatch(r"([0-9]{1,3})/([0-9]{1,3})", text)
        if not (match and 1 <= int(match[1]) <= int(match[2]) <= MOST_SHARES):
            raise UsageError(f"{text!r} is no share: give I/N, such as 2/3, with I from 1 to N and N to {MOST_SHARES}")
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"

    def holds(self, address: str | pl.Expr) -> pl.Expr:
        """By plain arithmetic, as Polars' own hash differs between releases and processors."""
        if self.of == 1:
            return pl.lit(True)
        low = (pl.col(address) if isinstance(address, str) else address).cast(pl.UInt64, wrap_numerical=True)
        return (low * pl.lit(_GOLDEN, pl.UInt64) // (1 << 32) % self.of).fill_null(0) == self.number - 1

    def takes(self, turn: int) -> bool:
        """Whether it runs the whole detector that is dealt in this turn. The first share has enough to do already."""
        return self.of == 1 or self.number == 2 + turn % (self.of - 1)


WHOLE = Share()


class Found(NamedTuple):
    """Evidence, and where in the run it came."""

    pane: int  # one more than the last, for what was found at the end
    detector: int  # its place among those of all shares
    evidence: Evidence


def joined(shares: Iterable[Sequence[Found]], most: int, ledger: Ledger) -> Iterator[Evidence]:
    """What one engine would have yielded. It keeps the `most` strongest findings of each detector in each pane."""
    everything = sorted(
        ((each, number) for number, share in enumerate(shares) for each in share), key=lambda pair: pair[0][:2]
    )
    for _, group in groupby(everything, lambda pair: pair[0][:2]):
        pairs = list(group)
        evidence = [each.evidence for each, _ in pairs]
        if pairs[0][1] != pairs[-1][1]:
            evidence.sort(key=_rank)
        if dropped := sum(not each.is_weak for each in evidence[most:]):
            ledger.losses[f"weaker findings of {evidence[0].detector} left out"] += dropped
        yield from evidence[:most]


def _rank(evidence: Evidence) -> tuple[object, ...]:
    """As `Engine` orders findings."""
    is_first = not evidence.is_weak and evidence.direction in ("internal", "outbound")
    example = [-1 if part is None else part for part in evidence.example or ()]
    return not is_first, -evidence.strength, evidence.start, example
