"""The command line: one thin file per command. Each imports the pipeline only when it runs, so help is instant."""

import gc
import logging
import os
import sys
from typing import Annotated

import typer

from redshank import __version__
from redshank.cli import analyze, demo, flows
from redshank.schema.errors import RedshankError, UsageError
from redshank.schema.wording import printable

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (analyze.analyze, flows.flows, demo.demo):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"redshank {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Turn network traffic into a short, ranked list of explained incidents."""


def main() -> None:
    gc.set_threshold(200_000)  # the imports make many objects and no garbage
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin
    logging.basicConfig(format="%(message)s")
    logging.getLogger("redshank").setLevel(logging.INFO)
    try:
        app(prog_name="redshank")
    except RedshankError as error:
        print(f"redshank: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    finally:
        gc.freeze()  # spares the interpreter a last collection, which takes a tenth of a second
