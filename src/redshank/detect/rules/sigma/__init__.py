"""Sigma rules."""

import re

_KEY = re.compile(rb"^(?:\xef\xbb\xbf)?(?:title|logsource|detection|correlation):", re.MULTILINE)


def recognises(head: bytes) -> bool:
    return bool(_KEY.search(head))
