"""What is measured of each attack. Every call starts from the seed, so any process may make it."""

from benchmarks.evasion.ladders import ladders
from benchmarks.evasion.plain import START, plain_attacks
from benchmarks.evasion.trial import Seen, Stage
from redshank.lab.simulator import Office, attacks

FLOOD_RATE, FLOOD_SECONDS = 20_000, 100


def climbed(seed: int, name: str) -> dict[str, str]:
    day, week = Stage(seed, hours=8), Stage(seed, hours=7 * 24)
    return {heading: ladder.climb() for heading, ladder in ladders(plain_attacks(seed)[name], day, week).items()}


def behind_a_flood(seed: int) -> dict[str, Seen]:
    """All the attacks at once, as it takes a large flood to fill tables of the default size."""
    day, plain = Stage(seed, hours=8), plain_attacks(seed)
    flood = attacks.syn_flood(day.office, None, Office.gateway, start=START, seconds=FLOOD_SECONDS, rate=FLOOD_RATE)
    return dict(zip(plain, day.play(list(plain.values()), [flood]), strict=True))
