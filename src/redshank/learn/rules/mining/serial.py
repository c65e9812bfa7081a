"""Frequent serial episodes (Mannila, Toivonen and Verkamo 1997), in the window that ends at each flow of a host."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from redshank.learn.rules.mining.choosing import Demands, most_telling
from redshank.learn.rules.mining.itemsets import frequent_items
from redshank.learn.rules.table import Table
from redshank.learn.scorers.profile import PRECURSOR, SUCCESSOR, Pattern, Sequences, contradicts
from redshank.learn.scorers.rules import Term

_MOST_EVENTS, _MOST_CANDIDATES, _MOST_EPISODES = 64, 4000, 32


def events_of(table: Table, least: int, common: bool = False) -> list[Term]:
    return [item.term(table) for item in frequent_items(table, least, common)[:_MOST_EVENTS]]


def beginnings(rows: Sequences, events: list[Term], least: int) -> list[tuple[Term, ...]]:
    """The frequent episodes of one and of two events. Only these can begin a frequent episode."""
    singles = [event for event in events if np.count_nonzero(rows.after((event,))) >= least]
    pairs = [pair for pair in product(singles, repeat=2) if np.count_nonzero(rows.after(pair)) >= least]
    return [*((event,) for event in singles), *pairs]


def packed(lines: Iterator[np.ndarray]) -> np.ndarray:
    """Lines of truth values, as lines of 64-bit words."""
    bits = np.array([np.packbits(line) for line in lines])
    return np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8))).view(np.uint64)


def together(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """For each pair of packed lines, the rows in both."""
    return np.column_stack([np.bitwise_count(these & line).sum(axis=1, dtype=np.int64) for line in those])


def episodes(rows: Sequences, table: Table, demands: Demands, random: np.random.Generator) -> list[Pattern]:
    """Rules that say what follows an episode, or what precedes an event. A probe is a flow given another's past."""
    events = events_of(table, demands.rows)
    if not (starts := beginnings(rows, events, demands.rows)):
        return []
    other = random.permutation(len(table.codes))
    candidates = [
        each for kind in (SUCCESSOR, PRECURSOR) for each in _rules(kind, rows, starts, events, other, demands)
    ]
    if not candidates:
        return []
    patterns, caught, breaches = zip(*candidates, strict=True)
    chosen = most_telling(np.array(caught).view(np.uint8), np.array(breaches) / len(other), _MOST_EPISODES)
    return [patterns[at] for at in chosen]


def _rules(
    kind: str, rows: Sequences, starts: list[tuple[Term, ...]], events: list[Term], other: np.ndarray, demands: Demands
) -> Iterator[tuple[Pattern, np.ndarray, int]]:
    """Each confident rule, with the probes and the number of real rows that break it."""
    if kind == SUCCESSOR:
        pasts = packed(rows.after(start, directly=True) for start in starts)
        presents = [contradicts(rows, event) for event in events]
        applied = np.bitwise_count(pasts).sum(axis=1, dtype=np.int64)[:, None]
    else:
        pasts = packed(~rows.after(start) & rows.has_past for start in starts)
        presents = [rows.meets(event) for event in events]
        applied = np.array([[np.count_nonzero(line & rows.has_past) for line in presents]])
    probes = packed(line[other] for line in presents)
    breaches = together(pasts, packed(iter(presents)))
    holds = (applied - breaches >= demands.rows) & (breaches <= (1 - demands.confidence) * applied)
    worth = np.where(holds, together(pasts, probes) - breaches, 0)
    best = np.argsort(-worth, axis=None, kind="stable")[: min(np.count_nonzero(worth > 0), _MOST_CANDIDATES)]
    for start, event in zip(*np.unravel_index(np.sort(best), worth.shape), strict=True):
        given, expected = ((), events[event]) if kind == SUCCESSOR else ((events[event],), None)
        yield Pattern(kind, starts[start], given, expected), pasts[start] & probes[event], breaches[start, event]
