"""ADFA-LD: a trace is a file with one line of call numbers. A zip archive of such files is read as a folder is."""

import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import polars as pl

from redshank.schema.errors import FileError
from redshank.schema.ledger import NOT_NEEDED
from redshank.schema.tables import CALLS, conform
from redshank.sources.calls.reader import TraceFormat
from redshank.sources.inputs import Input
from redshank.sources.seeking import refuse_if_bomb, seekable

_TRACE = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(\d++(?:[ \t]++\d++){2,}+)\s*+")
_ZIP = b"PK\x03\x04"
_LARGEST_TRACE, _BATCH_BYTES = 1 << 25, 1 << 21
_MEMBERS_TRIED = 20


def _recognise(source: Input) -> bool:
    if source.head.startswith(_ZIP):
        return any(_TRACE.fullmatch(data) for _, data in islice(_members(source), _MEMBERS_TRIED))
    return _TRACE.fullmatch(source.head) is not None


def _read(inputs: Sequence[Input]) -> Iterator[pl.DataFrame]:
    """The files are small, so many are parsed at once."""
    texts: list[tuple[str, str]] = []
    size = 0
    for source in inputs:
        for origin, text in _traces(source):
            texts.append((origin, text))
            if (size := size + len(text)) >= _BATCH_BYTES:
                yield _parse(texts)
                texts, size = [], 0
    yield _parse(texts)


def _traces(source: Input) -> Iterator[tuple[str, str]]:
    account, is_zip = source.account, source.head.startswith(_ZIP)
    account.unit = "traces"
    for origin, data in _members(source) if is_zip else [(account.name, _whole(source))]:
        account.read += 1
        if len(data) > _LARGEST_TRACE:
            account.skipped[f"larger than {_LARGEST_TRACE >> 20} MB"] += 1
        elif found := _TRACE.fullmatch(data):
            yield origin, found[1].decode()
        else:
            account.skipped[NOT_NEEDED * (is_zip and not data[:1].isdigit()) + "not a line of call numbers"] += 1


def _whole(source: Input) -> bytes:
    data = bytearray()
    for chunk in source.chunks():
        if len(data := data + chunk) > _LARGEST_TRACE:
            break
    return bytes(data)


def _members(source: Input) -> Iterator[tuple[str, bytes]]:
    try:
        with ZipFile(seekable(source)) as archive:
            entries = sorted(archive.infolist(), key=lambda entry: entry.filename)
            if source.account.format:  # another kind of archive may hold anything
                unpacked = sum(min(entry.file_size, _LARGEST_TRACE) for entry in entries)
                refuse_if_bomb(source.account, archive.start_dir, unpacked)
            for entry in entries:
                if not entry.filename.endswith("/") and "/." not in f"/{entry.filename}":
                    yield f"{source.account.name}/{entry.filename}", _unpacked(archive, entry)
    except (BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError) as error:
        if not source.in_folder or source.account.format:
            raise FileError(source.account.name, f"the zip archive cannot be read ({error})") from None


def _unpacked(archive: ZipFile, entry: ZipInfo) -> bytes:
    if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # with any other method, zipfile unpacks without limit
        raise ValueError("it is compressed in an unusual way; unpack it first")
    with archive.open(entry) as member:
        return member.read(_LARGEST_TRACE + 1)


def _parse(texts: list[tuple[str, str]]) -> pl.DataFrame:
    traces = pl.DataFrame(texts, {"origin": pl.String, "call": pl.String}, orient="row")
    calls = pl.col("call").str.replace_all("\t", " ", literal=True).str.split(" ")
    rows = traces.with_columns(calls, trace=pl.col("origin").hash()).explode("call")
    return conform(rows.filter(pl.col("call") != ""), CALLS)


FORMAT = TraceFormat("ADFA-LD", _recognise, _read)
