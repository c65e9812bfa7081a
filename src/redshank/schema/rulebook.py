"""A model's rules in the data's own units, as they are printed and exported."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias


class Bound(NamedTuple):
    value: float
    is_included: bool
    shown: float  # a tree sees about seven digits of a number, so it cannot tell `value` from this rounder one


@dataclass(frozen=True)
class Range:
    """With neither bound, any number."""

    column: str
    low: Bound | None
    high: Bound | None
    or_missing: bool = False
    is_outside: bool = False  # the numbers that are not in the range

    def limits(self) -> dict[str, float]:
        """By Sigma's names: gt, gte, lt and lte."""
        ends = ("gt", self.low), ("lt", self.high)
        return {name + "e" * bound.is_included: bound.value for name, bound in ends if bound}


@dataclass(frozen=True)
class Among:
    """A missing value is none of the `values`, so it meets a negated condition."""

    column: str
    values: tuple[str, ...]
    is_negated: bool = False


@dataclass(frozen=True)
class Network:
    column: str
    network: str  # IPv4, as 10.0.0.0/8, or as 10.0.0.5/255.0.0.255 where the mask is no prefix


@dataclass(frozen=True)
class Pattern:
    column: str
    digits: str  # a whole number padded with zeros, where ? is any digit


@dataclass(frozen=True)
class Special:
    """Any other kind of condition. It is printed as it stands, and not exported."""

    column: str
    text: str  # what follows the column's name, such as "is HIGH"
    why_not_sigma: str


FUZZY_SETS = ("low", "medium-low", "medium", "medium-high", "high")


@dataclass(frozen=True)
class Fuzzy:
    """True at its set's peak, and falling to false at the peaks beside it. The outer sets stay true further out."""

    column: str
    set_name: str
    peaks: tuple[float, ...]  # of all the `FUZZY_SETS`
    is_negated: bool = False

    def corners(self) -> tuple[float | None, ...]:
        first = FUZZY_SETS.index(self.set_name)
        return (None, *self.peaks, None)[first : first + 3]


@dataclass(frozen=True)
class Joined:
    """A branch of a fuzzy rule."""

    parts: tuple["Condition", ...]
    is_or: bool

    @property
    def column(self) -> str:
        return self.parts[0].column


Condition: TypeAlias = Range | Among | Network | Pattern | Special | Fuzzy | Joined


def leaves(conditions: Iterable[Condition]) -> Iterator[Condition]:
    for condition in conditions:
        yield from leaves(condition.parts) if isinstance(condition, Joined) else (condition,)


class HeldOut(NamedTuple):
    covered: int  # the held-out rows that the rule decides
    right: int  # those of them that have its class


@dataclass(frozen=True)
class Rule:
    conditions: tuple[Condition, ...]  # all must hold
    verdict: str
    held_out: HeldOut | None = None
    remark: str = ""
    weight: float | None = None  # of a fuzzy rule, or of breaking a rule of a profile
    then: tuple[Condition, ...] = ()  # what a profile expects where the conditions hold


@dataclass(frozen=True)
class Rulebook:
    detector: str
    rules: tuple[Rule, ...]
    benign: str
    columns: tuple[str, ...]  # all of the model's, used in a rule or not
    is_ordered: bool  # the first rule that matches decides; otherwise no two rules overlap
    held_out_rows: int = 0
    usual: Mapping[str, float] = field(default_factory=dict)  # what stands in for a missing number, if anything
    trained_on: str = ""
    how: str = ""  # how the rules decide, if in neither of those two ways
    why_not_sigma: str = ""  # set where that keeps every rule from being exported
