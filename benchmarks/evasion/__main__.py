"""Prints, for each attack and disguise, the last level at which it is still an incident, and still a lead."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

from benchmarks.evasion.ladders import SHRINKING
from benchmarks.evasion.plain import plain_attacks
from benchmarks.evasion.rows import FLOOD_RATE, FLOOD_SECONDS, behind_a_flood, climbed

_WORKERS = 2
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
Findings    30 outsiders who each copy it once, a minute earlier, where a pane has room for 3 findings
Flood       {FLOOD_RATE * FLOOD_SECONDS:,} forged SYNs in {FLOOD_SECONDS} s as the attack begins
Crowd and Loud have tables {SHRINKING} times smaller than the default."""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.evasion", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, metavar="N")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the attacks with this in their name")
    options = parser.parse_args()
    if options.seed < 0:
        parser.error("give no seed below zero")
    every = plain_attacks(options.seed)
    if not (names := [name for name in every if options.only in name]):
        parser.error(f"the attacks are: {'; '.join(every)}")
    with ProcessPoolExecutor(_WORKERS, get_context("spawn")) as pool:
        flooded = pool.submit(behind_a_flood, options.seed)
        for name, cells in zip(names, pool.map(partial(climbed, options.seed), names), strict=True):
            row = {"Attack": name, **cells, "Flood": ("missed", "lead", "incident")[flooded.result()[name]]}
            if name == names[0]:
                print(_line(list(row)), _line(["---"] * len(row)), sep="\n")
            print(_line(list(row.values())), flush=True)
    print(_KEY)


def _line(cells: list[str]) -> str:
    return f"| {cells[0]:25} | {cells[1]:15} | {' | '.join(f'{cell:10}' for cell in cells[2:])} |"


if __name__ == "__main__":
    main()
