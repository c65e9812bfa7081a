"""The study of spliced attacks, as text."""

from collections.abc import Iterator

from redshank.respond.evaluation.phrases import Cell, figure
from redshank.respond.evaluation.tables import Table
from redshank.schema.evaluation import Count, NetworkResults, OperatingPoint, SplicingStudy
from redshank.schema.wording import listed


def tables(results: NetworkResults) -> list[Table]:
    role, default = f"{results.role.capitalize()} networks", results.models[0]
    own = [[Cell(each.model), *_own_cells(each.own)] for each in results.models if each.own]
    curves = [[Cell(each.model), *map(_curve_cell, each.curve)] for each in results.models]
    limits = [f"{point.most_false_per_day:g} a day" for point in default.curve]
    kinds = [
        [Cell(kind), Cell(f"{count.hits} of {count.trials}"), figure(count.rate)]
        for kind, count in results.by_kind.items()
    ]
    networks = f"{listed(results.networks, most=len(results.networks))}; {results.days:.1f} days"
    return [
        Table(
            f"{role} ({networks}): at each model's own threshold",
            ["", "attacks found", "decoys flagged", "false a day"],
            own,
        ),
        Table(f"{role}: attacks found / decoys flagged, by the most false incidents allowed", ["", *limits], curves),
        Table(f"{role}: {default.model} at its own threshold, by kind of attack", ["", "found", "rate"], kinds),
    ]


def ending(study: SplicingStudy) -> list[str]:
    marked = {each.name: each.harmless for results in study.results for each in results.splices if each.harmless}
    return [
        *(line for results in study.results for line in _verdict(results)),
        *(f"Left out: {each.name}: {each.reason}." for each in study.left_out),
        *(f"The decoy {name} holds a real but harmless {listed(kinds)}." for name, kinds in marked.items()),
        *study.notes,
    ]


def _own_cells(point: OperatingPoint) -> list[Cell]:
    return [figure(point.attacks_found.rate), figure(point.decoys_flagged.rate), Cell(f"{point.false_per_day:.2f}")]


def _curve_cell(point: OperatingPoint) -> Cell:
    return Cell(f"{_percent(point.attacks_found)} / {_percent(point.decoys_flagged):>4}")


def _percent(count: Count) -> str:
    return f"{count.hits / count.trials:.0%}" if count.trials else "-"


def _verdict(results: NetworkResults) -> Iterator[str]:
    default, versus = results.models[0], results.comparison
    attacks = sum(count.trials for count in results.by_kind.values())
    yield (
        f"{results.role.capitalize()} networks, with false incidents held to {versus.most_false_per_day:g} a day: "
        f"{default.model} misses {versus.default_misses} of {attacks} attacks, and the better plain method, "
        f"{versus.plain_method}, misses {versus.plain_misses}."
    )
    yield f"At its own threshold, {default.model} misses {versus.default_misses_at_own_threshold}."
