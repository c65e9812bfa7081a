"""Cuts the calls of processes into traces."""

import polars as pl

EXECS = ("execve", "execveat")
_MOST_PROCESSES = 200_000
_KEY = ("host", "pid")
_LATEST = {"host": pl.String, "pid": pl.Int64, "program": pl.String, "since": pl.Int64, "ends": pl.Boolean}


class Processes:
    """A trace starts with the call that starts a program, or when the id of a process that ended is used again."""

    def __init__(self, log: str) -> None:
        self._log, self._rows = log, 0
        self._latest = pl.DataFrame(schema=_LATEST)

    def traced(self, calls: pl.DataFrame) -> pl.DataFrame:
        """Adds `trace`, `program` and `launcher` to calls with `host`, `pid`, `ppid`, `path`, `starts` and `ends`."""
        calls = calls.with_columns(program=pl.col("path").str.extract("([^/]+)$"))
        rows = pl.concat([self._latest, calls.select(*_KEY, "program", "ppid", "starts", "ends")], how="diagonal")
        rows = rows.with_columns(
            place=pl.int_range(pl.len(), dtype=pl.Int64) + self._rows,
            is_fresh=pl.col("ends").shift(fill_value=True).over(_KEY),
            before=pl.col("program").shift().over(_KEY),
        )
        since = pl.coalesce("since", pl.when(pl.col("starts") | pl.col("is_fresh")).then("place"))
        rows = rows.with_columns(since=since.forward_fill().over(_KEY))
        calls = calls.with_columns(rows.select("since", launcher=_launchers(rows))[len(self._latest) :].get_columns())
        latest = rows.select(list(_LATEST)).unique(_KEY, keep="last", maintain_order=True)
        self._latest, self._rows = latest.filter(~pl.col("ends")).tail(_MOST_PROCESSES), self._rows + len(rows)
        return calls.with_columns(trace=pl.struct("since", "path", log=pl.lit(self._log)).hash())


def _launchers(rows: pl.DataFrame) -> pl.Series:
    """What the process ran until then. If none of that was logged, it ran what its parent does."""
    host = pl.col("host").fill_null("")
    parents = rows.select("place", host, ppid="pid", parent="program")
    rows = rows.with_columns(host).join_asof(parents, on="place", by=["host", "ppid"], check_sortedness=False)
    return rows.select(pl.when("starts").then(pl.when("is_fresh").then("parent").otherwise("before"))).to_series()
