"""The labels that data sets of traces give by the names of their folders."""

import re
from pathlib import Path

_FILLER = r"([-_ ](traces?|data|master))*"
_NORMAL = re.compile(rf"(?i)(normal|benign|(training|validation)[-_ ]data){_FILLER}")
_ATTACK = re.compile(rf"(?i)(attack|intrusion)s?{_FILLER}")


def label_of(origin: str) -> str | None:
    """`normal/a` is normal, `intrusion/a` an attack, and `Attack_Data_Master/Adduser_3/a` one of the kind Adduser."""
    folder = Path(origin).absolute().parent
    if _NORMAL.fullmatch(folder.name):
        return "normal"
    if _ATTACK.fullmatch(folder.name):
        return "attack"
    if _ATTACK.fullmatch(folder.parent.name):
        return re.sub(r"(?<=.)[-_]\d+$", "", folder.name)
    return "normal" if _NORMAL.fullmatch(folder.parent.name) else None
