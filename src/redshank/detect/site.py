"""What all detectors know about the network, brought up to date before each pane."""

from datetime import date, datetime

import polars as pl

from redshank.detect.budget import DAY, Budget
from redshank.detect.home import HomeNetwork
from redshank.detect.outcomes import IS_TCP, WEB_PORTS, sent
from redshank.detect.popularity import PEER, Popularity
from redshank.detect.relays import Relays
from redshank.detect.sharing import WHOLE, Share
from redshank.schema.addresses import ADDRESS
from redshank.schema.findings import Direction
from redshank.schema.protocols import SYN
from redshank.schema.settings import Settings

_MOSTLY = 0.8
_ENOUGH_SESSIONS = 5
_ENOUGH_SECONDS = 600
_MOST_KNOCKERS = 5000


class Site:
    def __init__(self, settings: Settings, share: Share = WHOLE) -> None:
        self.share = share
        self.home = HomeNetwork(settings.home_networks)
        self.popularity = Popularity(settings.windows)
        self.relays = Relays(settings.relays)
        self.budget = Budget(settings.baseline)
        self.hears_names = False  # whether web connections usually come with a server name
        self.start: datetime | None = None
        self.end: datetime | None = None
        self._dates: set[date] = set()  # on which a flow began
        self._sessions = self._one_way_sessions = 0
        self._exposed_sources = settings.incidents.exposed_sources
        self._knockers = pl.DataFrame(schema={"src_ip": ADDRESS, "dst_port": pl.UInt16})

    @property
    def is_exposed(self) -> bool:
        """Whether many outsiders have knocked on many closed ports, as happens to any address open to the Internet."""
        sources, ports = self._knockers.select(pl.all().n_unique()).row(0)
        return bool(min(sources, 2 * ports) >= self._exposed_sources and self.seconds >= _ENOUGH_SECONDS)

    @property
    def is_one_sided(self) -> bool:
        """Whether most TCP sessions that carried data were heard in one direction only. Silence then means little."""
        return self._one_way_sessions >= max(_ENOUGH_SESSIONS, self._sessions / 2)

    @property
    def seconds(self) -> float:
        return (self.end - self.start).total_seconds() if self.start and self.end else 0

    @property
    def watched_seconds(self) -> float:
        """Without whole days of silence, which are a gap in the logs or the work of a wrong clock."""
        if not (self.start and self.end):
            return 0
        silent_days = (self.end.date() - self.start.date()).days + 1 - len(self._dates | {self.end.date()})
        return self.seconds - DAY * max(silent_days, 0)

    def direction(self, source: int | None, target: int) -> Direction:
        """A source of None is a crowd, or forged."""
        if source is not None and source in self.home:
            return "internal" if target in self.home else "outbound"
        return "inbound" if target in self.home else "external"

    def observe(self, flows: pl.DataFrame, now: datetime) -> pl.DataFrame:
        """Learn from a pane, and give it the columns `from_home`, `to_home` and `peer`."""
        self.home.observe(flows)
        flows = flows.with_columns(from_home=self.home.holds("src_ip"), to_home=self.home.holds("dst_ip"), peer=PEER)
        self._count_sessions(flows)
        self.relays.observe_flows(flows)
        is_web = IS_TCP & pl.col("dst_port").is_in(WEB_PORTS) & sent("src", SYN) & (pl.col("src_data") > 0)
        self.hears_names |= bool(
            flows.select(pl.col("server_name").filter(is_web).is_not_null().mean() > _MOSTLY).item()
        )
        if not self.is_exposed:
            self._note_knocks(flows)
        is_own = ~pl.col("stray") & ~pl.col("to_group") & ~self.relays.has_forwarded()
        self.popularity.observe(flows.lazy().filter("from_home", is_own), now)
        return flows

    def _note_knocks(self, flows: pl.DataFrame) -> None:
        is_knock = ~pl.col("answered") & ~pl.col("stray") & pl.col("to_home") & ~pl.col("from_home")
        knocks = pl.concat([self._knockers, flows.lazy().filter(is_knock).select(self._knockers.columns).collect()])
        self._knockers = knocks.unique("src_ip", keep="first", maintain_order=True).tail(_MOST_KNOCKERS)

    def _count_sessions(self, flows: pl.DataFrame) -> None:
        packets = pl.col("src_packets"), pl.col("dst_packets")
        is_session = IS_TCP & (pl.max_horizontal(packets) >= 3) & (pl.col("src_data") + pl.col("dst_data") > 0)
        sessions, one_way, start, end = flows.select(
            is_session.sum().alias("all"),
            (is_session & (pl.min_horizontal(packets) == 0)).sum().alias("one way"),
            pl.min("start"),
            pl.max("end"),
        ).row(0)
        self._dates.update(flows["start"].dt.date().unique())
        self._sessions += sessions
        self._one_way_sessions += one_way
        self.start, self.end = min(start, self.start or start), max(end, self.end or end)
