"""Zamani et al.'s claim, on real floods: reacting to damage raises fewer false alarms than reacting to strangeness."""

from dataclasses import replace
from pathlib import Path

from redshank.lab.studies.unknown_attacks.study import UnknownAttacks
from redshank.schema.evaluation import NetworkResults, SplicingStudy
from redshank.schema.wording import counted

_DANGER, _STRANGENESS = "dendritic-cells", "negative-selection"
_PROTOCOL = "real floods, and benign decoys, spliced one at a time into benign days; danger signals against non-self"
_NOTES = (
    "Both detectors' settings were chosen on the choosing networks. The floods and decoys are the same in both roles, "
    "so only the reporting networks' own traffic is new to them.",
    "No analyst confirms or rejects an alarm, and a day is short for negative selection to learn self.",
    "A curve's thresholds are picked on the very networks that it reports. Ranges are 95% Wilson intervals; each "
    "flood is spliced into every day, so the true ranges are wider.",
)


class Danger:
    def reproduce(self, folder: Path) -> SplicingStudy:
        found = UnknownAttacks(_DANGER, [_STRANGENESS], kinds=["flood"], workers=1).reproduce(folder)
        return replace(found, study="danger", protocol=_PROTOCOL, notes=[*map(_verdict, found.results), *_NOTES])


def _verdict(results: NetworkResults) -> str:
    told = [
        f"{each.model} finds {own.attacks_found.hits} of {own.attacks_found.trials} floods, flags "
        f"{own.decoys_flagged.hits} of {own.decoys_flagged.trials} decoys and raises "
        f"{counted(own.false_incidents, 'false incident')}"
        for each in results.models
        if (own := each.own)
    ]
    return f"On the {results.role} networks, at their own thresholds: {'; '.join(told)}."


STUDY = Danger()
