"""Made-up labelled tables of several shapes. No setting was chosen on them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from .inputs import kept

_SHARES = {"normal": 0.8, "flood": 0.12, "scan": 0.05, "guessing": 0.025, "theft": 0.005}
_KINDS, _FACTORS = 4, 6  # of traffic within a class, and of causes behind the numbers


class Shape(NamedTuple):
    rows: int
    numbers: int = 27
    texts: int = 3
    values: int = 12  # that a column of text can take

    def file(self, folder: Path) -> Path:
        name = "-".join(map(str, self))
        return kept(folder / f"learning/{name}.csv", lambda path: self.table().write_csv(path))

    def table(self) -> pl.DataFrame:
        """Classes overlap, and the numbers are correlated counts with heavy tails. More rows follow the same law."""
        law, random = np.random.default_rng(1), np.random.default_rng(2)
        centres = law.normal(size=(len(_SHARES) * _KINDS, _FACTORS)) * 1.5
        loadings = law.normal(size=(self.numbers, _FACTORS)) / 3
        codes = random.choice(len(_SHARES), self.rows, p=list(_SHARES.values()))
        kinds = codes * _KINDS + random.integers(_KINDS, size=self.rows)
        causes = centres[kinds] + random.normal(size=(self.rows, _FACTORS)) / 2
        columns = {
            f"amount_{index}": pl.Series(random.lognormal(3 + causes @ loading, 0.5).astype(np.int64))
            for index, loading in enumerate(loadings)
        }
        for index in range(self.texts):
            ranks = (self.values ** random.random(self.rows)).astype(np.int64)  # a few are common, and most are rare
            columns[f"word_{index}"] = "w" + pl.Series(ranks + kinds % (index + 2)).cast(pl.String)
        return pl.DataFrame(columns | {"label": pl.Series(list(_SHARES)).gather(codes)})
