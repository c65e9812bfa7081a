"""Whether a new model is no worse than the current one, at the thresholds at which they would run."""

import math
from datetime import datetime

import polars as pl

from redshank.detect.model_edition import Edition
from redshank.learn.calibration import DEFAULT_FALSE_ALARM_RATE
from redshank.pipeline.cluster.models.catalogue import Alarms, Comparison, Round
from redshank.schema.wording import counted
from redshank.sources.labels.rules import NORMAL

_DEVIATIONS = 2  # of McNemar's statistic: without this slack, chance would ratchet the false alarms down to none
_SHARE_MISSED = 0.01  # of the attack flows that the current model finds
_FIRST_RATE = 5 * DEFAULT_FALSE_ALARM_RATE


def compare(
    examples: pl.DataFrame, cut: datetime, new: Edition, current: Edition | None, against: int | None
) -> Comparison:
    """Neither model may have been trained on flows that began after `cut`."""
    is_held_out = pl.col("start") > cut
    flows = examples.filter(is_held_out | (pl.col("label") != NORMAL))
    flows = flows.with_columns(new=new.judge(flows)["alarm"], current=(current or new).judge(flows)["alarm"])

    def by_label(some: pl.DataFrame) -> dict[str, Alarms]:
        disputed = (pl.col("new") != pl.col("current")).sum()
        counts = some.group_by("label").agg(pl.sum("new", "current"), flows=pl.len(), disputed=disputed).sort("label")
        absent = {} if current else {"current": None}
        return {row["label"]: Alarms.model_validate(row | absent) for row in counts.iter_rows(named=True)}

    held_out, earlier = by_label(flows.filter(is_held_out)), by_label(flows.filter(~is_held_out))
    benign = held_out.pop(NORMAL)
    return Comparison(against=against, since=cut, benign=benign, attacks=held_out, earlier_attacks=earlier)


def objection(comparison: Comparison) -> str | None:
    """Each kind of attack counts by itself, since a scan has a thousand flows for each of a beacon's."""
    benign = comparison.benign
    if benign.current is None:
        is_noisy = benign.new > _FIRST_RATE * benign.flows
        return f"it raises false alarms on over {_FIRST_RATE:.0%} of benign flows" if is_noisy else None
    if benign.new - benign.current > _DEVIATIONS * math.sqrt(benign.disputed) and not _is_worth_it(comparison):
        return "it raises more false alarms"
    for kind, alarms in (*comparison.attacks.items(), *comparison.earlier_attacks.items()):
        if alarms.new < (1 - _SHARE_MISSED) * (alarms.current or 0):
            return f"it finds less of the confirmed {kind}"
    return None


def _is_worth_it(comparison: Comparison) -> bool:
    """Within the promised rate, and it finds more. Otherwise a model that never raises an alarm would stay."""
    attacks = [*comparison.attacks.values(), *comparison.earlier_attacks.values()]
    promised = DEFAULT_FALSE_ALARM_RATE * comparison.benign.flows
    is_within = comparison.benign.new <= promised + _DEVIATIONS * math.sqrt(promised)
    return is_within and any(
        each.new - (each.current or 0) > _DEVIATIONS * math.sqrt(each.disputed) for each in attacks
    )


def round_lines(done: Round) -> list[str]:
    return [done.outcome, *(comparison_lines(done.comparison) if done.comparison else ())]


def comparison_lines(comparison: Comparison) -> list[str]:
    def line(flows: str, alarms: Alarms) -> str:
        rival = "" if alarms.current is None else f"; version {comparison.against}: {_share(alarms.current, alarms)}"
        return f"alarms on {counted(alarms.flows, flows)}: {_share(alarms.new, alarms)}{rival}"

    lines = [
        f"held out: flows after {comparison.since:%Y-%m-%d %H:%M:%S} UTC",
        line("held-out benign flow", comparison.benign),
        *(line(f"held-out {kind} flow", alarms) for kind, alarms in comparison.attacks.items()),
        *["detection is untested, as no confirmed attack is among them"] * (not comparison.attacks),
        *(line(f"earlier {kind} flow", alarms) for kind, alarms in comparison.earlier_attacks.items()),
    ]
    return [f"  {each}" for each in lines]


def _share(count: int, alarms: Alarms) -> str:
    return f"{count:,} ({count / max(alarms.flows, 1):.1%})"
