"""Arguments that several commands share."""

import logging
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from redshank.cli.values import assignments, comma_separated, share
from redshank.schema.errors import UsageError
from redshank.schema.wording import printable

FILE = click.Path(path_type=Path, readable=False)
FORMATS = ("text", "json", "eve", "ecs", "ocsf", "cef")
INTERRUPTED = 130  # the exit status after Ctrl-C
_Command = TypeVar("_Command", bound=Callable[..., Any])


def together(*options: Callable[[Any], Any]) -> Callable[[_Command], _Command]:
    return lambda command: reduce(lambda built, option: option(built), reversed(options), command)


def format_of(*names: str) -> Callable[[_Command], _Command]:
    return click.option(
        "--format",
        "format_name",
        type=click.Choice(names),
        default="text",
        callback=_format,
        show_default=True,
    )


def _format(context: click.Context, option: click.Parameter, name: str) -> str:
    """`-o out.json` gets JSON. Options that were left out are handled last, so the output is known by then."""
    is_given = context.get_parameter_source("format_name") is ParameterSource.COMMANDLINE
    output = context.params.get("output")
    suffix = output.suffix.lower() if isinstance(output, Path) and not is_given else None
    if suffix == ".html" and any(each.name == "report" for each in context.command.params):
        raise UsageError(f"-o writes text; for a page, use --report {output}")
    return "json" if suffix in (".json", ".jsonl") else name


def _plugins(context: click.Context, option: click.Parameter, paths: tuple[Path, ...]) -> None:
    context.meta["plugin"] = paths
    for path in paths:
        from redshank.pipeline.plugins import load_plugin

        logging.getLogger(__name__).info(printable(f"Loaded {', '.join(load_plugin(path))} from {path}"))


text_or_json = format_of("text", "json")
incident_format = format_of(*FORMATS)
config = click.option("--config", type=FILE, metavar="FILE", help="A TOML file of settings.")
host = click.option("--host", metavar="NAME", help="The name or address of the host whose system-call logs name none.")
store_location = click.option(
    "--store", "location", metavar="PATH|URL", required=True, help="A store's folder or PostgreSQL URL."
)
inputs = click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
home_net = click.option(
    "--home-net", metavar="CIDR", multiple=True, callback=comma_separated, help="Your networks; inferred if not given."
)
only = click.option(
    "--only", metavar="GROUPS", multiple=True, callback=comma_separated, help="Run only these groups or detectors."
)
cluster = click.option(
    "--cluster", metavar="ADDRESS", help="Share the work among the workers of this Dask scheduler, at tls://HOST:PORT."
)
model = click.option("--model", type=FILE, metavar="FILE", help="Also apply this model, from `redshank train`.")
plugin = click.option(
    "--plugin",
    type=FILE,
    metavar="FILE.py",
    multiple=True,
    callback=_plugins,
    expose_value=False,
    help="Run this Python file, and add the detectors that it defines.",
)
rules = click.option(
    "--rules",
    type=FILE,
    metavar="PATH",
    multiple=True,
    help="Also apply this file or folder of Sigma rules, Suricata rules or indicators. May be repeated.",
)


reading = together(
    click.option("--since", metavar="TIME", help="Leave out what is earlier, such as 2024-05-01T13:30."),
    click.option("--until", metavar="TIME", help="Leave out what is this late or later."),
    click.option("--netflow", is_flag=True, help="Read captures for the NetFlow and IPFIX datagrams in them."),
    config,
)
"""How to read the inputs. A command takes these, and `home_net`, as `**reading` and passes them to `session`."""

learning = together(
    click.option("--label", metavar="COLUMN", help="The column of class names, if it has none of the usual headings."),
    click.option(
        "--labels",
        type=FILE,
        metavar="FILE",
        multiple=True,
        help="Label traffic by a MAWILab CSV file, or one of who attacked whom and when. May be a folder.",
    ),
    click.option(
        "--features",
        type=click.Choice(["core", "pisa"]),
        help="What to learn from traffic.  [default: pisa for captures with a pisa preset, else core]",
    ),
    click.option("--normal", metavar="CLASS", help="The benign class, if it has none of the usual names."),
    click.option(
        "--classes",
        type=click.Choice(["names", "families", "binary"]),
        default="names",
        help="Learn attacks by name (the default), by KDD family, or all as one class.",
    ),
    click.option(
        "--false-alarm-rate",
        type=share,
        metavar="R",
        help="The share of benign rows that may raise an alarm, as 0.01 or 1%.",
    ),
    click.option(
        "--set", "settings", metavar="KEY=VALUE", multiple=True, callback=assignments, help="A detector's setting."
    ),
    click.option("--seed", type=click.IntRange(0), metavar="N", default=0, help="The same seed gives the same model."),
    plugin,
    config,
)
"""How to label the rows and set up a detector."""

splitting = together(
    click.option("--folds", type=click.IntRange(2), metavar="N", help="The number of splits."),
    click.option(
        "--protocol",
        type=click.Choice(("hold-out", "k-fold", "time-ordered", "unseen")),
        help="How to split the training rows; unseen leaves out one attack type at a time.  [default: hold-out]",
    ),
)
"""How to part one table into rows to train on and rows to measure on. See `chosen_protocol`."""


def chosen_protocol(asked: str | None, folds: int | None) -> str:
    if folds and asked in ("hold-out", "unseen"):
        raise UsageError(f"--folds goes with the k-fold and time-ordered protocols, not with {asked}")
    return asked or ("k-fold" if folds else "hold-out")
