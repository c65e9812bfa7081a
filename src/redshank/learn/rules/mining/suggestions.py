"""Patterns that are frequent in one kind of attack and all but absent from benign rows: features worth building."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from redshank.learn.contract import Training
from redshank.learn.encoding import Encoder
from redshank.learn.rules.coverage import Coverage
from redshank.learn.rules.learner import hold_out
from redshank.learn.rules.mining.itemsets import frequent_itemsets, supports_of
from redshank.learn.rules.mining.serial import beginnings, events_of, packed, together
from redshank.learn.rules.table import Table
from redshank.learn.scorers.profile import SUGGESTION, Pattern, Profile, Sequences
from redshank.learn.scorers.rules import Term

_LEAST_ROWS, _SUPPORT = 20, 0.2  # within the attack's own rows
_MOST_BENIGN, _MOST_CLASSES = 0.001, 32


def suggestions(training: Training, encoder: Encoder, profile: Profile) -> tuple[Pattern, ...]:
    """For each kind of attack, the itemset and the episode that the most of its rows have."""
    searched, held = hold_out(training)
    table = Table.of(encoder, searched.rows, searched.codes, training.classes)
    benign, rows = (
        Sequences(each.inputs(), profile.earlier, profile.seconds) for each in (searched.only(table.codes == 0), held)
    )
    benign_coverage, sizes, found = Coverage(table.only(table.codes == 0)), table.class_sizes, []
    for code in (
        1 + np.argsort(-sizes[1:], kind="stable")[: min(np.count_nonzero(sizes[1:] >= _LEAST_ROWS), _MOST_CLASSES)]
    ):
        own, least = table.codes == code, max(_LEAST_ROWS, int(_SUPPORT * sizes[code]))
        patterns = list(_itemset(table.only(own), benign_coverage, least))
        if profile.earlier:
            attacks = Sequences(searched.only(own).inputs(), profile.earlier, profile.seconds)
            patterns += _episode(attacks, benign, events_of(table.only(own), least, common=True), least)
        for pattern in patterns:
            applies, label = pattern.applies(rows), str(training.labels[code])
            found.append(
                replace(pattern, label=label, applied=int(applies.sum()), kept=int(applies[held.codes == code].sum()))
            )
    return tuple(found)


def _itemset(attacks: Table, benign: Coverage, least: int) -> Iterator[Pattern]:
    itemsets = frequent_itemsets(attacks, least, 2, common=True)
    is_foreign = supports_of(itemsets, benign).sum(axis=1) <= _MOST_BENIGN * len(benign.table.codes)
    supports = supports_of(itemsets, Coverage(attacks)).sum(axis=1) * is_foreign
    if supports.any():
        yield Pattern(SUGGESTION, given=tuple(item.term(attacks) for item in itemsets[supports.argmax()]))


def _episode(attacks: Sequences, benign: Sequences, events: list[Term], least: int) -> Iterator[Pattern]:
    if not (starts := beginnings(attacks, events, least)):
        return
    own, others = (
        together(packed(map(rows.after, starts)), packed(map(rows.meets, events))) for rows in (attacks, benign)
    )
    supports = own * (others <= _MOST_BENIGN * benign.now.length)
    if supports.max() >= least:
        start, event = np.unravel_index(supports.argmax(), supports.shape)
        yield Pattern(SUGGESTION, starts[start], (events[event],))
