"""`redshank learner`."""

import re
from pathlib import Path

import click

from redshank.cli import live_options
from redshank.cli.options import FILE

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def _seconds(_context: click.Context, _option: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"([1-9][0-9]{0,4})([smhd])", text)):
        raise click.BadParameter("give a whole number and its unit, such as 30m, 24h or 7d")
    return int(found[1]) * _SECONDS[found[2]]


@click.command()
@click.option("--store", metavar="PATH|URL", required=True, help="The store whose flows and verdicts it learns from.")
@live_options.access
@click.option("--every", metavar="TIME", callback=_seconds, help="From one round to the next.  [default: 24h]")
@click.option("--once", is_flag=True, help="Do one round, and end.")
@click.option("--detector", metavar="NAME", default="auto", show_default=True, help="One of `redshank detectors`.")
@click.option("--config", type=FILE, metavar="FILE", help="The engine's settings, if they name the store's folder.")
def learner(
    store: str,
    broker: str | None,
    credential: Path | None,
    every: int | None,
    once: bool,
    detector: str,
    config: Path | None,
) -> None:
    """Retrain from stored flows and verdicts, and publish each model that is no worse than the current one."""
    if once and every:
        raise click.UsageError("give --every or --once, not both")

    from redshank.pipeline.cluster.broker.access import find_access
    from redshank.pipeline.cluster.models.learner import Learner
    from redshank.pipeline.run import chosen_settings
    from redshank.pipeline.training import configure

    configure(detector, None, {}, 0)
    chosen = Learner(store, chosen_settings(config=config).store, find_access(broker, credential), detector)
    if once:
        chosen.learn()
    else:
        chosen.keep_learning(every or _SECONDS["d"])
