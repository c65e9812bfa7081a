"""`redshank rules`."""

import sys
from pathlib import Path
from typing import Any

import click

from redshank.cli import options
from redshank.cli.options import FILE
from redshank.schema.errors import FileError, UsageError

_FORMATS = {".yml": "sigma", ".yaml": "sigma", ".json": "json", ".jsonl": "json"}


@click.group()
def rules() -> None:
    """Check files of rules; read a model's rules, and export them."""


@rules.command()
@click.argument("model_file", metavar="MODEL", type=FILE)
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["text", "json", "sigma"]),
    help="JSON is one object a line.  [default: sigma for a .yml or .yaml file, json for .json or .jsonl, else text]",
)
@click.option("-o", "--output", type=FILE, metavar="FILE", help="Write to this file.")
def show(model_file: Path, format_name: str | None, output: Path | None) -> None:
    """Print a model's rules in the data's own units, each with its coverage and precision on held-out rows."""
    from redshank.pipeline.rulebooks import load_rulebook
    from redshank.respond.rules.json_lines import json_lines
    from redshank.respond.rules.text import text_lines
    from redshank.respond.text_output import text_output

    if output and output.resolve() == model_file.resolve():
        raise UsageError(f"{output}: this run already reads that file")
    book, format_name = load_rulebook(model_file), format_name or _FORMATS.get(output.suffix.lower() if output else "")
    if format_name != "sigma":
        with text_output(output) as stream:
            stream.writelines(f"{line}\n" for line in (json_lines if format_name == "json" else text_lines)(book))
        return
    from redshank.respond.rules.sigma import export, summary_lines, write_sigma

    exported = export(book)
    if exported.documents:
        with text_output(output) as stream:
            write_sigma(exported, stream)
    print(*summary_lines(exported, book), sep="\n", file=sys.stderr)
    if not exported.documents:
        raise FileError(model_file, "none of its rules can be expressed in Sigma, so nothing was written")


@rules.command()
@click.argument("path", type=FILE)
@click.argument("inputs", metavar="[INPUT]...", nargs=-1)
@options.text_or_json
@options.home_net
@options.reading
def check(path: Path, inputs: tuple[str, ...], format_name: str, **reading: Any) -> None:
    """Name each rule in a file or folder that cannot be used, and exit with 1 if there is one.

    With INPUTs, also show what each rule matches in that traffic, and which rules never match.
    """
    from redshank.cli.progress import showing_progress
    from redshank.cli.session import session
    from redshank.detect.rules.loading import find_rules, read_rules
    from redshank.pipeline.backtesting import backtest
    from redshank.respond.rules.checks import check_json, check_text
    from redshank.respond.text_output import text_output

    loaded, tried = read_rules(find_rules([path])), []
    if inputs and loaded.sets:
        with session(inputs, [], **reading) as run, showing_progress(run.ledger):
            tried = backtest(loaded, run)
    with text_output(None) as stream:
        stream.writelines(f"{line}\n" for line in (check_json if format_name == "json" else check_text)(loaded, tried))
    sys.exit(bool(loaded.unusable or not loaded.sets))
