"""The list of input formats, and reading any mix of them as one stream of batches."""

from collections.abc import Iterator, Sequence
from importlib import import_module

from redshank.packets.capture import capture_format
from redshank.schema.errors import FileError
from redshank.schema.ledger import NOT_NEEDED, Account
from redshank.schema.tables import Batch
from redshank.sources.calls import read_calls, trace_format
from redshank.sources.inputs import Input
from redshank.sources.merging import merge_streams
from redshank.sources.reading import Format, Reading
from redshank.sources.text.lines import why_unrecognised

READERS = ("pcap", "eve", "zeek", "netflow.reader", "flow_files", "nfdump", "argus", "cicflowmeter", "aws_vpc")
"""Modules that each have a `FORMAT`, in the order tried. One is imported only if none before it knows the input."""
_LONGEST_HEADER, _MOST_HEADERS = 4096, 100


def read_inputs(inputs: Sequence[Input], reading: Reading) -> Iterator[Batch]:
    """Refuses a file of an unknown kind at once, and inputs that gave nothing once that is clear."""
    groups: dict[Format, list[Input]] = {}
    traces = []
    headers: dict[bytes, tuple[Format, str]] = {}  # first lines that tell the format, so that it is sought only once
    for source in inputs:
        line = source.head[: source.head.find(b"\n", 0, _LONGEST_HEADER) + 1]
        if line in headers:
            known, source.account.format = headers[line]
            groups[known].append(source)
        elif reading.calls and trace_format(source):
            traces.append(source)
        elif found := recognise(source):
            groups.setdefault(found, []).append(source)
            if line and len(headers) < _MOST_HEADERS and found.recognise(line) == source.account.format:
                headers[line] = found, source.account.format
        elif (source.in_folder or not source.head) and len(inputs) > 1:
            reading.ledger.ignored.append(source.account.name)
            continue
        else:
            raise FileError(source.account.name, _why_unknown(source))
        reading.ledger.accounts.append(source.account)
    if not (groups or traces):
        raise FileError(inputs[0].account.name, f"{_why_unknown(inputs[0])}, and no other input is of use")
    return _read_groups(groups, traces, reading)


def _read_groups(groups: dict[Format, list[Input]], traces: list[Input], reading: Reading) -> Iterator[Batch]:
    yield from merge_streams([(0, found.read(sources, reading)) for found, sources in groups.items()])
    for calls in read_calls(traces):  # not merged, since some have no times
        yield {"calls": calls}
    refuse_if_unread(reading.ledger.accounts)


def recognise(source: Input) -> Format | None:
    for reader in READERS:
        candidate: Format = import_module(f"redshank.sources.{reader}").FORMAT
        if name := candidate.recognise(source.head):
            source.account.format = name
            return candidate
    return None


def is_capture(source: Input) -> bool:
    return bool(capture_format(source.head))


def _why_unknown(source: Input) -> str:
    if not source.account.warnings and (found := trace_format(source)):
        return f"it holds system calls ({found.name}), and this needs network traffic"
    is_table = not {".csv", ".arff", ".parquet"}.isdisjoint(source.path.suffixes if source.path else ())
    hint = "; a table without addresses and times is for train, score and evaluate" * is_table
    return why_unrecognised(source, f"not a capture or a flow log of a kind that Redshank reads{hint}")


def refuse_if_unread(accounts: Sequence[Account]) -> None:
    if any(account.used or any(reason.startswith(NOT_NEEDED) for reason in account.skipped) for account in accounts):
        return
    for account in accounts:
        if account.skipped:
            reason = account.skipped.most_common(1)[0][0]
            where = "".join(f", first at line {line}" for line in account.first_lines.get(reason, [])[:1])
            raise FileError(
                account.name, f"none of its {account.read:,} {account.unit} could be read ({reason}{where})"
            )
        if account.warnings:
            raise FileError(account.name, account.warnings[0])
