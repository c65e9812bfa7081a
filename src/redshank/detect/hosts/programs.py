"""How much has been seen of each program on each host."""

from datetime import timedelta

import polars as pl

from redshank.schema.settings import CallSettings
from redshank.schema.tables import TIME

PROFILE = pl.struct("host", "program").hash()


class Programs:
    def __init__(self, settings: CallSettings) -> None:
        self._settings = settings
        self.rows = pl.DataFrame(schema={"profile": pl.UInt64, "calls": pl.Int64, "traces": pl.Int64, "since": TIME})

    def placed(self, pane: pl.DataFrame) -> pl.DataFrame:
        """Learns from calls, and adds `profile`, `earlier` (its calls before this one) and `is_mature`.

        A program is mature after enough calls, over either enough time or enough processes: the first second of one
        process says little about the rest. A process counts again in each pane.
        """
        calls, traces = (pl.col(name).fill_null(0) for name in ("calls", "traces"))
        pane = pane.with_columns(profile=PROFILE).join(self.rows, on="profile", how="left", maintain_order="left")
        pane = pane.with_columns(
            earlier=calls + pl.int_range(pl.len()).over("profile"),
            traces=traces + pl.col("trace").is_first_distinct().cast(pl.Int64).cum_sum().over("profile"),
            since=pl.coalesce("since", pl.first("time").over("profile")),
        )
        latest = pane.group_by("profile", maintain_order=True).agg(
            calls=pl.last("earlier") + 1, traces=pl.last("traces"), since=pl.last("since")
        )
        self.rows = pl.concat([self.rows.join(latest, on="profile", how="anti", maintain_order="left"), latest])
        is_old = pl.col("time") - pl.col("since") >= timedelta(hours=min(self._settings.learning_hours, 1e6))
        is_varied = is_old | (pl.col("traces") > self._settings.learning_processes)
        return pane.with_columns(is_mature=is_varied & (pl.col("earlier") >= self._settings.learning_calls))
