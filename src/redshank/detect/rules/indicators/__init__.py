"""Lists of addresses, networks and domains.

`cells` finds the indicators in the lines of a file, and `entries` makes sense of each. `lookup` matches traffic against
them all, and `contacts` decides who is to blame.
"""

import re
from collections.abc import Sequence

from redshank.detect.rules.loading import RuleSet, Unusable
from redshank.sources.inputs import Input

_DOTTED = re.compile(rb"[^\s.]\.[^\s.]|\[dot\]|\(dot\)|[0-9a-f]:[0-9a-f:]|::/", re.IGNORECASE)


def recognises(head: bytes) -> bool:
    is_utf16 = head.startswith((b"\xff\xfe", b"\xfe\xff"))  # which the reader refuses by name
    return is_utf16 or (b"\0" not in head and bool(_DOTTED.search(head)))


def load(files: Sequence[Input], unusable: list[Unusable]) -> RuleSet:
    from redshank.detect.rules.indicators.lists import Indicators

    return Indicators(files, unusable)
