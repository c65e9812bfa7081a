"""Gives each of the site's hosts a slot, and holds every array that is indexed by it."""

from typing import Any

import numpy as np
import polars as pl

from redshank.schema.addresses import ADDRESS, join_halves, split_halves

_LEAST_IDLE_HOURS = 24


class Hosts:
    """In every column, zero means that nothing is known, so that a slot is freed by clearing it."""

    def __init__(self, most: int, history_hours: float) -> None:
        self._most, self._history_hours = most, history_hours
        self.columns: dict[str, np.ndarray] = {}
        self.site_wide: dict[str, np.ndarray] = {}
        self.size = 0  # no slot from here on has been used
        self.refused = 0
        self.is_held = self.column("is_held", dtype=np.bool_)
        self.hours = self.column("hours", dtype=np.int32)  # of traffic at the site since the host was first seen
        self.is_server = self.column("is_server", dtype=np.bool_)
        self._halves = self.column("address", 2, dtype=np.int64)
        self._idle_hours = self.column("idle_hours", dtype=np.int32)
        self._lookup: pl.DataFrame | None = None

    def column(self, name: str, *shape: int, dtype: Any = np.float32) -> np.ndarray:
        """Memory is taken only as slots are used."""
        self.columns[name] = np.zeros((self._most, *shape), dtype)
        return self.columns[name]

    def shared(self, name: str, *shape: int) -> np.ndarray:
        """An array about all hosts together."""
        self.site_wide[name] = np.zeros(shape, np.float32)
        return self.site_wide[name]

    @property
    def slots(self) -> np.ndarray:
        return np.flatnonzero(self.is_held[: self.size])

    def address(self, slot: int) -> int:
        return int.from_bytes(self._halves[slot].astype(">i8").tobytes())

    def find(self, addresses: pl.Series) -> pl.Series:
        """Each address's slot, or -1."""
        if self._lookup is None:
            slots = self.slots
            halves = pl.DataFrame({"high": self._halves[slots, 0], "low": self._halves[slots, 1], "slot": slots})
            self._lookup = halves.select("slot", address=join_halves(pl.col("high"), pl.col("low")))
        rows = addresses.cast(ADDRESS).to_frame("address")
        return rows.join(self._lookup, on="address", how="left", maintain_order="left")["slot"].fill_null(-1)

    def admit(self, addresses: pl.Series) -> None:
        """At the ceiling, hosts that have been silent for a day give way, and then newcomers are refused."""
        addresses = addresses.unique(maintain_order=True)
        known = self.find(addresses)
        self._idle_hours[known.filter(known >= 0).to_numpy()] = 0
        new = addresses.filter(known < 0)
        if new.is_empty():
            return
        self._forget(_LEAST_IDLE_HOURS if len(new) > self._most - len(self.slots) else self._history_hours)
        free = np.flatnonzero(~self.is_held[: self.size + len(new)])[: len(new)]
        self.refused += len(new) - len(free)
        high, low = split_halves(pl.first())
        self._halves[free] = new.head(len(free)).to_frame().select(high=high, low=low).to_numpy()
        self.is_held[free], self._lookup = True, None
        self.size = max(self.size, int(free.max(initial=-1)) + 1)

    def make_room(self, is_held: np.ndarray, idle_hours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which saved slots are kept, and where. If they do not all fit, those that were active last are."""
        kept = slots = np.flatnonzero(is_held)
        if len(is_held) > self._most:
            kept = np.sort(kept[np.argsort(idle_hours[kept], kind="stable")[: self._most]])
            self.refused, slots = len(slots) - len(kept), np.arange(len(kept))
        self.size, self._lookup = int(slots.max(initial=-1)) + 1, None
        return kept, slots

    def pass_hour(self, active: np.ndarray) -> None:
        self._idle_hours[self.slots] += 1
        self._idle_hours[active] = 0
        has_begun = self.hours[: self.size] > 0
        has_begun[active] = True
        self.hours[: self.size] += has_begun

    def _forget(self, idle_hours: float) -> None:
        if len(gone := np.flatnonzero(self._idle_hours[: self.size] > idle_hours)):
            for column in self.columns.values():
                column[gone] = 0
            self._lookup = None
