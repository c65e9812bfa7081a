"""The list of input formats, and reading any mix of them as one stream of batches."""

from collections.abc import Iterator, Sequence

from redshank.packets.records import NOT_IP, SKIP_REASONS
from redshank.schema.errors import FileError
from redshank.schema.ledger import Account
from redshank.schema.tables import Batch
from redshank.sources import pcap
from redshank.sources.inputs import Input
from redshank.sources.reading import Format, Reading

FORMATS = (pcap.FORMAT,)


def read_inputs(inputs: Sequence[Input], reading: Reading) -> Iterator[Batch]:
    """Refuses a file of an unknown kind at once, and inputs that gave nothing once that is clear."""
    groups: dict[Format, list[Input]] = {}
    for source in inputs:
        if found := _recognise(source):
            groups.setdefault(found, []).append(source)
            reading.ledger.accounts.append(source.account)
        elif source.in_folder and len(inputs) > 1:
            reading.ledger.ignored.append(source.account.name)
        else:
            raise FileError(source.account.name, _why_unknown(source))
    if not groups:
        raise FileError(inputs[0].account.name, f"{_why_unknown(inputs[0])}, and no other file there is of use")
    return _read_groups(groups, reading)


def _read_groups(groups: dict[Format, list[Input]], reading: Reading) -> Iterator[Batch]:
    for found, sources in groups.items():
        yield from found.read(sources, reading)
    _refuse_if_unread(reading.ledger.accounts)


def _recognise(source: Input) -> Format | None:
    for candidate in FORMATS:
        if name := candidate.recognise(source.head):
            source.account.format = name
            return candidate
    return None


def _why_unknown(source: Input) -> str:
    if source.account.warnings:
        return source.account.warnings[0]
    return "not a pcap or pcapng capture" if source.head else "it is empty"


def _refuse_if_unread(accounts: Sequence[Account]) -> None:
    if any(account.used or account.skipped[SKIP_REASONS[-NOT_IP]] for account in accounts):
        return
    for account in accounts:
        if account.skipped:
            reason = account.skipped.most_common(1)[0][0]
            raise FileError(account.name, f"none of its {account.read:,} {account.unit} could be read ({reason})")
        if account.warnings:
            raise FileError(account.name, account.warnings[0])
