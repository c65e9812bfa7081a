"""In place of MAWI's traffic: the captures of a `truth.json`, each wholly for training or wholly for testing."""

from collections import defaultdict
from itertools import product
from pathlib import Path

import polars as pl

from redshank.features.pisa import pisa_rows
from redshank.lab.studies.pisa.material import SEED, Material, as_dataset, labelled
from redshank.lab.studies.unknown_attacks.truth import Case, read_cases
from redshank.pipeline.run import start_run
from redshank.pipeline.sampling import Reservoir
from redshank.schema.addresses import address_number
from redshank.schema.tables import conform
from redshank.schema.wording import counted, listed
from redshank.sources.formats import is_capture
from redshank.sources.labels.matching import Labels
from redshank.sources.labels.rules import NORMAL, RULES

_BENIGN_ROWS, _ATTACK_ROWS = 15_000, 500  # of one capture; attacks were 8% of the talk's rows


def stand_in_material(truth: Path) -> Material:
    kinds: dict[str, list[pl.DataFrame]] = defaultdict(list)
    left_out = []
    for case in sorted(read_cases(truth), key=lambda case: case.name):
        if not all(map(is_capture, start_run(case.files).inputs)):
            continue
        if (kind := _kind(case)) and len(rows := _rows(case)) and kind in rows["label"]:
            kinds[kind].append(rows)
        else:
            left_out.append(case.name)
    lone = sorted(kind for kind, captures in kinds.items() if len(captures) < 2)
    train, test = ([rows for kind in kinds if kind not in lone for rows in kinds[kind][first::2]] for first in (0, 1))
    protocol = (
        "A STAND-IN: no MAWI traffic was found, so our figures cannot be compared with the published ones. Train on "
        f"{counted(len(train), 'capture')} of {truth.name}, and test on {len(test)} others."
    )
    differences = [
        "These are short captures of small networks and laboratories, most with one attack and little else. They are "
        "no backbone link, and the classes are theirs, not MAWILab's 12.",
        "The captures of each class go in turn, by name, to training and to testing. One laboratory or tool may be on "
        "both sides.",
        f"At most {_BENIGN_ROWS:,} rows are drawn at random from a benign capture, and {_ATTACK_ROWS} from any other. "
        "All traffic between an attack's sources and targets has its class.",
        *([f"Classes left out, having only one capture: {listed(lone, most=12)}."] if lone else []),
        *([f"Captures left out, having no one kind of attack in IP: {listed(left_out, most=12)}."] if left_out else []),
    ]
    return Material(as_dataset("training", train), as_dataset("testing", test), protocol, differences)


def _kind(case: Case) -> str | None:
    """The list has no times, so two kinds of attack in one capture cannot be told apart."""
    kinds = {NORMAL} if case.benign else {attack.kind for attack in case.attacks}
    return kinds.pop() if len(kinds) == 1 else None


def _rows(case: Case) -> pl.DataFrame:
    run, sample = start_run(case.files), Reservoir(_BENIGN_ROWS if case.benign else _ATTACK_ROWS, SEED)
    for rows in pisa_rows(run.batches(bins="only")):
        sample.add(rows)
    return labelled(sample.rows(), Labels([], _rules(case)), run)


def _rules(case: Case) -> pl.DataFrame:
    """An attack that names no source, or no target, is from or on anyone. A MAC address matches nothing."""
    rows = [
        (*pair, attack.kind)
        for attack in case.attacks
        for pair in product(*(_addresses(side) if side else [None] for side in (attack.sources, attack.targets)))
    ]
    rules = pl.DataFrame(rows, {name: RULES[name] for name in ("src_ip", "dst_ip", "label")}, orient="row")
    return conform(rules.with_columns(src_host_bits=0, dst_host_bits=0, both_ways=True), RULES)


def _addresses(texts: tuple[str, ...]) -> list[int | None]:
    return [number for number in map(address_number, texts) if number is not None]
