"""Hofmeyr and Forrest's life cycle: immature, mature, activated, and then remembered or dead."""

import numpy as np

from redshank.native.jit import Array, helper, inlined, kernel

BITS = 49
MASK = (1 << BITS) - 1
NAIVE, ACTIVATED, MEMORY = range(3)
STAGE, SINCE, MATCHES, MATCHED, TISSUE = COLUMNS = range(5)
"""Of a detector: its stage and when that began; its count of matches, when it last rose, and for which tissue."""


@inlined
def has_run(receptor: int, triple: int, run: int) -> bool:
    """Whether the two agree on 8 to 32 contiguous bits."""
    same = ~(receptor ^ triple) & MASK
    same &= same >> 1
    same &= same >> 2
    same &= same >> 4
    same &= same >> min(run - 8, 8)
    same &= same >> max(run - 16, 0)
    return same != 0


@helper
def _replace(receptors: Array, cells: Array, index: int, now: int) -> None:
    """The successor's bits are a hash of the dead one's (SplitMix64), so there is no generator to save."""
    bits = np.uint64(receptors[index]) + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    receptors[index] = np.int64(bits >> np.uint64(64 - BITS))
    for column in range(cells.shape[1]):
        cells[index, column] = 0
    cells[index, SINCE] = now


@kernel
def replace(receptors: Array, cells: Array, dead: Array, now: int) -> None:
    for index in dead:
        _replace(receptors, cells, index, now)


@kernel
def mark_matches(receptors: Array, triples: Array, run: int, marks: Array) -> None:
    for triple in triples:
        for index in range(len(receptors)):
            marks[index] |= has_run(receptors[index], triple, run)


@inlined
def _excite(cells: Array, index: int, tissue: int, now: int, decay: int) -> int:
    """A match from another tissue counts against the total, so the host that is named did most of the matching."""
    matches = max(cells[index, MATCHES] - (now // decay - cells[index, MATCHED] // decay), 0)
    if matches == 0:
        cells[index, TISSUE] = tissue
    cells[index, MATCHES] = matches + (1 if cells[index, TISSUE] == tissue else -1)
    cells[index, MATCHED] = now
    return cells[index, MATCHES] if cells[index, TISSUE] == tissue else 0


@kernel
def expose(receptors: Array, cells: Array, seen: Array, rules: tuple[int, ...], hits: Array, alarms: Array) -> None:
    """`seen` has a triple, a tissue and a time for each connection. `alarms` gets the stage of what it activated."""
    run, threshold, memory_threshold, tolerisation, patience, lifetime, decay = rules
    words = hits.view(np.uint64)
    for row in range(len(seen)):
        triple, tissue, now = seen[row, 0], seen[row, 1], seen[row, 2]
        for index in range(len(receptors)):  # free of branches, so that it is vectorised
            hits[index] = has_run(receptors[index], triple, run)
        for word in range(len(words)):
            if not words[word]:
                continue
            for index in range(8 * word, 8 * word + 8):
                if not hits[index]:
                    continue
                stage, age = cells[index, STAGE], now - cells[index, SINCE]
                is_young_or_old = stage == NAIVE and not tolerisation <= age < tolerisation + lifetime
                if is_young_or_old or (stage == ACTIVATED and age >= patience):
                    _replace(receptors, cells, index, now)
                elif _excite(cells, index, tissue, now, decay) >= (memory_threshold if stage == MEMORY else threshold):
                    cells[index, MATCHES] = 0
                    if stage == NAIVE:
                        cells[index, STAGE], cells[index, SINCE] = ACTIVATED, now
                    alarms[row] = max(alarms[row], cells[index, STAGE])
