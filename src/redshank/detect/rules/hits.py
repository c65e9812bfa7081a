"""Turns the matches of loaded rules into evidence."""

from datetime import datetime
from functools import partial

import polars as pl

from redshank.detect.registry import Factory
from redshank.detect.rules.loading import Rules, RuleSet
from redshank.detect.signatures import Signatures
from redshank.detect.site import Site
from redshank.schema.settings import Settings
from redshank.schema.tables import Table


class Hits(Signatures):
    def __init__(self, settings: Settings, site: Site, rules: RuleSet, table: Table) -> None:
        super().__init__(settings, site)
        self._rules, self.table = rules, table  # type: ignore[misc, assignment]

    def examine(self, pane: pl.DataFrame, now: datetime) -> pl.DataFrame | None:
        findings = [self.tallied(alerts, now) for alerts in self._rules.match(self.table, pane) if len(alerts)]
        return pl.concat(findings) if findings else None

    @property
    def caveats(self) -> list[str]:
        return self._rules.caveats()


def detectors_for(rules: Rules) -> list[Factory]:
    return [
        detector
        for each in rules.sets
        for detector in each.detectors() or [partial(Hits, rules=each, table=table) for table in each.tables]
    ]
