"""Each login user's programs and hours, against which a day of misuse or a stolen account stands out (Denning 1987)."""

from datetime import datetime
from typing import TYPE_CHECKING

import polars as pl

from redshank.detect.detector import AT_MOST_A_LEAD, LEAD_RATIO, Finding
from redshank.detect.hosts.detector import HostDetector
from redshank.detect.site import Site
from redshank.schema.findings import Evidence, Kind, Observation
from redshank.schema.settings import Settings
from redshank.schema.tables import NO_TIME, TIME
from redshank.schema.wording import counted, listed

if TYPE_CHECKING:
    from redshank.learn.state import State

_WHO = ("host", "user")
_HABIT = (*_WHO, "what", "value")
_HABITS = {**dict.fromkeys((*_HABIT, "origin"), pl.String()), "day": pl.Date(), "time": TIME}
"""A `program`, an `hour` or a `day` of a user's, and when it was first seen."""
_AT_ODD_HOURS = 3  # times fewer new programs are enough
_MOST_SAVED = 20_000
_WHAT, _VALUE = pl.col("what"), pl.col("value")


class Users(HostDetector):
    name = "user-habits"

    def __init__(self, settings: Settings, site: Site, saved: pl.DataFrame | None = None) -> None:
        super().__init__(settings, site)
        self._habits = pl.DataFrame(schema=_HABITS) if saved is None else saved
        self._days = self._judged_days = 0

    @property
    def kind(self) -> Kind:
        return "unusual_user"

    def examine(self, pane: pl.DataFrame, now: datetime) -> pl.DataFrame | None:
        seen = _habits_in(pane, self.settings.time_zone)
        if seen.is_empty():
            return None
        habits = pl.concat([self._habits, seen]).unique(_HABIT, keep="first", maintain_order=True)
        habits = habits.join(seen.select(*_HABIT, is_seen=True), on=_HABIT, how="left", nulls_equal=True)
        self._habits = self.bounded(habits.sort("is_seen", "time", *_HABIT).drop("is_seen"))
        days = _days(seen.filter(_WHAT == "day"), self._habits)
        judged = days.filter(pl.col("days") >= self.settings.calls.learning_days)
        self._days, self._judged_days = self._days + len(days), self._judged_days + len(judged)
        bar = pl.max_horizontal(self.settings.calls.new_programs, 2 * pl.col("known") / pl.col("days"))
        new, is_odd = pl.col("new").list.len() / bar, pl.col("odd").list.len() > 0
        ratio = pl.when(is_odd).then((new * _AT_ODD_HOURS).clip(LEAD_RATIO)).otherwise(new.clip(0, AT_MOST_A_LEAD))
        return judged.with_columns(ratio=pl.max_horizontal(ratio, new / 2).clip(0, 4), example="user")

    def explain(self, finding: Finding) -> Evidence:
        new, odd, user = finding["new"], sorted(finding["odd"]), finding["user"]
        hours = f"{listed([f'{hour:02}:00' for hour in odd])} {self.settings.time_zone}"
        deeds = [f"ran {counted(len(new), 'program')} for the first time ({listed(new, most=8)})"] * bool(new)
        deeds += [f"was active at {hours}, as never before"] * bool(odd)
        return self.evidence(
            finding,
            action=f"had user {user} {'run unusual programs' if new else 'at work'}{' at an odd hour' * bool(odd)}",
            summary=f"login user {user}, known from {counted(finding['days'], 'day')}, {' and '.join(deeds)}",
            techniques=("T1078",),
            observations=(
                Observation("new programs in a day", len(new), "", finding["known"] / finding["days"]),
                Observation("unusual hours", len(odd), "", 0),
            ),
        )

    @property
    def caveat(self) -> str | None:
        if self._judged_days or not self._days:
            return None
        return f"login users were not judged: each takes {counted(self.settings.calls.learning_days, 'day')} to learn"


def learn_users(calls: pl.DataFrame, time_zone: str) -> "State | None":
    """The profiles to save with a model, if the calls name login users."""
    from redshank.learn.state import State

    habits = _habits_in(calls.with_columns(origin=pl.lit("")), time_zone).unique(_HABIT, maintain_order=True)
    habits = habits.sort(pl.len().over(_WHO), maintain_order=True).head(_MOST_SAVED)
    facts = {name: habits[name].fill_null("").to_list() for name in _HABIT}
    return State.of(facts, {}) if len(habits) else None


def restored_habits(saved: "State", host: str | None) -> pl.DataFrame:
    """They count as older than any input. Raises ValueError for a malformed state."""
    columns = {name: saved.texts(name) for name in _HABIT}
    if len(set(map(len, columns.values()))) > 1:
        raise ValueError("the users' profiles are uneven")
    habits = pl.DataFrame(columns, dict.fromkeys(_HABIT, pl.String)).with_columns(pl.col("host").replace("", host))
    return habits.with_columns(origin=pl.lit(""), day=pl.lit(NO_TIME.date()), time=pl.lit(NO_TIME, TIME))


def _habits_in(calls: pl.DataFrame, time_zone: str) -> pl.DataFrame:
    """Only the start of a program counts: one that is left running says nothing about its user's hours."""
    local = pl.col("time").dt.convert_time_zone(time_zone)
    starts = calls.filter(pl.col("user").is_not_null(), pl.col("call").str.starts_with("execve"))
    starts = starts.select(*_WHO, "origin", "time", "program", day=local.dt.date(), hour=local.dt.hour())
    habits = pl.concat(
        starts.with_columns(what=pl.lit(what), value=pl.col(what).cast(pl.String)).select(list(_HABITS))
        for what in ("program", "hour", "day")
    )
    return (
        habits.drop_nulls(["value", "time"])
        .sort("time", maintain_order=True)
        .unique(_HABIT, keep="first", maintain_order=True)
    )


def _days(days: pl.DataFrame, habits: pl.DataFrame) -> pl.DataFrame:
    """For each of these days of users, what was new and what was known before. An hour next to a known one is usual."""
    rows = days.select(*_WHO, log="origin", today="day").join(habits, on=_WHO, nulls_equal=True)
    is_old, is_today = pl.col("day") < pl.col("today"), pl.col("day") == pl.col("today")
    rows = rows.with_columns(hour=pl.when(_WHAT == "hour").then(_VALUE.cast(pl.Int32, strict=False))).sort(
        "time", *_HABIT
    )
    hour, usual = pl.col("hour"), pl.col("hour").filter(is_old).implode()
    is_near = pl.any_horizontal(((hour + step) % 24).is_in(usual) for step in (23, 0, 1))
    is_new, is_odd = is_today & (_WHAT == "program"), is_today & hour.is_not_null() & ~is_near
    return rows.group_by(*_WHO, "today").agg(
        origin=pl.first("log"),
        days=(is_old & (_WHAT == "day")).sum(),
        known=(is_old & (_WHAT == "program")).sum(),
        new=_VALUE.filter(is_new),
        odd=hour.filter(is_odd),
        start=pl.col("time").filter(is_new | is_odd).min(),
        end=pl.col("time").filter(is_new | is_odd).max(),
    )
