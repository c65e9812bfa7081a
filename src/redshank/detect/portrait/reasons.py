"""Why the baseline did or did not flag a host, in words."""

from collections.abc import Iterator

from redshank.detect.portrait.habits import Habits
from redshank.detect.portrait.standing import Standing
from redshank.schema.portrait import Approach
from redshank.schema.settings import Settings
from redshank.schema.wording import counted, duration, listed, quantity

_SET_BY = {
    "own past": "going by its own past",
    "hosts like it": "going by hosts like it",
    "ordinary limit": "as for any host",
}


def reasons(habits: Habits, standing: Standing | None, is_home: bool, settings: Settings) -> Iterator[str]:
    """There is no standing where the baseline did not run."""
    for rule, covered in habits.allowed.items():
        if covered:
            share = "all" if covered == habits.flows else f"{covered:,}"
            kinds = f", for {listed(rule.kind)}" if rule.kind else ""
            why = f" ({rule.reason})" if rule.reason else ""
            yield f"An allow rule{why} covers {share} of its {counted(habits.flows, 'flow')}{kinds}."
    if standing and standing.nearest:
        yield _nearest(standing.nearest)
    elif unjudged := _unjudged(habits, standing, is_home, settings):
        yield unjudged
    if standing and standing.settled:
        lasted = duration(3600 * settings.baseline.settling_hours)
        yield f"A change has lasted over {lasted} since it was reported, and has settled: {_figure(standing.settled)}."


def _unjudged(habits: Habits, standing: Standing | None, is_home: bool, settings: Settings) -> str | None:
    if not standing:
        return "The baseline was not among the chosen detectors, so it has no profile."
    if not standing.role:
        if not is_home:
            return "It is outside the home network, so it has no profile; --home-net sets that network."
        if not habits.flows:
            return "The input has no flows of it, so it has no profile."
        if any(habits.allowed.values()):
            return "That leaves nothing to make a profile from."
        if standing.profiles.hosts.refused:
            return "The baseline was full, so it has no profile; baseline.max_hosts sets the ceiling."
        return "It never opened or answered a flow as a host of the home network, so it has no profile."
    if not standing.profiles.learnt_at:
        needed = duration(3600 * settings.baseline.learning_hours)
        return f"The input is too short: the baseline needs {needed} of traffic before it judges any host."
    return "The baseline has no score for it: it was not active once there was enough to judge it by."


def _nearest(approach: Approach) -> str:
    usual = _amount(approach.usual, approach.unit)
    if approach.set_by:
        text = f"{_figure(approach)}. Up to {usual} is ordinary, {_SET_BY[approach.set_by]}"
    else:
        text = f"{_figure(approach)}. For {approach.method}, {usual} is usual"
    if approach.limit:
        text += f", and the threshold is {_amount(approach.limit, approach.unit)}"
    else:
        text += f", and the score is {approach.ratio:.0%} of the threshold"
    return f"{'Furthest past' if approach.ratio >= 1 else 'Nearest to'} the baseline's threshold: {text}."


def _figure(approach: Approach) -> str:
    seen = _amount(approach.seen, approach.unit)
    return f"{approach.metric}, {seen} in the {approach.window} from {approach.start:%Y-%m-%d %H:%M}"


def _amount(value: float, unit: str) -> str:
    """The metric's label names what is counted."""
    return quantity(value, unit) if unit in ("B", "s") else quantity(round(value) if value >= 10 else round(value, 1))
