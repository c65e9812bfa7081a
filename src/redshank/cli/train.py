"""`redshank train`."""

import json
import signal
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


def _settings(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, object]:
    """A value is JSON, such as 10, true or [64, 32], or else plain text."""
    settings = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"{pair!r} is not of the form KEY=VALUE")
        try:
            value = json.loads(text)
        except ValueError:
            value = text
        settings[key.strip().replace("-", "_")] = value
    return settings


@click.command()
@options.inputs
@click.option("-o", "--output", type=FILE, metavar="MODEL", required=True, help="The model file to write.")
@click.option("--detector", metavar="NAME", default="auto", show_default=True, help="One of `redshank detectors`.")
@click.option("--label", metavar="COLUMN", help="The column of class names, if it has none of the usual headings.")
@click.option("--normal", metavar="CLASS", help="The benign class, if it has none of the usual names.")
@click.option(
    "--classes",
    type=click.Choice(["names", "families", "binary"]),
    default="names",
    help="Learn attacks by name (the default), by KDD family, or all as one class.",
)
@click.option("--false-alarm-rate", type=float, metavar="R", help="The share of benign rows that may raise an alarm.")
@click.option("--set", "settings", metavar="KEY=VALUE", multiple=True, callback=_settings, help="A detector's setting.")
@click.option("--seed", type=click.IntRange(0), metavar="N", default=0, help="The same seed gives the same model.")
@click.option("--config", type=FILE, metavar="FILE", help="A TOML file of settings, for reading traffic.")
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
    from redshank.cli.progress import showing_progress
    from redshank.cli.session import session
    from redshank.learn.model_file import save_model
    from redshank.pipeline.datasets import load_dataset, regroup
    from redshank.pipeline.training import configure, train_model
    from redshank.respond.training import dataset_lines, model_lines

    configure(**learning)
    with session(inputs, [output], config=config) as run, showing_progress(run.ledger):
        dataset = regroup(load_dataset(run, label, normal), classes)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)  # nothing is written yet, and a fit cannot be cut short
    began = time.perf_counter()
    print(*dataset_lines(dataset), sep="\n", file=sys.stderr)
    model = train_model(dataset, **learning)
    save_model(model, output)
    done = f"Trained {learning['detector']} in {duration(time.perf_counter() - began)} and wrote {output}"
    print(*model_lines(model.about), printable(done), sep="\n", file=sys.stderr)
