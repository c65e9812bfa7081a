"""Counts what each rule matches, on just the rows that `analyze` would show it."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

import polars as pl

from redshank.detect.registry import Factory
from redshank.detect.rules.hits import Hits
from redshank.detect.rules.loading import Rules, RuleSet
from redshank.detect.site import Site
from redshank.schema.findings import Endpoints
from redshank.schema.rule_checks import Tried
from redshank.schema.settings import Settings
from redshank.schema.tables import ENDPOINTS, Table


class Backtest:
    def __init__(self, rules: Rules, most_rows: int) -> None:
        self._rules, self._most_rows = rules, most_rows
        self._totals: dict[int, Tried] = {}
        self._hosts: list[pl.DataFrame] = []
        self.has_every_host = True

    def detectors(self) -> list[Factory]:
        """The table `alerts` is for the rule sets that `feed` it, so the input's own must be taken out."""
        matchers = [(table, each) for each in self._rules.sets for table in each.tables]
        return [
            partial(_Counter, rules=each, table=table, backtest=self)
            for table, each in [*matchers, ("alerts", _Fed(self._rules))]
        ]

    def add(self, alerts: pl.DataFrame) -> None:
        example = pl.struct(*ENDPOINTS).get(pl.col("time").arg_min())
        counts = alerts.group_by("signature_id").agg(pl.len(), pl.min("signature", "time"), example=example)
        for number, matches, title, time, endpoints in counts.iter_rows():
            tried = Tried(title or f"rule {number}", matches, 0, time, Endpoints(**endpoints))
            if (known := self._totals.get(number)) and known.first:
                tried = (known if known.first <= time else tried)._replace(matches=known.matches + matches)
            self._totals[number] = tried
        culprit = pl.when(pl.col("blames_dst")).then("dst_ip").otherwise("src_ip")
        hosts = pl.concat([*self._hosts, alerts.select("signature_id", host=culprit)]).unique(maintain_order=True)
        self.has_every_host &= len(hosts) <= self._most_rows
        self._hosts = [hosts.head(self._most_rows)]

    def results(self) -> list[Tried]:
        """The busiest rule first, and last those that never matched."""
        titles = {number: title for each in self._rules.sets for number, title in each.titles.items()}
        hosts = dict(self._hosts[0]["signature_id"].value_counts().iter_rows()) if self._hosts else {}
        matched = [
            each._replace(rule=titles.get(number, each.rule), hosts=hosts.get(number, 1))
            for number, each in self._totals.items()
        ]
        silent = [Tried(title) for number, title in titles.items() if number not in self._totals]
        return sorted(matched, key=lambda each: (-each.matches, each.rule)) + silent


class _Fed(RuleSet):
    def __init__(self, rules: Rules) -> None:
        self._sets = rules.sets

    def match(self, table: Table, pane: pl.DataFrame) -> Iterator[pl.DataFrame]:
        yield pane

    def caveats(self) -> list[str]:
        return [caveat for each in self._sets for caveat in each.caveats()]


class _Counter(Hits):
    def __init__(self, settings: Settings, site: Site, rules: RuleSet, table: Table, backtest: Backtest) -> None:
        super().__init__(settings, site, rules, table)
        self._backtest = backtest

    def examine(self, pane: pl.DataFrame, now: datetime) -> None:
        for alerts in filter(len, self._rules.match(self.table, pane)):
            self._backtest.add(alerts)
