"""Reads many small logs as a few large ones, since setting up to parse a file takes as long as parsing megabytes."""

import re
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple, TypeVar

from redshank.schema.errors import FileError
from redshank.schema.ledger import Account
from redshank.sources.inputs import MANY, STANDARD_INPUT, Input
from redshank.sources.text.lines import BLOCK_SIZE

Item = TypeVar("Item")

_SMALL = BLOCK_SIZE // 4
_ZEEK_HEADER = re.compile(rb"#separator .*\n(#.*\n)+")
_ZEEK_OPEN, _COMMENT = re.compile(rb"#open.*\n"), re.compile(rb"(?m)^\s*#")
_HEADINGS = re.compile(rb"[\w ,/-]+\r?\n")  # with other separators, each file may have its own decimal mark
_JSON_NAME = re.compile(rb'"([^"]+)"\s*:')
_ABSOLUTE_TIME = re.compile(rb"\b\d{10}(\d{3})*\b|:\d\d(\.\d+)?(Z|[+-]\d\d)")
_YEAR_FIRST = re.compile(rb"\d{4}[-/]\d\d[-/]\d\d")


def bundled(inputs: Sequence[Input], time_zone: str) -> list[Input]:
    """The same records in fewer inputs. Those of one kind are taken in the order given, a block's worth at a time."""
    if len(inputs) < MANY:
        return list(inputs)
    groups: list[list[Input]] = []
    filling: dict[Hashable, tuple[list[Input], int]] = {}
    for source in inputs:
        if not (text := _small_text(source)) or (kind := _kind(log := _split(text), time_zone)) is None:
            groups.append([source])
            continue
        group, room = filling.get(kind, ([], 0))
        if room <= len(log.records):
            groups.append(group := [])
            room = BLOCK_SIZE - len(log.header)
        group.append(source)
        filling[kind] = group, room - len(log.records)
    return [Bundle(group) if group[1:] else group[0] for group in groups]


class _Log(NamedTuple):
    header: bytes
    records: bytes


@dataclass
class _JointAccount(Account):
    bad_lines: list[tuple[str, Sequence[int]]] = field(default_factory=list)

    def skip_lines(self, reason: str, numbers: Sequence[int]) -> None:
        self.bad_lines.append((reason, numbers))


class Bundle(Input):
    """One header, and the records of all its members."""

    def __init__(self, members: Sequence[Input]) -> None:
        super().__init__(STANDARD_INPUT, members[0].stop, members[0].in_folder)
        self.account: _JointAccount = _JointAccount(members[0].account.name, members[0].account.format)
        self.is_file, self._members = True, members
        self._starts = [0] * len(members)  # the lines of the bundle that come before each member's first record
        self._header_lines = [0] * len(members)

    def previews(self) -> Iterator[Input]:
        yield Bundle(self._members)  # whole, as any member may be the earliest

    def parsed(self, read: Callable[[Input], Iterator[Item]]) -> Iterator[Item]:
        """What `read` gives, with the members' accounts kept."""
        try:
            items = list(read(self))
        except FileError:  # only by itself can a file be named as the cause
            yield from (item for member in self._members for item in read(member))
            return
        self._settle()
        yield from items

    def _unpacked(self) -> Iterator[bytes]:
        lines = 0
        for number, member in enumerate(self._members):
            header, records = _split(b"".join(member.chunks()))
            self._header_lines[number] = header.count(b"\n")
            if not number:
                lines = self._header_lines[0]
                yield header
            self._starts[number] = lines
            lines += records.count(b"\n")
            yield records

    def _settle(self) -> None:
        """A skipped line is booked to its own file, and all else to the first, so the sums are right."""
        joint, accounts = self.account, [member.account for member in self._members]
        for reason, numbers in joint.bad_lines:
            for number, some in groupby(numbers, lambda line: max(bisect_left(self._starts, line) - 1, 0)):
                lines = [line - self._starts[number] + self._header_lines[number] for line in some]
                accounts[number].skip_lines(reason, lines)
                accounts[number].read += len(lines)
            joint.read -= len(numbers)
        accounts[0].read += joint.read
        accounts[0].skipped += joint.skipped
        accounts[0].remarks += joint.remarks
        for warning in joint.warnings:
            accounts[0].warn(f"{warning}, here or in the {len(accounts) - 1:,} logs like it that follow")
        for account in accounts:
            account.unit = joint.unit


def _small_text(source: Input) -> bytes | None:
    if not source.is_file or (source.account.size or 0) > _SMALL:
        return None
    text = b""
    for chunk in source.chunks():
        if len(text := text + chunk) > _SMALL:
            text = b""
            break
    source.account.position = 0
    return text


def _split(text: bytes) -> _Log:
    header = found[0] if (found := _ZEEK_HEADER.match(text) or _HEADINGS.match(text)) else b""
    records = text[len(header) :]
    last_line = records.rfind(b"\n", 0, -1) + 1
    if header.startswith(b"#") and records.startswith(b"#close", last_line):
        records = records[:last_line]
    return _Log(header, records + b"\n" * (records[-1:] not in b"\n"))


def _kind(log: _Log, time_zone: str) -> Hashable | None:
    """The same for logs that can share a header. None for one that has to be read by itself."""
    if log.header.startswith(b"#"):
        return None if b"#" in log.records and _COMMENT.search(log.records) else _ZEEK_OPEN.sub(b"", log.header)
    first = log.records[: log.records.find(b"\n")].strip()
    # Any other time is read in the light of those before it in its file.
    if not (_ABSOLUTE_TIME.search(first) or (time_zone == "UTC" and _YEAR_FIRST.search(first))):
        return None
    if first.startswith(b"{") and first.endswith(b"}") and not log.header:
        return frozenset(_JSON_NAME.findall(first))
    return log.header or None
