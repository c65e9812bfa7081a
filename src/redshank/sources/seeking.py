"""For formats whose index is at their end, such as Parquet and zip: a pipe or a compressed one has to be held whole."""

from io import BytesIO
from pathlib import Path

from redshank.schema.errors import FileError
from redshank.schema.ledger import Account
from redshank.schema.wording import volume
from redshank.sources.inputs import Input

_ALWAYS_UNPACKED, _MOST_EXPANSION = 256 * 10**6, 100


def seekable(source: Input) -> Path | BytesIO:
    """The file itself where that will do. A pipe can be read again afterwards."""
    if source.path and source.is_file and not source.is_compressed:
        return source.path
    whole = BytesIO()
    for chunk in source.chunks():
        whole.write(chunk)
        if source.is_compressed:
            refuse_if_bomb(source.account, source.account.size or source.account.position, whole.tell())
    if not source.is_file:
        source.head = whole.getvalue()
    whole.seek(0)
    return whole


def refuse_if_bomb(account: Account, packed: int, unpacked: int) -> None:
    if unpacked > (most := max(_ALWAYS_UNPACKED, _MOST_EXPANSION * packed)):
        raise FileError(account.name, f"it unpacks from {volume(packed)} to over {volume(most)}; unpack it first")
