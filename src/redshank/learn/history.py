"""Each row with the earlier rows of its host, for models that read sequences.

Earlier means earlier in the input, which is all that a live sensor can know. So a score never depends on what follows.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from redshank.learn.columns import Columns
from redshank.learn.scorers.scorer import Matrix
from redshank.schema.dataset import HOST, TIME
from redshank.schema.errors import DataError

MOST_EARLIER = 63
_REACH = 200_000  # rows of the input; this bounds what a stream remembers, whatever its batches
_MARKS = 2  # after each row's inputs: 1 where there is a row, and its age
_GAP_SCALE = 0.25


def window_width(inputs: int, earlier: int) -> int:
    return (inputs + _MARKS) * (earlier + 1) if earlier else inputs


def row_width(window: int, earlier: int) -> int:
    return window // (earlier + 1) - _MARKS if earlier else window


class Windows(NamedTuple):
    rows: Matrix
    seconds: np.ndarray
    places: np.ndarray  # a line of indices into `rows` for each window, oldest first; -1 where there is no row

    @classmethod
    def alone(cls, rows: Matrix, earlier: int) -> "Windows":
        """Each row as its host's first."""
        places = np.pad(np.arange(len(rows))[:, None], ((0, 0), (earlier, 0)), constant_values=-1)
        return cls(rows, np.zeros(len(rows)), places)

    def only(self, chosen: np.ndarray | slice) -> "Windows":
        return self._replace(places=self.places[chosen])

    def matrix(self) -> Matrix:
        """A window's rows side by side. A row's age is the logarithm of its seconds before the last."""
        ages = np.nan_to_num(self.seconds[self.places[:, -1:]] - self.seconds[self.places])
        cells = np.ones((*self.places.shape, self.rows.shape[1] + _MARKS), np.float32)
        cells[..., :-_MARKS] = self.rows[self.places]
        cells[..., -1] = _GAP_SCALE * np.sign(ages) * np.log1p(np.abs(ages))
        cells[self.places < 0] = 0
        return cells.reshape(len(cells), cells.shape[1] * cells.shape[2])

    def backward_share(self) -> float:
        """Of the steps from one row of a host to the next, those that go back in time."""
        before, after = self.places[self.places[:, -2] >= 0, -2:].T
        return float(np.mean(self.seconds[after] < self.seconds[before])) if len(after) else 0.0


def taken_apart(matrix: Matrix, earlier: int, seconds: float) -> tuple[list[Columns], np.ndarray, np.ndarray]:
    """Undoes `Windows.matrix`, from each row backwards: the inputs, which are there, and which are within `seconds`."""
    lines = np.ascontiguousarray(matrix.T).reshape(earlier + 1, matrix.shape[1] // (earlier + 1), len(matrix))[::-1]
    if not earlier:
        every = np.ones((1, len(matrix)), bool)
        return [Columns.of(lines[0].T)], every, every
    is_present = lines[:, -_MARKS] > 0
    is_recent = is_present & (np.abs(lines[:, -1]) <= np.float32(_GAP_SCALE * np.log1p(seconds)))
    return [Columns.of(each[:-_MARKS].T) for each in lines], is_present, is_recent


class History:
    """Remembers the last rows of each host from one batch to the next."""

    def __init__(self, earlier: int) -> None:
        self._earlier, self._seen = earlier, 0
        self._kept: tuple[pl.DataFrame, Matrix] | None = None

    def windows(self, frame: pl.DataFrame, rows: Matrix) -> Windows:
        """For each of `rows`, whose hosts and times `frame` holds."""
        if not has_senders(frame):
            raise DataError(f"the model reads each host's flows in order; this input lacks {HOST} or the time {TIME}")
        number, place = pl.col("number"), pl.col("place")
        senders = frame.select(HOST, seconds=pl.col(TIME).dt.epoch("us") / 1e6)
        senders = senders.with_columns(number=self._seen + pl.int_range(pl.len()))
        self._seen += len(frame)
        if self._kept:
            senders, rows = pl.concat([self._kept[0], senders]), np.concatenate([self._kept[1], rows])
        known = senders.with_row_index("place").drop_nulls(HOST)
        links = known.select(place, before=place.shift().over(HOST)).drop_nulls()
        previous = np.full(len(rows) + 1, -1)  # the spare cell makes -1 lead to -1
        previous[links["place"].to_numpy()] = links["before"].to_numpy()
        steps = [np.arange(len(rows) - len(frame), len(rows))]
        for _ in range(self._earlier):
            steps.insert(0, previous[steps[0]])
        places, numbers = np.column_stack(steps), senders["number"].to_numpy()
        places[numbers[places[:, -1:]] - numbers[places] > _REACH] = -1
        is_late = pl.int_range(pl.len()).reverse().over(HOST) < self._earlier
        kept = known.filter(is_late, number >= self._seen - _REACH)
        self._kept = kept.drop("place"), rows[kept["place"].to_numpy()]
        return Windows(rows, senders["seconds"].to_numpy(), places)


def has_senders(frame: pl.DataFrame) -> bool:
    return HOST in frame.schema and frame.schema.get(TIME) == pl.Datetime
