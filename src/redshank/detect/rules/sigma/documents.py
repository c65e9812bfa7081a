"""YAML from a stranger, one document at a time, so that a bad one does not take the rest of its file along."""

import re
from collections.abc import Iterator
from typing import Any

import yaml
from sigma.rule.base import SigmaYAMLLoader, check_alias_expansion

from redshank.sources.inputs import Input

_LARGEST_FILE, _LARGEST_RULE, _LONGEST_VALUE = 32 << 20, 1 << 20, 1 << 16
_DEEPEST, _MOST_ALIASES = 12, 12
_START = re.compile(rb"^(?=---(?:\s|$))", re.MULTILINE)
_CONTENT = re.compile(rb"^(?:\xef\xbb\xbf)?+(?:---)?+[ \t]*+[^\s#%]", re.MULTILINE)


class RuleError(Exception):
    """Why a rule cannot be used, and how many lines into its document that shows, where that is known."""

    def __init__(self, reason: str, offset: int | None = None) -> None:
        super().__init__(reason)
        self.offset = offset


def documents(file: Input) -> Iterator[tuple[int, bytes]]:
    """Each from its first line that is no comment, and that line's number."""
    data = bytearray()
    for chunk in file.chunks():
        data += chunk
        if len(data) > _LARGEST_FILE:
            raise RuleError(f"the file is larger than {_LARGEST_FILE >> 20} MB")
    line = 1
    for text in _START.split(bytes(data)):
        if content := _CONTENT.search(text):
            yield line + text.count(b"\n", 0, content.start()), text[content.start() :]
        line += text.count(b"\n")


def parse_document(text: bytes) -> dict[str, Any]:
    if len(text) > _LARGEST_RULE:
        raise RuleError(f"it is larger than {_LARGEST_RULE >> 20} MB; long lists belong in a file of indicators")
    try:
        _check_shape(text)
        document = yaml.load(text, SigmaYAMLLoader)
    except yaml.MarkedYAMLError as error:
        raise RuleError(f"not valid YAML: {error.problem}", getattr(error.problem_mark, "line", 0)) from None
    except yaml.YAMLError as error:
        raise RuleError(f"not valid YAML: {str(error).splitlines()[0]}") from None
    if not isinstance(document, dict):
        raise RuleError("it is not a map of keys such as title and detection")
    check_alias_expansion(document)
    return document


def _check_shape(text: bytes) -> None:
    """Before anything is built: nesting would overflow the parser's stack, and aliases multiply."""
    depth = aliases = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        if isinstance(event, yaml.ScalarEvent):
            if len(event.value) > _LONGEST_VALUE:
                raise RuleError(f"a value is longer than {_LONGEST_VALUE:,} characters")
            continue
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        aliases += isinstance(event, yaml.AliasEvent)
        if depth > _DEEPEST:
            raise RuleError(f"it is nested more than {_DEEPEST} deep")
        if aliases > _MOST_ALIASES:
            raise RuleError(f"it has more than {_MOST_ALIASES} YAML aliases")
