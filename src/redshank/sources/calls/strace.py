"""The output of strace: one process, several in one file (-f), or one to a file (-ff).

A call stands where it began. A process runs the program that it last started, or else the one that its parent ran.
"""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from redshank.schema.ledger import NOT_NEEDED, Account
from redshank.schema.tables import CALLS, conform
from redshank.sources.calls.processes import EXECS, Processes
from redshank.sources.calls.reader import TraceFormat
from redshank.sources.inputs import Input
from redshank.sources.text.lines import LineBlock, first_lines, line_blocks
from redshank.sources.text.records import skip_rows
from redshank.sources.text.values import epoch_time

_LINE = (
    r"^(?:(?:\[pid +)?(?P<pid>[0-9]{1,7})(?:<[^>]{0,64}>)?\]? )? *(?:(?P<clock>[0-9][0-9:.]{1,30}) )?"
    r"(?:\[[ 0-9a-f?]{1,20}\] ){0,2}(?:(?P<call>[a-z_][a-z_0-9]{0,40})\(|(?P<mark><\.\.\. |\+\+\+ |--- |strace: ))"
)
_RESULT = r"\) += (-?[0-9]{1,18}|0x|\?)[^\"]*$"
_OWN_FILE = re.compile(r"(.*)\.([0-9]{1,7})(?:\.gz|\.zst)?", re.DOTALL)
_FORKS = ("clone", "clone3", "fork", "vfork")
_LOOK_AHEAD = 2000  # lines, for the end of a call that was left unfinished
_MOST_PROCESSES = 200_000
_LONGEST = 300
_CALL, _MARK, _PID, _TEXT = (pl.col(name) for name in ("call", "mark", "pid", "text"))


def _recognise(source: Input) -> bool:
    """What the program itself printed may stand between the calls."""
    lines = [line[:4096] for line in first_lines(source.head, 20)]
    calls = sum(bool((found := re.match(_LINE, line)) and found["call"] and _has_end(line)) for line in lines)
    return calls > 0 and calls >= min(3, len(lines) // 2)


def _has_end(line: str) -> bool:
    return line.endswith("<unfinished ...>") or re.search(r"\) +=( -?[0-9]| \?)", line) is not None


def _read(inputs: Sequence[Input]) -> Iterator[pl.DataFrame]:
    """The files of one run are read by process id, so that parents come before their children."""
    runs: dict[str, list[tuple[int, Input]]] = {}
    for source in inputs:
        own = _OWN_FILE.fullmatch(source.account.name)
        runs.setdefault(own[1] if own else source.account.name, []).append((int(own[2]) if own else 0, source))
    for sources in runs.values():
        programs: dict[int, str | None] = {}
        for pid, source in sorted(sources, key=lambda each: each[0]):
            yield from _File(source, pid or None, programs).calls()


class _File:
    def __init__(self, source: Input, pid: int | None, programs: dict[int, str | None]) -> None:
        self._source, self._first_pid, self._programs = source, pid, programs
        self._processes = Processes(source.account.name)

    def calls(self) -> Iterator[pl.DataFrame]:
        self._source.account.unit = "lines"
        held: list[pl.DataFrame] = []
        for block in line_blocks(self._source):
            if held and len(held[0]) > _LOOK_AHEAD:
                yield self._settled(held[0], len(held[0]) - _LOOK_AHEAD)
                held = [held[0].tail(_LOOK_AHEAD)]
            held = [pl.concat([*held, _parse(block, self._source.account)])]
        yield from (self._settled(rows, len(rows)) for rows in held)

    def _settled(self, rows: pl.DataFrame, count: int) -> pl.DataFrame:
        """The calls among the first so many rows."""
        if self._first_pid is None and (found := _unforked(rows)):
            self._first_pid = found
            self._programs.setdefault(found, self._programs.pop(0, None))
        rows = rows.with_columns(_PID.fill_null(pl.lit(self._first_pid, pl.Int64)))
        resumed = pl.when(_MARK == "<... ").then("result").shift(-1).over("pid")
        rows = rows.with_columns(result=pl.coalesce("result", resumed), ends=(_MARK == "+++ ").shift(-1).over("pid"))
        calls = rows.head(count).filter(_CALL.is_not_null())
        calls = calls.with_columns(
            pl.col("ends").fill_null(False),
            starts=_CALL.is_in(EXECS) & (pl.col("result").fill_null(0) == 0),
            host=pl.lit(None, pl.String),
            ppid=pl.lit(None, pl.Int64),
            origin=pl.lit(self._source.account.name),
        )
        return conform(self._processes.traced(self._with_paths(calls)), CALLS)

    def _with_paths(self, calls: pl.DataFrame) -> pl.DataFrame:
        programs = self._programs
        is_fork = _CALL.is_in(_FORKS) & (pl.col("result") > 0)
        events = calls.filter(pl.col("starts") | is_fork.fill_null(False) | _PID.is_first_distinct())
        changes = []
        events = events.select("line", _PID.fill_null(0), "starts", is_fork, "result", "path")
        for line, pid, starts, forks, child, path in events.iter_rows():
            if starts:
                programs[pid] = path
            changes.append((line, pid, programs.get(pid)))
            if forks:
                programs[child] = changes[-1][2]
                changes.append((line, child, programs[child]))
        for pid in list(programs)[:-_MOST_PROCESSES]:
            del programs[pid]
        paths = pl.DataFrame(changes, {"line": pl.Int64, "key": pl.Int64, "path": pl.String}, orient="row")
        calls = calls.drop("path").with_columns(key=_PID.fill_null(0))
        return calls.join_asof(paths, on="line", by="key", check_sortedness=False)


def _unforked(rows: pl.DataFrame) -> int | None:
    """On standard error, strace names the first process only while there are others."""
    children = rows.filter(_CALL.is_in(_FORKS) | (_MARK == "<... ") & _TEXT.str.contains("(clone3?|fork) resumed"))
    others = rows["pid"].drop_nulls()
    return next(iter(others.filter(~others.is_in(children["result"].drop_nulls().implode()))), None)


def _parse(block: LineBlock, account: Account) -> pl.DataFrame:
    rows = block.texts().with_columns(_TEXT.str.extract_groups(_LINE).struct.unnest())
    account.read += len(rows)
    rows = skip_rows(rows, {"not a line of strace": _CALL.is_null() & _MARK.is_null()}, account)
    if remarks := rows["call"].null_count():
        account.skipped[NOT_NEEDED + "a signal, an exit or the end of a call"] += remarks
    if rows["clock"].str.contains(":", literal=True).any():
        account.warn("its times have no date, so they were left out; strace -ttt gives both")
    seconds = pl.col("clock").cast(pl.Float64, strict=False)
    result = pl.coalesce(_TEXT.str.extract(_RESULT), _TEXT.str.extract(r"strace: Process ([0-9]{1,7}) attached$"))
    return rows.filter(_MARK.is_null() | _MARK.is_in(["<... ", "+++ "])).select(
        "line",
        "text",
        "call",
        "mark",
        _PID.cast(pl.Int64),
        time=pl.when(seconds.is_between(1e8, 8e9)).then(epoch_time(seconds)),
        result=result.cast(pl.Int64, strict=False),
        path=pl.when(_CALL.is_in(EXECS)).then(_TEXT).str.extract(r'"((?:[^"\\]|\\.)+)"').str.tail(_LONGEST),
    )


FORMAT = TraceFormat("strace", _recognise, _read)
