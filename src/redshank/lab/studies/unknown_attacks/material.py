"""Sorts the cases of a `truth.json` into benign days, attacks and decoys."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from redshank.lab.studies.unknown_attacks.days import Day, read_day
from redshank.lab.studies.unknown_attacks.episodes import Episode, cut_episodes
from redshank.lab.studies.unknown_attacks.truth import DAY_HOURS, find_truth, read_cases
from redshank.schema.errors import FileError
from redshank.schema.evaluation import LeftOut

ROLES = ("choosing", "reporting")


@dataclass(frozen=True)
class Material:
    days: dict[str, list[Day]]  # by role
    episodes: list[Episode]
    left_out: list[LeftOut]


def load_material(folder: Path, roles: Sequence[str] = ROLES, kinds: Sequence[str] = ()) -> Material:
    """Benign days take the roles in turn, in the order of the list. Days of another role are not even read."""
    path = find_truth(folder)
    cases = read_cases(path)
    days = [case for case in cases if case.is_day]
    if len(days) < len(ROLES):
        raise FileError(
            path, f"the study needs 2 benign cases of {DAY_HOURS} hours or more, and this lists {len(days)}"
        )
    if kinds:
        cases = [replace(case, attacks=tuple(each for each in case.attacks if each.kind in kinds)) for case in cases]
    cuts = [cut for case in cases if not case.is_day for cut in cut_episodes(case)]
    episodes = [cut for cut in cuts if isinstance(cut, Episode)]
    if all(episode.is_decoy for episode in episodes):
        raise FileError(path, f"lists no {' or '.join(kinds) or 'attack'} that can be spliced")
    by_role = {role: [read_day(case) for case in days[ROLES.index(role) :: len(ROLES)]] for role in roles}
    return Material(by_role, episodes, [cut for cut in cuts if isinstance(cut, LeftOut)])
