"""Is the planted story the top incident, and what else is raised? `python -m benchmarks.stories`."""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import redshank
from redshank.lab.simulator import PlantedAttack, office_day

HOSTS, HOURS = 200, 24


class Trial(NamedTuple):
    stages: int
    missing: list[str]  # the kinds of the stages that the top incident does not hold
    false_incidents: list[str]
    bystanders: list[str]  # whom the story's incident blames, though they had no part in it


def judge(planted: Sequence[PlantedAttack], incidents: Sequence[redshank.Incident]) -> Trial:
    """Every incident is false but one at the top that holds some of the story: a stray piece of it counts too."""
    top = incidents[0].evidence if incidents else ()
    told = {(evidence.kind, source) for evidence in top for source in evidence.sources}
    missing = [stage.kind for stage in planted if (stage.kind, stage.source) not in told]
    titles = [incident.title for incident in incidents]
    if len(missing) == len(planted):
        return Trial(len(planted), missing, titles, [])
    bystanders = {source for _, source in told} - {stage.source for stage in planted}
    return Trial(len(planted), missing, titles[1:], sorted(bystanders))


def run(seed: int) -> Trial:
    day = office_day(seed, HOSTS, HOURS)
    with tempfile.TemporaryDirectory() as folder:
        day.write(capture := Path(folder, "day.pcap"))
        return judge(day.attacks, redshank.analyze(capture))


def describe(seed: int, trial: Trial) -> str:
    verdict = f"the top incident lacks {', '.join(trial.missing)}" if trial.missing else "the story is on top"
    if trial.bystanders:
        verdict += f"; it also blames {', '.join(trial.bystanders)}"
    return "\n".join([f"Seed {seed}: {verdict}", *(f"  false: {title}" for title in trial.false_incidents)])


def totals(trials: Sequence[Trial]) -> str:
    stages, missing = sum(trial.stages for trial in trials), sum(len(trial.missing) for trial in trials)
    days = len(trials) * HOURS / 24
    return (
        f"Stories on top: {sum(not trial.missing for trial in trials)} of {len(trials)}\n"
        f"Stages found: {stages - missing} of {stages}\n"
        f"False incidents a day: {sum(len(trial.false_incidents) for trial in trials) / days:.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.stories", description=__doc__)
    parser.add_argument("--seeds", type=int, default=20, metavar="N", help=f"how many days of {HOSTS} hosts")
    parser.add_argument("--first-seed", type=int, default=1, metavar="K")
    options = parser.parse_args()
    if options.seeds < 1 or options.first_seed < 0:
        parser.error("give at least one seed, and none below zero")
    trials = []
    for seed in range(options.first_seed, options.first_seed + options.seeds):
        trials.append(run(seed))
        print(describe(seed, trials[-1]), flush=True)
    print(f"\n{totals(trials)}")


if __name__ == "__main__":
    main()
