"""`redshank score`."""

import sys
from pathlib import Path

import click

from redshank.cli import options
from redshank.cli.options import FILE


@click.command()
@click.argument("model_file", metavar="MODEL", type=FILE)
@options.inputs
@click.option("-o", "--output", type=FILE, metavar="FILE", required=True, help="A .parquet, .csv or .jsonl file.")
@click.option("--config", type=FILE, metavar="FILE", help="A TOML file of settings, for reading traffic.")
def score(model_file: Path, inputs: tuple[str, ...], output: Path, config: Path | None) -> None:
    """Write a model's score, alarm and class for each row or flow of the inputs."""
    from redshank.cli.progress import showing_progress
    from redshank.cli.session import session
    from redshank.learn.model_file import load_model
    from redshank.pipeline.scoring import write_scores
    from redshank.respond.training import score_line

    model = load_model(model_file)
    with session(inputs, [output], [model_file], config=config) as run, showing_progress(run.ledger):
        predicted = write_scores(model, run, output)
    print(score_line(predicted, model.classes[0]), file=sys.stderr)
