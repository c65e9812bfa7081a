"""`redshank train`."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from redshank.cli import options
from redshank.cli.options import FILE
from redshank.schema.wording import duration, printable

if TYPE_CHECKING:
    from redshank.pipeline.datasets import Classes


@click.command()
@options.inputs
@click.option("-o", "--output", type=FILE, metavar="MODEL", required=True, help="The model file to write.")
@click.option("--detector", metavar="NAME", default="auto", show_default=True, help="One of `redshank detectors`.")
@options.learning
def train(
    inputs: tuple[str, ...],
    output: Path,
    label: str | None,
    normal: str | None,
    classes: "Classes",
    config: Path | None,
    **learning: Any,
) -> None:
    """Train a detector on tables, captures or flow logs, with or without labels."""
    from redshank.cli.learning import read_for_learning
    from redshank.learn.model_file import save_model
    from redshank.pipeline.training import configure, train_model
    from redshank.respond.training import model_lines

    configure(**learning)
    dataset = read_for_learning(inputs, [output], label, normal, config, classes)
    began = time.perf_counter()
    model = train_model(dataset, **learning)
    save_model(model, output)
    done = f"Trained {learning['detector']} in {duration(time.perf_counter() - began)} and wrote {output}"
    print(*model_lines(model.about), printable(done), sep="\n", file=sys.stderr)
