"""Evidence on its way from several engines to the one that makes incidents of it.

Evidence from closed panes is *settled*: each report of it adds to the last. The rest is one report for each share,
which its next replaces. Writers take turns, so reports become visible in the order of their ids.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from redshank.schema.findings import Evidence
from redshank.store.database import Store
from redshank.store.documents import decode
from redshank.store.tables import share_reports as reports

_KEPT = 7 * 86_400 * 1_000_000  # as long as the broker keeps the traffic


class Progress(NamedTuple):
    reached: int  # the broker's stamp on the last rows that were read, in microseconds
    panes: int
    now: datetime | None  # when the last of them began


@dataclass(frozen=True)
class Report:
    id: int
    share: int
    reached: int
    is_settled: bool
    evidence: tuple[Evidence, ...]


def hand_in(
    store: Store,
    team: str,
    share: int,
    shares: int,
    progress: Progress,
    settled: tuple[Evidence, ...],
    unsettled: tuple[Evidence, ...],
) -> None:
    row = {"team": team, "share": share, "shares": shares, **progress._asdict()}
    with store.writing() as connection:
        if settled:
            connection.execute(reports.insert(), row | {"is_settled": True, "evidence": settled})
        latest = connection.scalar(
            reports.insert().returning(reports.c.id), row | {"is_settled": False, "evidence": unsettled}
        )
        is_over = ~reports.c.is_settled | (reports.c.reached < progress.reached - _KEPT)
        is_own = (reports.c.team == team) & (reports.c.share == share)
        connection.execute(reports.delete().where(is_own, reports.c.id < latest, is_over))


def last_progress(store: Store, team: str, share: int, shares: int) -> Progress | None:
    query = reports.select().with_only_columns(*reports.c[Progress._fields])
    with store.reading() as connection:
        row = connection.execute(query.filter_by(team=team, share=share, shares=shares, is_settled=False)).first()
    return Progress(*row) if row else None


def news_for(store: Store, team: str, shares: int, after: int, is_first_time: bool) -> list[Report]:
    """The other shares' reports, oldest first. The first time, all that are not settled count as news."""
    is_new, is_open = reports.c.id > after, ~reports.c.is_settled & (reports.c.shares == shares)
    is_wanted = (reports.c.is_settled & is_new) | (is_open if is_first_time else is_open & is_new)
    query = reports.select().where(reports.c.team == team, reports.c.share > 1, is_wanted).order_by(reports.c.id)
    with store.reading() as connection:
        return [decode(Report, row) for row in connection.execute(query).mappings()]
