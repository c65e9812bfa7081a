"""Sigma rules, parsed by pySigma and compiled to Polars expressions.

`documents` reads the YAML within limits, and `parsing` makes a `Rule` of each document: `fields` says which table and
columns it means, `checks` compiles each field's values, and `formulas` joins them. `matching` applies all the rules.
"""

import re
from collections.abc import Sequence

from redshank.detect.rules.loading import RuleSet, Unusable
from redshank.sources.inputs import Input

_KEY = re.compile(rb"^(?:\xef\xbb\xbf)?(?:title|logsource|detection|correlation):(?:\s|$)", re.MULTILINE)


def recognises(head: bytes) -> bool:
    return bool(_KEY.search(head))


def load(files: Sequence[Input], unusable: list[Unusable]) -> RuleSet:
    from redshank.detect.rules.sigma.matching import SigmaRules
    from redshank.detect.rules.sigma.parsing import read_sigma

    return SigmaRules(read_sigma(files, unusable))
