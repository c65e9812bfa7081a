"""Suricata's rules, run by Suricata itself on the captures, and never on an interface.

`configuration` is all that it is told, `process` starts it and reads its log, and `rule_set` feeds it beside our own
reading and hands on its alerts.
"""

import re
from collections.abc import Sequence

from redshank.detect.rules.loading import RuleSet, Unusable
from redshank.sources.inputs import Input

_RULE = re.compile(
    rb"^(?:\xef\xbb\xbf)?[# \t]{0,20}(?:alert|drop|pass|reject[a-z]*|config)[ \t][^\n]{1,20000}?(?:->|<>|\\\r?$)",
    re.MULTILINE,
)


def recognises(head: bytes) -> bool:
    """A rule that is commented out counts, as rule sets have whole files of those."""
    return bool(_RULE.search(head))


def load(files: Sequence[Input], unusable: list[Unusable]) -> RuleSet:
    from redshank.detect.rules.suricata.rule_set import SuricataRules

    return SuricataRules(files, unusable)
