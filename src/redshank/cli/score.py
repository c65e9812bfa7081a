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
@options.config
def score(model_file: Path, inputs: tuple[str, ...], output: Path, config: Path | None) -> None:
    """Write a model's score, alarm and class for each row, flow or trace of the inputs."""
    from redshank.cli.progress import showing_progress
    from redshank.cli.session import session
    from redshank.learn.model_file import load_model
    from redshank.learn.traces.model import NORMAL, TraceModel
    from redshank.pipeline.scoring import write_scores
    from redshank.pipeline.trace_training import write_trace_scores
    from redshank.respond.training import score_line

    model = load_model(model_file)
    with session(inputs, [output], [model_file], config=config) as run, showing_progress(run.ledger):
        if isinstance(model, TraceModel):
            line = score_line(write_trace_scores(model, run, output), NORMAL, "trace")
        else:
            line = score_line(write_scores(model, run, output), model.classes[0])
    print(line, file=sys.stderr)
