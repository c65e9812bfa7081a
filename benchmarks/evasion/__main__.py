"""Prints, for each attack and disguise, the last level at which it is still an incident, and still a lead."""

import argparse

from benchmarks.evasion.ladders import SHRINKING, ladders
from benchmarks.evasion.plain import START, plain_attacks
from benchmarks.evasion.trial import Seen, Stage
from redshank.lab.simulator import Office, Scene, attacks

_FLOOD_RATE, _FLOOD_SECONDS = 20_000, 100
_KEY = f"""
A cell is "incident / lead", or one level for both; "all" and "none" are of the levels tried.
Slow        the gap between steps, up to 8 h, for at most a week
Jitter      by how much each gap varies either way, up to 100%
Neighbours  sources in one /24 that share the steps, up to 128 or one step each
Sources     the same, at unrelated addresses
Targets     addresses or domains that share the steps
Fragments   bytes in each IP fragment, down to 8
Crowd       outsiders who each copy 5 steps meanwhile, up to 30 times what a table holds
Loud        ten outsiders who copy the attack again and again, as much in all
Flood       {_FLOOD_RATE * _FLOOD_SECONDS:,} forged SYNs in {_FLOOD_SECONDS} s as the attack begins
Crowd and Loud have tables {SHRINKING} times smaller than the default, and 3 findings a pane."""


def behind_a_flood(plain: dict[str, Scene], day: Stage) -> dict[str, Seen]:
    """All at once, as it takes a large flood to fill tables of the default size."""
    office = day.office
    flood = attacks.syn_flood(office, None, office.gateway, start=START, seconds=_FLOOD_SECONDS, rate=_FLOOD_RATE)
    return dict(zip(plain, day.play(list(plain.values()), [flood]), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.evasion", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, metavar="N")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the attacks with this in their name")
    options = parser.parse_args()
    if options.seed < 0:
        parser.error("give no seed below zero")
    day, week = Stage(options.seed, hours=8), Stage(options.seed, hours=7 * 24)
    every = plain_attacks(Office(options.seed, len(day.office.workstations), hours=4))
    if not (plain := {name: attack for name, attack in every.items() if options.only in name}):
        parser.error(f"the attacks are: {'; '.join(every)}")
    for number, (name, flooded) in enumerate(behind_a_flood(plain, day).items()):
        cells = {heading: ladder.climb() for heading, ladder in ladders(plain[name], day, week).items()}
        row = {"Attack": name, **cells, "Flood": ("missed", "lead", "incident")[flooded]}
        if not number:
            print(_line(list(row)), _line(["---"] * len(row)), sep="\n")
        print(_line(list(row.values())), flush=True)
    print(_KEY)


def _line(cells: list[str]) -> str:
    return f"| {cells[0]:25} | {cells[1]:15} | {' | '.join(f'{cell:10}' for cell in cells[2:])} |"


if __name__ == "__main__":
    main()
