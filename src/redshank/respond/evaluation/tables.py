"""The tables of an evaluation, as text."""

from typing import NamedTuple

from redshank.respond.evaluation.phrases import METRICS, STUDY_METRICS, Cell, figure, number
from redshank.schema.evaluation import Evaluation, Reproduction, Result
from redshank.schema.wording import duration

_WIDEST_MATRIX = 8
_MOST_MISTAKES = 10


class Table(NamedTuple):
    """The first column names the rows."""

    title: str
    headings: list[str]
    rows: list[list[Cell]]


def metrics(evaluation: Evaluation) -> Table:
    results = evaluation.results
    rows = [[Cell(name), *(figure(each.metrics[key], key) for each in results)] for key, name in METRICS.items()]
    rows.append([Cell("Training time"), *(Cell(duration(each.train_seconds)) for each in results)])
    rows.append([Cell("Scoring time"), *(Cell(duration(each.score_seconds)) for each in results)])
    return Table("Metrics", ["", *(each.detector for each in results)], rows)


def classes(evaluation: Evaluation) -> list[Table]:
    """Recall is left out where it says nothing new: with one attack class, or where none can be known by name."""
    tables = [_by_class(evaluation, "Rows that raised an alarm, by class", "alarm_rate")]
    if len(evaluation.results[0].classes) > 2 and evaluation.protocol != "unseen":
        tables.append(_by_class(evaluation, "Recall: rows given their own class", "recall"))
    return tables


def _by_class(evaluation: Evaluation, title: str, measure: str) -> Table:
    results = evaluation.results
    rows = [
        [Cell(name), Cell(f"{found.rows:,}"), *(figure(getattr(each.classes[name], measure)) for each in results)]
        for name, found in results[0].classes.items()
    ]
    return Table(title, ["", "rows", *(each.detector for each in results)], rows)


def predicted_classes(result: Result) -> list[str]:
    """The columns of the confusion matrix that are not empty."""
    rows = result.confusion.values()
    return [name for name in next(iter(rows)) if any(row[name] for row in rows)]


def confusion(result: Result) -> Table:
    """The matrix, or where that is too wide to read, its largest mistakes."""
    columns = predicted_classes(result)
    if len(columns) <= _WIDEST_MATRIX:
        rows = [[Cell(true), *(Cell(f"{row[name]:,}") for name in columns)] for true, row in result.confusion.items()]
        return Table(f"Confusion matrix of {result.detector}", ["true \\ predicted", *columns], rows)
    cells = [(n, true, name) for true, row in result.confusion.items() for name, n in row.items() if n and name != true]
    rows = [[Cell(true), Cell(name), Cell(f"{n:,}")] for n, true, name in sorted(cells, reverse=True)[:_MOST_MISTAKES]]
    return Table(f"Commonest confusions of {result.detector}", ["true", "predicted", "rows"], rows)


def figures(reproduction: Reproduction) -> list[Table]:
    tables: dict[str, Table] = {}
    for each in reproduction.figures:
        table = tables.setdefault(each.setting, Table(each.setting, ["", "ours", "published"], []))
        name = Cell(f"{each.detector}: {STUDY_METRICS[each.metric].lower()}")
        table.rows.append([name, figure(each.ours, each.metric), Cell(number(each.published, each.metric))])
    return list(tables.values())
