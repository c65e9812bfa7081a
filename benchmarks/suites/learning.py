"""Everything that learns from a table or scores one, on made-up tables of growing size."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from redshank.learn.model_file import save_model

from .. import tools
from ..growth import Growth
from ..inputs import kept
from ..learning_inputs import Shape
from ..measure import Command

_SIZES = ["Tiny", "Usual", "Ten times"]
_USUAL = [Shape(rows) for rows in (300, 20_000, 200_000)]
_AWKWARD = {
    "100 and 1,000 columns of numbers": [Shape(2_000, numbers) for numbers in (100, 1_000)],
    "4 and 40 columns of text, each with over a thousand values": [
        Shape(3_000, 10, texts, 50_000) for texts in (4, 40)
    ],
    "300,000 and 3 million rows of 8 columns": [Shape(rows, 7, 1) for rows in (300_000, 3_000_000)],
}
_IN_PYTHON = "import sys, polars, redshank; print(redshank.load_model(sys.argv[1]).score(polars.read_csv(sys.argv[2])))"


def tables(folder: Path) -> Iterator[Growth]:
    from ..detectors import print_tables

    jobs = list(zip(*(_commands(shape, folder) for shape in _USUAL), strict=True))
    title = "Learning: commands on 300, 20,000 and 200,000 rows of 30 columns"
    yield Growth(title, _SIZES, jobs, [shape.file(folder) for shape in _USUAL])
    for title, shapes in _AWKWARD.items():
        jobs = [[_train(shape, folder) for shape in shapes], [_score(shape, folder, "parquet") for shape in shapes]]
        yield Growth(f"Learning: {title}", _SIZES[1:], jobs, [shape.file(folder) for shape in shapes])
    print_tables(folder)


def _commands(shape: Shape, folder: Path) -> Iterator[Command]:
    table = shape.file(folder)
    yield _train(shape, folder)
    yield from (_score(shape, folder, suffix) for suffix in ("parquet", "csv", "jsonl"))
    in_python: list[str | Path] = [sys.executable, "-c", _IN_PYTHON, _model(shape, folder, "auto"), table]
    yield Command("redshank", "`redshank.load_model(...).score`", in_python)
    yield tools.redshank("`evaluate`", "evaluate", "--train", table, "--detector", "auto")
    yield tools.redshank("`tune`, three trees", "tune", table, "--detector", "decision-tree", "--trials", "3")
    yield tools.redshank("`rules show`, a tree", "rules", "show", _model(shape, folder, "decision-tree"))


def _train(shape: Shape, folder: Path) -> Command:
    return tools.redshank("`train`", "train", shape.file(folder), "-o", "model", output="model")


def _score(shape: Shape, folder: Path, suffix: str) -> Command:
    name, model = f"scores.{suffix}", _model(shape, folder, "auto")
    return tools.redshank(f"`score -o {name}`", "score", model, shape.file(folder), "-o", name, output=name)


def _model(shape: Shape, folder: Path, detector: str) -> Path:
    table = shape.file(folder)
    return kept(table.with_suffix(f".{detector}"), partial(_write_model, table, detector))


def _write_model(table: Path, detector: str, path: Path) -> None:
    from redshank.pipeline.training import train_model
    from redshank.sources.tables import read_dataset

    save_model(train_model(read_dataset([table]), detector), path)
