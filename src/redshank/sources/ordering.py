"""Puts a log that is shuffled, or has its newest flow first, in order of time. It is sorted in a temporary file."""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import BinaryIO

import numpy as np
import polars as pl

from redshank.schema.errors import FileError
from redshank.schema.ledger import Ledger
from redshank.schema.protocols import SECOND
from redshank.schema.tables import Batch
from redshank.sources.merging import merge_streams

_FEWEST_ROWS = 1000
_SHUFFLED_STEP, _SHUFFLED_SHARE = 600 * SECOND, 0.25
_RUN_ROWS, _PIECE_ROWS = 400_000, 1 << 13  # sorted at once; and held of each such run while they are merged


def in_order(batches: Iterable[Batch], ledger: Ledger) -> Iterator[Batch]:
    """The first flows decide. If they are roughly in order, all is passed on as it comes."""
    batches = iter(batches)
    for batch in batches:
        if "flows" in batch and _is_disordered(batch["flows"]):
            ledger.note("the flows were not in order of time, and were sorted")
            yield from _sorted(chain([batch], batches))
        else:
            yield batch
        if "flows" in batch:
            break
    batch = {}  # or it would stay in memory
    yield from batches


def _is_disordered(flows: pl.DataFrame) -> bool:
    """A log may go by either end of its flows, so both must be out of order."""
    if len(flows) < _FEWEST_ROWS:
        return False
    steps = (np.diff(flows[name].to_physical().to_numpy()) for name in ("start", "end"))
    return all(np.mean(each < -_SHUFFLED_STEP) > _SHUFFLED_SHARE for each in steps) or _runs_backwards(flows)


def _runs_backwards(flows: pl.DataFrame) -> bool:
    """Each tenth of the rows is earlier than the one before."""
    tenths = np.array_split(flows["end"].to_physical().to_numpy(), 10)
    return bool((np.diff([np.median(each) for each in tenths]) < 0).all())


def _sorted(batches: Iterator[Batch]) -> Iterator[Batch]:
    try:
        with tempfile.TemporaryFile() as file:
            runs, held = [], list[pl.DataFrame]()
            for batch in batches:
                held += [batch["flows"]] if "flows" in batch else []
                if sum(map(len, held)) >= _RUN_ROWS:
                    runs.append(_spilled(held, file))
                yield {table: rows for table, rows in batch.items() if table != "flows"}
            streams = [_pieces(run, file) for run in runs]
            streams += [({"flows": piece} for piece in _run_of(held))] if held else []
            yield from merge_streams([(0, stream) for stream in streams])
    except OSError as error:
        raise FileError(tempfile.gettempdir(), f"the flows could not be sorted here ({error}); set TMPDIR") from None


def _run_of(held: list[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Empties the list."""
    flows = pl.concat(held, how="diagonal_relaxed").sort("end", maintain_order=True)
    held.clear()
    return flows.iter_slices(_PIECE_ROWS)


def _spilled(held: list[pl.DataFrame], file: BinaryIO) -> list[int]:
    """Where each piece starts in the file, and where the last ends."""
    edges = [file.tell()]
    for piece in _run_of(held):
        edges.append(edges[-1] + file.write(piece.write_ipc(None, compression="lz4").getbuffer()))
    return edges


def _pieces(edges: list[int], file: BinaryIO) -> Iterator[Batch]:
    for start, end in pairwise(edges):
        file.seek(start)
        yield {"flows": pl.read_ipc(file.read(end - start))}
