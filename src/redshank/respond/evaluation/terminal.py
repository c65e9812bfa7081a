"""Evaluations and studies as tables for people."""

from collections.abc import Iterable, Iterator
from typing import TextIO

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from redshank.respond.evaluation import phrases, splicing, tables, tuning
from redshank.respond.evaluation.phrases import Cell
from redshank.respond.evaluation.tables import Table
from redshank.schema.evaluation import Evaluation, Reproduction, SplicingStudy
from redshank.schema.tuning import Tuning
from redshank.schema.wording import printable

_UNLIMITED = 10_000


def print_evaluation(evaluation: Evaluation, stream: TextIO) -> None:
    matrices = [tables.confusion(result) for result in evaluation.results if not result.baseline]
    shown = [tables.metrics(evaluation), *tables.classes(evaluation), *matrices]
    _print(stream, [evaluation.data, phrases.protocol(evaluation)], shown, phrases.notes(evaluation))


def print_reproduction(reproduction: Reproduction, stream: TextIO) -> None:
    heading = [f"{reproduction.study}: {reproduction.source}", reproduction.protocol]
    ending = ["Where our protocol differs:", *(f"- {difference}" for difference in reproduction.differences)]
    _print(stream, heading, tables.figures(reproduction), ending)


def print_splicing(study: SplicingStudy, stream: TextIO) -> None:
    shown = [table for results in study.results for table in splicing.tables(results)]
    _print(stream, [f"{study.study}: {study.protocol}"], shown, splicing.ending(study))


def print_tuning(found: Tuning, stream: TextIO) -> None:
    _print(stream, [found.data, phrases.protocol(found, "held-out row")], [tuning.table(found)], tuning.ending(found))
    print(printable(found.command), file=stream)  # never wrapped, so that it can be pasted


def _print(stream: TextIO, heading: list[str], shown: Iterable[Table], ending: Iterable[str]) -> None:
    console = Console(file=stream, highlight=False, width=None if stream.isatty() else _UNLIMITED)
    with console.capture() as capture:
        console.print(_lines(heading))
        for table in shown:
            for number, part in enumerate(_fitted(table, console)):
                console.print(Text(f"\n{table.title}{', continued' * bool(number)}", "bold"))
                console.print(part)
        console.print(_lines(["", *ending]))
    stream.writelines(f"{line.rstrip()}\n" for line in capture.get().splitlines())


def _lines(lines: list[str]) -> Text:
    return Text("\n".join(map(printable, lines)))


def _fitted(table: Table, console: Console) -> Iterator[rich.table.Table]:
    """On a narrow terminal the intervals go beneath their figures, and then the last columns into another table."""

    def fits(grid: rich.table.Table) -> bool:
        return console.measure(grid, options=console.options.update_width(_UNLIMITED)).maximum <= console.width

    if fits(beside := _laid_out(table, " ")):
        yield beside
        return
    first, count = 1, len(table.headings)
    for end in range(2, count + 1):
        if end == count or not fits(_laid_out(_columns(table, first, end + 1), "\n")):
            yield _laid_out(_columns(table, first, end), "\n")
            first = end


def _columns(table: Table, first: int, end: int) -> Table:
    headings = [table.headings[0], *table.headings[first:end]]
    return Table(table.title, headings, [[row[0], *row[first:end]] for row in table.rows])


def _laid_out(table: Table, gap: str) -> rich.table.Table:
    grid = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, heading in enumerate(table.headings):
        grid.add_column(Text(printable(heading)), justify="right" if index else "left", overflow="fold")
    widths = [max(len(cell.interval) for cell in column) for column in zip(*table.rows, strict=True)]
    for row in table.rows:
        grid.add_row(*(_text(cell, gap, width) for cell, width in zip(row, widths, strict=True)))
    return grid


def _text(cell: Cell, gap: str, width: int) -> Text:
    """Intervals are padded to one width, so that the figures line up."""
    if gap == "\n" or not width:
        return Text.assemble(printable(cell.text), (gap + cell.interval if cell.interval else "", "dim"))
    interval = f"({cell.interval})" if cell.interval else ""
    return Text.assemble(printable(cell.text), (f" {interval:<{width + 2}}", "dim"), justify="right", no_wrap=True)
