"""A model's rules in the data's own units, as they are printed and exported."""

from collections.abc import Mapping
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


Condition: TypeAlias = Range | Among | Network | Pattern | Special


class HeldOut(NamedTuple):
    covered: int  # the held-out rows that the rule decides
    right: int  # those of them that have its class


@dataclass(frozen=True)
class Rule:
    conditions: tuple[Condition, ...]  # all must hold
    verdict: str
    held_out: HeldOut | None = None
    remark: str = ""  # such as a weight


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
